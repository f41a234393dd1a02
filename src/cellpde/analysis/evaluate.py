"""Everything that is said of one well."""

from itertools import permutations

import numpy as np
from scipy.optimize import minimize_scalar

from cellpde.analysis.check import check_model, solve_well
from cellpde.analysis.populations import Judged, laws_of
from cellpde.analysis.record import Counts, Draws, Maps, Replicate, rms
from cellpde.analysis.verdicts import refuted, shares_of, verdicts
from cellpde.estimate.bands import draws_about
from cellpde.estimate.record import Estimate
from cellpde.io.inspection import notes
from cellpde.io.well import Well
from cellpde.physics.domain import regrid
from cellpde.physics.laws import Curves
from cellpde.physics.solver import durations
from cellpde.physics.system import System
from cellpde.records import rounded
from cellpde.symbolic.record import Equations

DRAWS, DRAW_DENSITIES = 100, 32  # that are stored, for pooling and prediction
MAP_BINS, MAP_VALUES, MAP_FRAMES = 2500, 500_000, 8


def evaluate(well: Well, estimate: Estimate, equations: Equations) -> Replicate:
    u, system, reported = estimate.u, estimate.system, estimate.reported
    if estimate.by_likelihood:
        few, curves = np.linspace(0, estimate.reach[-1], DRAW_DENSITIES), [estimate.curves]
        draws = np.array(draws_about(estimate, estimate.curves.at(few)).laws)[:, :DRAWS]
    else:  # as in the paper, each split is solved with its own networks
        few, draws, curves = u, estimate.splits, [Curves(u, *own) for own in estimate.splits.swapaxes(0, 1)]

    intervals, closed = durations(well.t, estimate.rate_factor), equations.at(estimate.reach)
    forward = np.mean([solve_well(well, laws, start, intervals) for laws, start in zip(curves, estimate.starts)], 0)
    symbolic = np.mean([solve_well(well, closed, start, intervals) for start in estimate.starts], 0)
    check, forecast = check_model(well, estimate, symbolic)
    pairs = [verdicts(estimate, well, k) for k in range(system.count)]
    if estimate.by_likelihood and check.problems:
        pairs = [list(map(refuted, pair)) for pair in pairs]
    draws_at_u = draws_about(estimate, reported) if well.populations else reported
    judged = Judged(
        reported, draws_at_u, equations, _truth(well, system, u), shares_of(well, u), _lived(well), np.ptp(well.t)
    )
    laws = laws_of(judged, pairs, [judged.shares.mean(1)])
    networks = estimate.networks.counts_by_population
    for k, (part, network) in enumerate(zip(well.parts, () if networks is None else networks)):
        seen = _seen(part, network, forward[k], symbolic[k], forecast[k]) | {"motion": estimate.motions[k]}
        laws["populations"][k] = laws["populations"][k].model_copy(update=seen)
    return Replicate(
        name=well.name,
        condition=well.condition,
        t=well.t,
        u_max=well.u_max,
        u=u,
        **laws,
        **_seen(well, estimate.networks.counts.mean(0), forward.sum(0), symbolic.sum(0), forecast.sum(0)),
        rate_factor=estimate.rate_factor,
        validation_loss=estimate.networks.validation_loss,
        notes=notes(well) + estimate.diagnostics.notes,
        diagnostics=estimate.diagnostics,
        check=check,
        draws=Draws(u=few, laws=rounded(draws, 5)),
        networks=estimate.networks,
        data_hash=well.digest(),
        outline=well.outline,
        radial=well.radial,
        motion=None if well.populations else estimate.motions[0],
        place=well.place,
        dose=well.dose,
        lived=judged.lived,
        lag=_lag(well.t, estimate.rate_factor),
        likelihood=estimate.evidence.likelihood if estimate.evidence and estimate.by_likelihood else None,
    )


def _seen(well: Well, network: np.ndarray, forward: np.ndarray, symbolic: np.ndarray, forecast: np.ndarray) -> dict:
    """The counts and maps of the data and of these solves."""
    data, solved = well.count(well.u).round(6), {"forward": well.count(forward), "symbolic": well.count(symbolic)}
    return {"counts": Counts(data=data, network=network, **solved), "maps": _maps(well, symbolic, forecast)}


def _truth(well: Well, system: System, u: np.ndarray) -> Curves | None:
    """A simulation's rows are u, each population's D and G, and then C and S for every ordered pair."""
    if well.truth is None:
        return None
    pairs = list(permutations(range(system.count), 2))
    rows = [(kind, k, -1) for k in range(system.count) for kind in "DG"] + [(kind, *p) for kind in "CS" for p in pairs]
    laws = (well.truth[1 + rows.index(role[:3])] for role in system.roles.values())
    return Curves(u, *(np.interp(u, well.truth[0], law) for law in laws), system=system)


def _lived(well: Well) -> float:
    """Lloyd's mean crowding, the density of other cells in a cell's bin, averaged over time."""
    u = np.nan_to_num(well.u).clip(0)
    crowding = well.count(u * (u - bool(well.cells) / well.spacing.prod()).clip(0)) / np.maximum(well.count(u), 1e-300)
    return float(np.trapezoid(crowding, well.t) / np.ptp(well.t))


def _lag(t: np.ndarray, factor: np.ndarray) -> str:
    """The rate factor as 1 - depth·exp(-((t - t₀)/length)²)."""
    if (depth := 1 - factor[0]) <= 0:
        return ""

    def misfit(share: float) -> float:
        return rms(1 - depth * np.exp(-(((t - t[0]) / np.ptp(t) / share) ** 2)) - factor)

    length = np.ptp(t) * minimize_scalar(misfit, bounds=(0.01, 0.5)).x
    since = f"(t {'-' if t[0] > 0 else '+'} {abs(t[0]):.6g})" if t[0] else "t"
    return f"1 - {depth:.3g}*exp(-({since}/{length:.3g})**2)"


def _maps(well: Well, fit: np.ndarray, forecast: np.ndarray) -> Maps:
    *shape, frames = well.u.shape
    merged = (np.prod(shape) / min(MAP_BINS, MAP_VALUES / frames)) ** (0.5 if min(shape) > 1 else 1)
    bins = np.ceil(np.divide(shape, np.ceil(merged))).astype(int).tolist()
    shown = np.unique(np.linspace(0, frames - 1, MAP_FRAMES).round().astype(int))
    forecast = np.concatenate([np.full((*shape, well.frames_before_forecast), np.nan), forecast], -1)
    data, fit, forecast = (rounded(regrid(u, bins), 5) for u in (well.u, fit[..., shown], forecast[..., shown]))
    return Maps(size=well.size, origin=well.origin, data=data, shown=shown.tolist(), fit=fit, forecast=forecast)
