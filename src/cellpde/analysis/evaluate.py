"""Everything that is said of one well."""

import numpy as np

from cellpde.analysis.check import check_model, solve_well
from cellpde.analysis.record import Counts, Draws, Law, Maps, Replicate
from cellpde.analysis.verdicts import Verdict, over_splits, refuted, verdicts
from cellpde.config import Settings
from cellpde.io.inspection import notes
from cellpde.io.well import Well
from cellpde.likelihood.measure import measure
from cellpde.physics.solver import durations, regrid
from cellpde.records import rounded
from cellpde.symbolic.record import ClosedForm, Equations
from cellpde.training.record import Ensemble, Trained

DRAWS, DRAW_DENSITIES = 100, 32
MAP_BINS, MAP_VALUES, MAP_FRAMES = 2500, 500_000, 8


def evaluate(well: Well, trained: Trained, equations: Equations, settings: Settings) -> Replicate:
    u, own = trained.u, trained.evidence
    evidence = own or measure(well, settings.evidence, settings.seed)
    D, G = verdicts(evidence, u, well)
    if own:
        reach, few = (np.linspace(0, own.top, n) for n in (len(u), DRAW_DENSITIES))
        starts, curves = [own.start], [np.median(own.curves(reach), 1)]
        draws = np.array(own.curves(few))[:, :DRAWS]
    else:  # as in the paper, each split is solved with its own networks
        D, G = (
            over_splits(trained.ensemble[0], trained.laws[0], D, 0),
            over_splits(trained.ensemble[1], trained.laws[1], G),
        )
        reach, starts, curves = u, list(trained.first_frame), list(trained.laws.swapaxes(0, 1))
        few, draws = u, trained.laws

    intervals = durations(well.t, trained.rate_factor)
    forward = np.mean([solve_well(well, start, intervals, reach, laws) for start, laws in zip(starts, curves)], 0)
    closed = equations.at(reach)
    symbolic = np.mean([solve_well(well, start, intervals, reach, closed) for start in starts], 0)
    check, forecast = check_model(well, evidence, well.count(symbolic))
    if own and check.problems:
        D, G = refuted(D), refuted(G)
    truth = [None, None] if well.truth is None else [np.interp(u, well.truth[0], law) for law in well.truth[1:]]
    return Replicate(
        name=well.name,
        condition=well.condition,
        t=well.t,
        u_max=well.u_max,
        u=u,
        D=law_of(D, equations.D, truth[0]),
        G=law_of(G, equations.G, truth[1]),
        rate_factor=trained.rate_factor,
        counts=Counts(
            data=well.count(well.u).round(6),
            network=trained.counts.mean(0),
            forward=well.count(forward),
            symbolic=well.count(symbolic),
        ),
        validation_loss=trained.validation_loss,
        notes=notes(well),
        check=check,
        draws=Draws(u=few, laws=rounded(draws, 5)),
        maps=_maps(well, symbolic, forecast),
        networks=Ensemble(**{name: getattr(trained, name) for name in Ensemble.model_fields}),
        data_hash=well.digest(),
    )


def law_of(verdict: Verdict, closed: ClosedForm, truth: np.ndarray | None) -> Law:
    chosen, cited = closed.chosen, not verdict.get("bound")
    verdict = verdict | {name: rounded(verdict[name]) for name in ("mean", "lower", "upper")}
    return Law(
        **verdict,
        expression=chosen.expression,
        form=chosen.name if cited else "",
        constants=chosen.constants if cited else [],
        candidates=closed.candidates if cited else [],
        truth=None if truth is None else rounded(truth),
    )


def _maps(well: Well, fit: np.ndarray, forecast: np.ndarray) -> Maps:
    *shape, frames = well.u.shape
    merged = (np.prod(shape) / min(MAP_BINS, MAP_VALUES / frames)) ** (0.5 if min(shape) > 1 else 1)
    bins = np.ceil(np.divide(shape, np.ceil(merged))).astype(int).tolist()
    shown = np.unique(np.linspace(0, frames - 1, MAP_FRAMES).round().astype(int))
    forecast = np.concatenate([np.full((*shape, well.frames_before_forecast), np.nan), forecast], -1)
    data, fit, forecast = (rounded(regrid(u, bins), 5) for u in (well.u, fit[..., shown], forecast[..., shown]))
    return Maps(size=well.size, origin=well.origin, data=data, shown=shown.tolist(), fit=fit, forecast=forecast)
