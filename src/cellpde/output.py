"""An output folder appears whole or not at all: it is built beside its place, then renamed into it."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cellpde.errors import CellpdeError

MANIFEST = ".cellpde"  # lists the files that cellpde wrote, so that replacing them leaves the user's alone


class Staging:
    def __init__(self, out: Path) -> None:
        self.out, self.partial = out, out.with_name(f".{out.name}.partial")
        self.new, self.old = self.partial / "new", self.partial / "old"
        self.cache = self.partial / "cache"  # finished work, kept until the folder is published

    def publish(self) -> Path:
        if self.new.exists():
            written = sorted(path.relative_to(self.new).as_posix() for path in self.new.rglob("*") if path.is_file())
            (self.new / MANIFEST).write_text("\n".join(written), "utf-8")
            if self.out.exists():
                self.out.rename(self.old)
            self.new.rename(self.out)
            self.settle()
            shutil.rmtree(self.cache, ignore_errors=True)
        return self.out

    def settle(self) -> None:
        """Finish or undo a replacement, even one that was cut short."""
        if self.old.exists() and not self.out.exists():
            self.old.rename(self.out)
        elif self.old.exists():
            manifest = self.old / MANIFEST
            ours = {MANIFEST, *(manifest.read_text("utf-8").splitlines() if manifest.exists() else [])}
            for path in [path for path in self.old.rglob("*") if path.is_symlink() or not path.is_dir()]:
                if (name := path.relative_to(self.old).as_posix()) not in ours:
                    kept = self.out / name
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    path.rename(kept.with_stem(f"{kept.stem}.earlier") if kept.exists() else kept)
            shutil.rmtree(self.old)


def write_files(files: Mapping[str, str | bytes], folder: Path) -> None:
    """By their paths in the folder."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)


@contextmanager
def staged(out: Path, marker: str, overwrite: bool) -> Iterator[Staging]:
    """Write into `.new`. An earlier output, which holds the file `marker`, is replaced only with `overwrite`."""
    staging = Staging(out := _resolved(out))
    with locked(staging.partial, out):
        try:
            staging.settle()
            _check_free(out, marker, overwrite)
            shutil.rmtree(staging.new, ignore_errors=True)
            staging.new.mkdir()
            yield staging
            staging.publish()
        finally:
            if not staging.cache.exists() and not staging.old.exists():
                shutil.rmtree(staging.partial, ignore_errors=True)


@contextmanager
def locked(folder: Path, out: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise CellpdeError(f"{out}: another run is writing here; wait for it, or choose another --out") from None
    except OSError as error:
        raise CellpdeError(f"{out}: cannot write here ({error.strerror}); choose another --out") from None
    with held:
        yield


def _resolved(out: Path) -> Path:
    out = out.expanduser().resolve()
    if Path.cwd().is_relative_to(out) or os.path.ismount(out):
        raise CellpdeError(f"{out}: this folder cannot be replaced as a whole; give --out a new folder inside it")
    return out


def _check_free(out: Path, marker: str, overwrite: bool) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not ((out / marker).is_file() and (out / MANIFEST).is_file()):
        raise CellpdeError(f"{out}: holds something other than an earlier result; choose another --out")
    if not overwrite:
        raise CellpdeError(f"{out}: holds an earlier result; add --overwrite to replace it, or choose another --out")
