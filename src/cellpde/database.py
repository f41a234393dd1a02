"""What MLflow's and Optuna's databases share: a SQLite file that appears whole, and errors without passwords."""

import os
import re
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote


def sqlite_store(file: Path, build: Callable[[str], object], table: str) -> str:
    """The file's URL. Until its main `table` has a row, it is built elsewhere: a half-built store never opens again."""
    if not _has_rows(file, table):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            with _unsynced(new := Path(folder, file.name)):
                build(_url(new))
            shutil.copyfile(new, partial := file.with_name(f".{file.name}.partial"))
        partial.replace(file)
    return _url(file)


@contextmanager
def _unsynced(file: Path) -> Iterator[None]:
    """Commits to this passing file do not wait for the disk, which would take most of their time."""
    from sqlalchemy import Engine, event

    def hurry(connection: Any) -> None:
        if connection.engine.url.database == str(file.resolve()):
            connection.connection.execute("PRAGMA synchronous = OFF")

    event.listen(Engine, "engine_connect", hurry)
    try:
        yield
    finally:
        event.remove(Engine, "engine_connect", hurry)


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
