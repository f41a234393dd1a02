"""The rates of division and of death, from lineages."""

import numpy as np
from scipy.special import exprel

from cellpde.likelihood.tracks.record import Interval
from cellpde.likelihood.tracks.table import Tracks

DRAWS = 4000
NUCLEUS = 0.02  # mm; nearer to an edge than this, a segmenter loses cells that have hardly moved
LONGEST_GAP = 1e-3  # frames at the film's ends are left out until a gap is less likely than this to reach past them


def division_and_death(
    tracks: Tracks, margin: float, step_size: float, rng: np.random.Generator
) -> tuple[Interval, Interval] | None:
    """Among cells at least `margin` from the edges, which cannot have left; None if there are none.

    A broken track gives one end without daughters and one start without a mother. So the deaths are the ends less
    such starts, with no need to pair them.
    """
    first = np.flatnonzero(np.diff(tracks.track, prepend=-1))
    last = np.append(first[1:], len(tracks.track)) - 1
    frame, frames, margin = tracks.frame, len(tracks.t), max(margin, NUCLEUS)
    span = np.diff(frame)[tracks.links].mean()  # frames a sighting; above 1 where there are gaps
    blind = min(int(np.log(LONGEST_GAP) / np.log1p(-1 / span)), (frames - 2) // 3) if span > 1 else 0
    clear = tracks.clearance >= margin
    at_risk = clear & (frame >= blind) & (frame < frames - 1 - blind)
    if not at_risk.any():
        return None

    born = np.flatnonzero(tracks.mother >= 0)
    wait = frame[first[born]] - frame[last[tracks.mother[born]]]
    budded = born[wait <= 0]  # the mother kept her number
    heirs, prompt = (np.bincount(tracks.mother[born[which]], minlength=len(last)) for which in (wait > 0, wait == 1))
    lost_twin = (heirs == 1) & (prompt == 1)  # whereas one heir after a gap is the same cell
    arrives = (frame > blind) & (frame < frames - blind)
    births = (np.maximum(heirs - 1, 0) + lost_twin) @ at_risk[last] + (clear & arrives)[first[budded]].sum()
    orphans = first[(tracks.mother < 0) & arrives[first]]
    deaths = at_risk[last[(heirs == 0) | lost_twin]].sum() - clear[orphans].sum()
    # A break that straddles the margin is counted on one side only; a Gaussian step does so from within 0.4σ.
    straddling = (np.abs(tracks.clearance[orphans] - margin) < step_size / np.sqrt(2 * np.pi)).sum()

    cells = at_risk.sum() * span
    divided = rng.gamma(births + 0.5, size=DRAWS) / cells  # Jeffreys' posterior of a Poisson mean
    died = rng.gamma(max(deaths, 0) + 0.5, size=DRAWS) + rng.normal(0, np.sqrt(straddling), DRAWS)
    division, death = _rates(divided, np.clip(died / cells, 0, 1 - 0.5 / cells))
    interval = np.diff(tracks.t)[frame[at_risk]].mean()
    return Interval.of(division / interval), Interval.of(death / interval, resolved=deaths > 0)


def _rates(divided: np.ndarray, died: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rates an interval, from the extra heirs of a cell and its chance α of leaving none.

    Between frames a daughter may divide again, or die unseen. In Kendall's birth-death process the mean number of
    heirs is M = exp(b - d), and d = α/(1 - α) · ln M/(1 - 1/M).
    """
    net = np.log1p(divided - died)
    death = died / (1 - died) / exprel(-net)
    return net + death, death
