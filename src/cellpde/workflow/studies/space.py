"""A search space over settings, and a sampler that never names the same point twice."""

import json
from collections.abc import Iterator, Mapping
from itertools import product
from math import inf, prod
from typing import Any

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from cellpde.config import Range, Settings
from cellpde.errors import CellpdeError

FIXED = ("preset", "control", "tracking", "compute", "study")
TPE_TRIES = 12  # after this many proposals that were already tried, a random point is taken


class Space:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.axes = settings, settings.study.space
        if not self.axes:
            raise CellpdeError("study.space is empty; give it settings with a list of values or a range each")
        for name, axis in self.axes.items():
            if name.split(".")[0] in FIXED:
                raise CellpdeError(f"study.space: {name} cannot vary within a study")
            values = [axis.low, axis.high] if isinstance(axis, Range) else axis
            if not values or (isinstance(axis, Range) and (axis.low >= axis.high or (axis.log and axis.low <= 0))):
                raise CellpdeError(f"study.space: {name} needs some values, or low < high (and low > 0 if log)")
            for value in values:
                settings.changed({name: value})
        self.distributions: dict[str, Any] = {name: self._distribution(name) for name in self.axes}
        if settings.study.sampler == "grid" and self.size == inf:
            raise CellpdeError("study.sampler=grid needs lists of values, not ranges of real numbers")

    def _distribution(self, name: str) -> BaseDistribution:
        if not isinstance(axis := self.axes[name], Range):
            scalars = (json.dumps(own) if isinstance(own, list) else own for own in axis)  # Optuna stores no lists
            return CategoricalDistribution(list(dict.fromkeys(scalars)))
        if isinstance(self.settings.changed({name: axis.low}).flat().get(name), int):
            return IntDistribution(int(axis.low), int(axis.high), axis.log)
        return FloatDistribution(axis.low, axis.high, axis.log)

    def _values(self) -> list[Any]:
        """Along each axis, if none is of real numbers."""
        axes = self.distributions.values()
        return [d.choices if isinstance(d, CategoricalDistribution) else range(d.low, d.high + 1) for d in axes]

    @property
    def size(self) -> float:
        real = any(isinstance(d, FloatDistribution) for d in self.distributions.values())
        return inf if real else prod(map(len, self._values()))

    def grid(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.axes, point)) for point in product(*self._values()))

    def engines(self) -> Iterator[Settings]:
        """The settings with each symbolic engine and interpreter that a trial may use."""
        axes: dict[str, Any] = {k: axis for k, axis in self.axes.items() if k in ("symbolic.engine", "symbolic.python")}
        return (self.settings.changed(dict(zip(axes, point))) for point in product(*axes.values()))

    def suggest(self, trial: optuna.Trial) -> dict[str, Any]:
        """The trial's point, which it keeps if it already has one."""
        for name, d in self.distributions.items():
            if isinstance(d, CategoricalDistribution):
                trial.suggest_categorical(name, d.choices)
            else:
                suggest: Any = trial.suggest_int if isinstance(d, IntDistribution) else trial.suggest_float
                suggest(name, d.low, d.high, log=d.log)
        return trial.params

    def settings_at(self, point: Mapping[str, Any]) -> Settings:
        return self.settings.changed({name: json.loads(v) if str(v)[:1] == "[" else v for name, v in point.items()})


class Unrepeated(BaseSampler):
    """Each trial has its own seed, so a resumed study does not start its random numbers over."""

    def __init__(self, space: Space) -> None:
        self.space = space

    def infer_relative_search_space(self, study: Any, trial: Any) -> dict[str, BaseDistribution]:
        return self.space.distributions

    def sample_relative(self, study: Any, trial: Any, search_space: Any) -> dict[str, Any]:
        tried = [other.params for other in study.get_trials(deepcopy=False)]
        points = self.space.grid() if self.space.settings.study.sampler == "grid" else self._proposals(study, trial)
        return next(point for point in points if point | trial.params not in tried)

    def sample_independent(self, study: Any, trial: Any, param_name: str, param_distribution: Any) -> Any:
        return RandomSampler(trial.number).sample_independent(study, trial, param_name, param_distribution)

    def _proposals(self, study: Any, trial: Any) -> Iterator[dict[str, Any]]:
        seed = (self.space.settings.seed * 100_003 + trial.number) % 2**32
        samplers = TPESampler(seed=seed, n_startup_trials=8, multivariate=False), RandomSampler(seed)
        for attempt in range(100_000):
            sampler = samplers[attempt >= TPE_TRIES]
            yield {
                name: sampler.sample_independent(study, trial, name, d) for name, d in self.space.distributions.items()
            }
