"""The symbolic search engines. Each turns searches into their Pareto fronts: expressions in U, as text."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellpde import config
from cellpde.errors import CellpdeError

OPERON_ISLANDS = 4  # PySR evolves many populations; Operon gets one of this many times the size


class Search(NamedTuple):
    U: np.ndarray
    target: np.ndarray  # of size about one
    weights: np.ndarray
    seed: int


def operon(searches: list[Search], settings: config.Symbolic) -> list[list[str]]:
    return [_operon_front(search, settings) for search in searches]


def _operon_front(search: Search, settings: config.Symbolic) -> list[str]:
    import pyoperon as op

    # Operon has no sample weights, so the samples are spaced by them instead.
    share = np.cumsum(search.weights + 0.05 * search.weights.mean())
    U = np.interp(np.linspace(share[0], share[-1], 48), share, search.U)
    data = op.Dataset(np.asfortranarray(np.column_stack([U, np.interp(U, search.U, search.target)])))
    variable, target = sorted(data.Variables, key=lambda column: column.Index)
    problem = op.Problem(data)
    problem.TrainingRange, problem.TestRange = op.Range(0, len(U)), op.Range(0, 1)
    problem.Target, problem.InputHashes = target, [variable.Hash]
    kinds = ("Add", "Sub", "Mul", "Div", "Sqrt", "Exp", "Log", "Constant", "Variable")
    problem.ConfigurePrimitiveSet(sum(int(getattr(op.NodeType, kind)) for kind in kinds))

    # Operon keeps pointers to its parts, so each needs a name of its own until the run ends.
    length, depth, size = max(3, settings.max_size - 3), settings.max_size, OPERON_ISLANDS * settings.population
    table, coefficients = op.DispatchTable(), op.NormalCoefficientInitializer()
    coefficients.ParameterizeDistribution(0, 1)
    creator = op.BalancedTreeCreator(problem.PrimitiveSet, [variable.Hash], 0.0)
    trees = op.UniformLengthTreeInitializer(creator)
    trees.ParameterizeDistribution(2, length)
    trees.MaxDepth = depth
    objectives = [op.Evaluator(problem, table, op.R2(), True), op.LengthEvaluator(problem)]
    evaluator, mutation = op.MultiEvaluator(problem), op.MultiMutation()
    for objective in objectives:
        evaluator.Add(objective)
    mutations = [
        op.NormalOnePointMutation(),
        op.ChangeFunctionMutation(problem.PrimitiveSet),
        op.ReplaceSubtreeMutation(creator, coefficients, depth, length),
        op.InsertSubtreeMutation(creator, coefficients, depth, length),
        op.RemoveSubtreeMutation(problem.PrimitiveSet),
    ]
    for change in mutations:
        mutation.Add(change, 1.0)
    comparison, crossover = op.CrowdedComparison(), op.SubtreeCrossover(0.9, depth, length)
    selector, optimiser = op.TournamentSelector(comparison), op.LMOptimizer(table, problem, 8, 0)
    tuner, reinserter, sorter = op.CoefficientOptimizer(optimiser), op.KeepBestReinserter(comparison), op.RankSorter()
    offspring = op.BasicOffspringGenerator(evaluator, crossover, mutation, selector, selector, tuner)
    plan = op.GeneticAlgorithmConfig(
        generations=settings.iterations,
        max_evaluations=10**9,
        local_iterations=8,
        population_size=size,
        pool_size=size,
        p_crossover=1.0,
        p_mutation=0.4,
        epsilon=1e-8,
        seed=search.seed,
    )
    algorithm = op.NSGA2Algorithm(plan, problem, trees, coefficients, offspring, reinserter, sorter)
    algorithm.Run(op.RandomGenerator(np.uint64(search.seed)), None, 1, False)

    front = []
    for model in algorithm.BestFront:
        values = op.Evaluate(table, model.Genotype, data, problem.TrainingRange)
        scale, offset = op.FitLeastSquares(values, data.GetValues(target.Name))
        text = op.InfixFormatter.Format(model.Genotype, {variable.Hash: "U"}, 12)
        front.append(f"{float(offset)!r} + {float(scale)!r} * {text}")
    return front


def pysr(searches: list[Search], settings: config.Symbolic) -> list[list[str]]:
    """All searches in one subprocess, since Julia is slow to start and can crash beside torch."""
    python = Path(settings.python or sys.executable).expanduser()
    environment = os.environ | {"PATH": f"{python.parent}{os.pathsep}{os.environ.get('PATH', '')}"}
    environment |= _conda_julia(python.parent.parent)
    with tempfile.TemporaryDirectory() as folder:
        job = {"searches": [[np.asarray(part).tolist() for part in search] for search in searches]}
        Path(folder, "job.json").write_text(json.dumps(job | settings.model_dump()))
        command = [str(python), "-I", str(Path(__file__).with_name("run_pysr.py")), folder]
        try:
            done = subprocess.run(command, env=environment, capture_output=True, text=True, errors="replace")
        except OSError as error:
            raise CellpdeError(f"symbolic.python={python}: {error.strerror}") from None
        if done.returncode:
            cause = "".join(done.stderr.strip().splitlines()[-1:])
            raise CellpdeError(f"PySR failed ({cause}); install cellpde[pysr], or set symbolic.python to one that has it")
        return json.loads(Path(folder, "fronts.json").read_text())


def _conda_julia(prefix: Path) -> dict[str, str]:
    """What activating a conda environment would tell its Julia."""
    depot = prefix / "share/julia"
    if not (prefix / "conda-meta").is_dir() or not depot.is_dir():
        return {}
    return {"CONDA_PREFIX": str(prefix), "JULIA_DEPOT_PATH": f"{depot}{os.pathsep}{prefix / 'share/pysr/depot'}:"}


ENGINES: dict[str, Callable[[list[Search], config.Symbolic], list[list[str]]]] = {"operon": operon, "pysr": pysr}
