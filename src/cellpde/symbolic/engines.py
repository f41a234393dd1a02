"""The symbolic search engines. Each turns searches into their Pareto fronts: expressions in U, as text."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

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
        models = (evolve(search, settings) for search in searches)
        return [[model.get_model_string(own["tree"], 9, ["U"]) for own in model.pareto_front_] for model in models]


def evolve(search: Search, settings: config.Symbolic) -> Any:
    """Operon's fitted model."""
    from pyoperon.sklearn import SymbolicRegressor

    # Operon has no sample weights, so the samples are spaced by them instead.
    share = np.cumsum(search.weights + 0.05 * search.weights.mean())
    U = np.interp(np.linspace(share[0], share[-1], 48), share, search.U)
    return SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,sqrt,exp,log,constant,variable",
        objectives=["r2", "length"],
        population_size=OPERON_ISLANDS * settings.population,
        generations=settings.iterations,
        max_evaluations=sys.maxsize,  # by default it stops at a million, without a word
        max_length=max(3, settings.max_size - 3),  # its leaves carry coefficients, and it adds a scale and an offset
        optimizer_iterations=8,
        mutation_probability=0.4,
        epsilon=1e-7,
        random_state=search.seed,
        n_threads=1,
    ).fit(U[:, None], np.interp(U, search.U, search.target))


def check_engine(settings: config.Symbolic) -> None:
    """Refuse an absent PySR, as the interpreter that would run it sees it."""
    if settings.engine == "pysr":
        _run_pysr(settings)


def pysr(searches: list[Search], settings: config.Symbolic) -> list[list[str]]:
    """All searches in one subprocess, since Julia is slow to start and can crash beside torch."""
    with tempfile.TemporaryDirectory() as folder:
        job = {"searches": [[np.asarray(part).tolist() for part in search] for search in searches]}
        Path(folder, "job.json").write_text(json.dumps(settings.model_dump() | job))
        _run_pysr(settings, folder)
        return json.loads(Path(folder, "fronts.json").read_text())


def _run_pysr(settings: config.Symbolic, *folder: str) -> None:
    if not (found := shutil.which(os.path.expanduser(settings.python or sys.executable))):
        raise CellpdeError(f"symbolic.python={settings.python}: there is no such interpreter")
    python = Path(found).absolute()
    environment = os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ.get('PATH', '')}"}
    environment |= _conda_julia(python.parent.parent) | {"PYTHONSAFEPATH": "1"}  # our modules must not shadow theirs
    command = [str(python), str(Path(__file__).with_name("run_pysr.py")), *folder]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise CellpdeError(f"PySR failed ({''.join(done.stderr.strip().splitlines()[-1:])}); {GET_PYSR}")


def _conda_julia(prefix: Path) -> dict[str, str]:
    """What activating a conda environment would tell its Julia."""
    depot = prefix / "share/julia"
    if not (prefix / "conda-meta").is_dir() or not depot.is_dir():
        return {}
    return {"CONDA_PREFIX": str(prefix), "JULIA_DEPOT_PATH": f"{depot}{os.pathsep}{prefix / 'share/pysr/depot'}:"}


ENGINES = {"operon": operon, "pysr": pysr}
