"""Which code and which data a result came from."""

import hashlib
import subprocess
from collections.abc import Iterable


def combined_hash(parts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()


def git_commit() -> str:
    """Of the working directory; empty outside a repository."""
    try:
        return subprocess.run(
            ["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True, text=True
        ).stdout.strip()
    except OSError:
        return ""
