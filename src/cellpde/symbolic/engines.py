"""The symbolic search engines. Each turns searches into their Pareto fronts: expressions in U, as text."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellpde import config
from cellpde.errors import CellpdeError

GET_PYSR = "install cellpde[pysr], or set symbolic.python to an interpreter that has it"
OPERON_ISLANDS = 4  # PySR evolves many populations; Operon gets one of this many times the size


class Search(NamedTuple):
    U: np.ndarray
    target: np.ndarray  # of size about one
    weights: np.ndarray
    seed: int


def operon(searches: list[Search], settings: config.Symbolic) -> list[list[str]]:
    with warnings.catch_warnings(action="ignore"):  # of a constant among the front
        return [_operon_front(search, settings) for search in searches]


def _operon_front(search: Search, settings: config.Symbolic) -> list[str]:
    from pyoperon.sklearn import SymbolicRegressor

    # Operon has no sample weights, so the samples are spaced by them instead.
    share = np.cumsum(search.weights + 0.05 * search.weights.mean())
    U = np.interp(np.linspace(share[0], share[-1], 48), share, search.U)
    model = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sqrt,exp,log,constant,variable",
        objectives=["r2", "length"],
        population_size=OPERON_ISLANDS * settings.population,
        generations=settings.iterations,
        max_length=max(3, settings.max_size - 3),  # its leaves carry coefficients, and it adds a scale and an offset
        optimizer_iterations=8,
        mutation_probability=0.4,
        epsilon=1e-7,
        random_state=search.seed,
        n_threads=1,
    ).fit(U[:, None], np.interp(U, search.U, search.target))
    return [model.get_model_string(member["tree"], 9, ["U"]) for member in model.pareto_front_]


def check_engine(settings: config.Symbolic) -> None:
    """Refuse a PySR that is plainly absent, before any training is spent."""
    if settings.engine != "pysr":
        return
    if settings.python and not shutil.which(Path(settings.python).expanduser()):
        raise CellpdeError(f"symbolic.python={settings.python}: there is no such interpreter")
    if not settings.python and not find_spec("pysr"):
        raise CellpdeError(f"PySR is not installed; {GET_PYSR}")


def pysr(searches: list[Search], settings: config.Symbolic) -> list[list[str]]:
    """All searches in one subprocess, since Julia is slow to start and can crash beside torch."""
    python = Path(settings.python or sys.executable).expanduser()
    environment = os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ.get('PATH', '')}"}
    environment |= _conda_julia(python.parent.parent)
    with tempfile.TemporaryDirectory() as folder:
        job = {"searches": [[np.asarray(part).tolist() for part in search] for search in searches]}
        Path(folder, "job.json").write_text(json.dumps(settings.model_dump() | job))
        command = [str(python), "-I", str(Path(__file__).with_name("run_pysr.py")), folder]
        try:
            done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise CellpdeError(f"symbolic.python={python}: {error.strerror}") from None
        if done.returncode:
            cause = "".join(done.stderr.strip().splitlines()[-1:])
            raise CellpdeError(f"PySR failed ({cause}); {GET_PYSR}")
        return json.loads(Path(folder, "fronts.json").read_text())


def _conda_julia(prefix: Path) -> dict[str, str]:
    """What activating a conda environment would tell its Julia."""
    depot = prefix / "share/julia"
    if not (prefix / "conda-meta").is_dir() or not depot.is_dir():
        return {}
    return {"CONDA_PREFIX": str(prefix), "JULIA_DEPOT_PATH": f"{depot}{os.pathsep}{prefix / 'share/pysr/depot'}:"}


ENGINES: dict[str, Callable[[list[Search], config.Symbolic], list[list[str]]]] = {"operon": operon, "pysr": pysr}
