"""Everything that is said of one well."""

import numpy as np
from scipy.optimize import minimize_scalar

from cellpde.analysis.check import check_model, solve_well
from cellpde.analysis.record import Counts, Draws, Maps, Replicate, rms
from cellpde.analysis.verdicts import law_of, refuted, verdicts, with_doubling
from cellpde.estimate.bands import draws_about
from cellpde.estimate.record import Estimate
from cellpde.io.inspection import notes
from cellpde.io.well import Well
from cellpde.physics.domain import regrid
from cellpde.physics.laws import Curves
from cellpde.physics.solver import durations
from cellpde.records import rounded
from cellpde.symbolic.record import Equations

DRAWS, DRAW_DENSITIES = 100, 32  # that are stored, for pooling and prediction
MAP_BINS, MAP_VALUES, MAP_FRAMES = 2500, 500_000, 8


def evaluate(well: Well, estimate: Estimate, equations: Equations) -> Replicate:
    u, (D, G) = estimate.u, verdicts(estimate, well)
    if estimate.by_likelihood:
        few, curves = np.linspace(0, estimate.reach[-1], DRAW_DENSITIES), [estimate.curves]
        draws = np.array(draws_about(estimate, estimate.curves.at(few))[1:])[:, :DRAWS]
    else:  # as in the paper, each split is solved with its own networks
        few, draws, curves = u, estimate.splits, [Curves(u, *own) for own in estimate.splits.swapaxes(0, 1)]

    intervals, closed = durations(well.t, estimate.rate_factor), equations.at(estimate.reach)
    forward = np.mean([solve_well(well, laws, start, intervals) for laws, start in zip(curves, estimate.starts)], 0)
    symbolic = np.mean([solve_well(well, closed, start, intervals) for start in estimate.starts], 0)
    check, forecast = check_model(well, estimate, symbolic)
    if estimate.by_likelihood and check.problems:
        D, G = refuted(D), refuted(G)
    truth = [None, None] if well.truth is None else [np.interp(u, well.truth[0], law) for law in well.truth[1:]]
    return Replicate(
        name=well.name,
        condition=well.condition,
        t=well.t,
        u_max=well.u_max,
        u=u,
        D=law_of(D, equations.D, truth[0]),
        G=with_doubling(law_of(G, equations.G, truth[1]), u, lived := _lived(well)),
        rate_factor=estimate.rate_factor,
        counts=Counts(
            data=well.count(well.u).round(6),
            network=estimate.networks.counts.mean(0),
            forward=well.count(forward),
            symbolic=well.count(symbolic),
        ),
        validation_loss=estimate.networks.validation_loss,
        notes=notes(well) + estimate.diagnostics.notes,
        diagnostics=estimate.diagnostics,
        check=check,
        draws=Draws(u=few, laws=rounded(draws, 5)),
        maps=_maps(well, symbolic, forecast),
        networks=estimate.networks,
        data_hash=well.digest(),
        outline=well.outline,
        radial=well.radial,
        motion=estimate.motion,
        place=well.place,
        dose=well.dose,
        lived=lived,
        lag=_lag(well.t, estimate.rate_factor),
        likelihood=estimate.evidence.likelihood if estimate.evidence and estimate.by_likelihood else None,
    )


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
