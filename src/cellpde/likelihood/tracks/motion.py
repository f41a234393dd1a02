"""From a well's tracks to the motion of its cells."""

import numpy as np

from cellpde.io.outline.find import find_outline
from cellpde.io.outline.record import Outline
from cellpde.io.well import Well
from cellpde.likelihood.tracks.displacements import CLEAR, FEWEST_PAIRS, Displacements, Pairs
from cellpde.likelihood.tracks.fates import division_and_death
from cellpde.likelihood.tracks.fit import fit_furth
from cellpde.likelihood.tracks.links import wrong_links
from cellpde.likelihood.tracks.record import Course, Interval, Motion
from cellpde.likelihood.tracks.table import Tracks

FORGOTTEN = 0.2  # variety is measured at the first lag where |ρ| is below this, and so its correction under 4%
NOISY = 0.1  # and where the offset, which all cells share, is below this share of the MSD
VARIETY_ERROR = 0.03  # about what a law D(u) leaves in the variety, since a bin gives the density only roughly
# A period's error in log D, and more for each unit of ρ: steps that are part of one run show speed, and not D.
PERIOD_ERROR, RUN_ERROR = 0.04, 0.1
LEAST_STEP = 0.05  # the share of a squared step that is left once the offset is taken off
ROUNDING = 1e-18  # mm²; a smaller squared displacement is no movement


def motion_of(well: Well, outline: Outline | None = None) -> Motion | None:
    """None if the well has no tracks, or too few that move and last three frames. The outline is found unless given."""
    if well.tracks is None or well.cells is None:
        return None
    tracks, rng = Tracks.of(well, outline or find_outline(well)), np.random.default_rng(0)
    if len(tracks.links) < FEWEST_PAIRS:
        return None
    wrong = wrong_links(tracks)
    moves = Displacements(tracks, wrong.cut, rng)
    if not moves.step_size or not moves.suffice(moves.start):
        return None
    velocity, velocity_error = moves.remove_drift()
    octaves, correlations, msd = _octaves(moves, float(np.hypot(*velocity)))
    if not octaves:
        return None

    lags = moves.interval * 2.0 ** np.arange(len(msd))
    fit = fit_furth(lags[:-1], correlations, msd[0], wrong.unnoticed(len(msd[0]), rng), rng)
    unfit = np.maximum(np.abs(correlations[:, 0]) / FORGOTTEN, np.median(fit.offset) / msd[:-1, 0] / NOISY)
    best = np.argmin(np.maximum(unfit, 1))
    variety = moves.variety(octaves[best])
    correction = correlations[best, 0] ** 2 * (1 + variety[0])  # holds for Gaussian steps, so it is in doubt
    variety += rng.normal(0, np.hypot(VARIETY_ERROR, correction), len(variety))
    rates = None if well.parents is None else division_and_death(tracks, moves.margin, moves.step_size, rng)
    density = tracks.density[moves.start]
    return Motion(
        tracks=len(tracks.mother),
        steps=len(moves.start),
        cut_links=wrong.cut.mean(),
        density=np.nansum(density) / max(np.isfinite(density).sum(), 1),
        lags=lags,
        msd=msd[:, 0],
        msd_error=msd.std(1),
        diffusion=Interval.of(fit.diffusion),
        persistence=Interval.of(fit.persistence, fit.persistence_resolved),
        offset=Interval.of(fit.offset, fit.offset_resolved),
        variety=Interval.of(np.maximum(variety, 0)),
        covariance=np.cov([np.log(fit.diffusion), fit.persistence, fit.offset, variety]),
        misfit=fit.misfit,
        course=_course(moves, fit.offset, abs(correlations[0, 0])),
        velocity=tuple(velocity),
        velocity_error=tuple(velocity_error),
        division=rates[0] if rates else None,
        death=rates[1] if rates else None,
    )


def _course(moves: Displacements, offset: np.ndarray, correlation: float) -> Course:
    edges, squares = moves.by_period()
    logs = np.log([np.maximum(own - offset, LEAST_STEP * own) for own in (moves.mean_square_step(), *squares)])
    change, doubt = logs[1:] - logs[0], PERIOD_ERROR + RUN_ERROR * correlation
    return Course(edges=edges, change=np.median(change, 1), error=np.hypot(change.std(1), doubt))


def _octaves(moves: Displacements, speed: float) -> tuple[list[Pairs], np.ndarray, np.ndarray]:
    """Pairs and their ρ at lags that double while enough cells stay clear of the edges, and the MSD that these give."""
    octaves: list[Pairs] = []
    correlations, msd = [], [moves.mean_square_step()]
    pairs = moves.pairs(moves.interval, moves.margin)
    while moves.suffice(pairs.middle) and msd[-1][0] > ROUNDING and np.abs(pairs.before).max() ** 2 > ROUNDING:
        octaves.append(pairs)
        correlations.append(moves.correlation(pairs))
        msd.append(2 * msd[-1] * (1 + correlations[-1]))
        pairs = moves.pairs(2 * pairs.lag, CLEAR * np.sqrt(msd[-1][0] / 2) + speed * 2 * pairs.lag)
    return octaves, np.array(correlations), np.array(msd)
