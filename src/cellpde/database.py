"""What MLflow's and Optuna's databases share: a SQLite file that appears whole, and errors without passwords."""

import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any
from urllib.parse import unquote

_UNSYNCED = ContextVar("unsynced", default=False)


def sqlite_store(file: Path, build: Callable[[str], object], table: str) -> str:
    """The file's URL. Until its main `table` has a row, it is built elsewhere: a half-built store never opens again."""
    if not _has_rows(file, table):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, unsynced():
            build(_url(new := Path(folder, file.name)))
            shutil.copyfile(new, partial := file.with_name(f".{file.name}.partial"))
        partial.replace(file)
    return _url(file)


@contextmanager
def unsynced() -> Iterator[None]:
    """This thread's SQLite commits do not wait for the disk, which takes most of their time.

    A kill loses none of them, and the first commit afterwards brings them all to the disk.
    """
    from sqlalchemy import Pool, event

    if not event.contains(Pool, "checkout", _set_syncing):
        event.listen(Pool, "checkout", _set_syncing)
    before = _UNSYNCED.set(True)
    try:
        yield
    finally:
        _UNSYNCED.reset(before)


def _set_syncing(connection: object, record: Any, _: object) -> None:
    if isinstance(connection, sqlite3.Connection) and record.info.get("unsynced", False) != _UNSYNCED.get():
        connection.execute(f"PRAGMA synchronous = {'OFF' if _UNSYNCED.get() else 'FULL'}")
        record.info["unsynced"] = _UNSYNCED.get()


def _has_rows(file: Path, table: str) -> bool:
    with closing(sqlite3.connect(file, timeout=30)) as database:
        queries = f"SELECT 1 FROM sqlite_master WHERE name = '{table}'", f"SELECT 1 FROM {table}"
        return all(database.execute(query).fetchone() for query in queries)


def _url(file: Path) -> str:
    from sqlalchemy import URL

    return URL.create("sqlite", database=str(file.resolve())).render_as_string()  # which escapes the % in 10%FBS


def cause(error: BaseException, url: str | None) -> str:
    """The first cause of an error in reaching `url`, on one line, without any part of a password."""
    while earlier := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = earlier
    text = " ".join(str(error).split()) or type(error).__name__
    secrets = [
        *re.findall(r"//[^:/]*:(.*)@", url or ""),
        *re.findall(r"(?i)(?:password|pwd|token)=([^&;]*)", url or ""),
    ]
    secrets += [os.environ.get(f"MLFLOW_TRACKING_{name}", "") for name in ("PASSWORD", "TOKEN")]
    joined = " ".join(secrets)
    for part in re.findall(r"\w+", f"{joined} {unquote(joined)}"):  # a parser may have cut it at any sign
        text = re.sub(rf"(?i)\b{part}\b", "***", text)
    return text[:300]
