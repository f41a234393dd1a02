"""Links that a tracker has probably got wrong."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from cellpde.likelihood.tracks.table import Tracks

JUMP = 12  # a squared step this many times the mean is wrong: a Gaussian one is so long once in e¹² steps
SWAP = 5  # two links are wrong if exchanging their ends makes them e⁵ times as likely
RIVALS = 3  # the cells nearest to where a cell was heading, which are tried in its place
STRAIGHTEST = 0.99  # ρ at most, so that an innovation is never 0
LEAST_POWER = 0.5  # of the checked swaps, from this share to all show; the rest are of cells that were all but touching
BULK = 0.9  # the mean square starts from this quantile, which holds with up to a tenth of the links wrong
CROWD = 10  # steps in a frame at least, for their median to be the stage's and not a cell's own
ROUNDS = 5  # of trimming, in which it settles to a per cent


@dataclass(frozen=True)
class WrongLinks:
    cut: np.ndarray  # for each of `tracks.links`, whether it is a jump or one of a swapped pair
    swaps: float  # the share of links that were found swapped between neighbours
    checked: float  # the share of links that span no gap, and so could be found swapped

    def unnoticed(self, draws: int, rng: np.random.Generator) -> np.ndarray:
        """The share of links that are swapped and not cut. Both links of a pair must be checked, and then show it."""
        return self.swaps * (1 / (self.checked**2 * rng.uniform(LEAST_POWER, 1, draws)) - 1)


def wrong_links(tracks: Tracks) -> WrongLinks:
    rows, frame = tracks.links, tracks.frame
    z = (tracks.xy - _median_path(tracks)[frame]) @ [1, 1j]
    start, end = z[rows], z[rows + 1]
    elapsed = tracks.t[frame[rows + 1]] - tracks.t[frame[rows]]
    leeway = np.maximum(elapsed / np.median(elapsed), 1) ** 2  # across a gap, a cell may have gone straight on
    squares = _squared(end - start) / leeway
    direct = frame[rows + 1] == frame[rows] + 1
    if not squares[direct].any():
        return WrongLinks(np.zeros(len(rows), bool), 0, 1)
    usual = _usual_square(squares, tracks.track[rows])
    jumps = squares > JUMP * usual
    swaps = _swaps(tracks, start, end, direct, jumps, usual * leeway)
    seen = len(rows) / np.diff(frame)[rows].sum()
    short = squares <= 2**2 * JUMP * usual  # enough to pass for a cell's own across a gap
    return WrongLinks(jumps | swaps, float((swaps & short).mean()), seen**2)


def _swaps(
    tracks: Tracks, start: np.ndarray, end: np.ndarray, direct: np.ndarray, jumps: np.ndarray, usual: np.ndarray
) -> np.ndarray:
    """The links that are far likelier with their ends exchanged for a neighbour's.

    A step s is taken to be ρ times the one before, plus a Gaussian innovation of mean square (1 - ρ²)⟨s²⟩.
    """
    step, sound = end - start, direct & ~jumps
    adjoin = np.diff(tracks.links) == 1
    has_before, has_after = np.append(False, adjoin & sound[:-1]), np.append(adjoin & sound[1:], False)
    before, after = np.roll(step, 1) * has_before, np.roll(step, -1) * has_after
    a, b = before[has_before & sound], step[has_before & sound]
    rho = np.clip(2 * np.vdot(a, b).real / max((_squared(a) + _squared(b)).sum(), usual.min()), 0, STRAIGHTEST)
    innovation = (1 - rho**2) * usual

    def cost(i: np.ndarray, j: np.ndarray) -> np.ndarray:
        """Minus the log likelihood, times the innovation, of going from the start of link i to the end of link j."""
        s = end[j] - start[i]
        arriving = np.where(has_before[i], _squared(s - rho * before[i]), (1 - rho**2) * _squared(s))
        return arriving + has_after[j] * _squared(after[j] - rho * s)

    swapped, candidates = np.zeros(len(step), bool), np.flatnonzero(direct)
    for links in _by_frame(candidates, tracks.frame[tracks.links[candidates]]):
        odd = links[cost(links, links) > SWAP * innovation[links]]
        if len(odd) and len(links) > RIVALS:
            ends = KDTree(_plane(end[links]), balanced_tree=False, compact_nodes=False)
            i, j = odd.repeat(RIVALS), links[ends.query(_plane(start[odd] + rho * before[odd]), RIVALS)[1].ravel()]
            exchanged, scale = cost(i, j) + cost(j, i), np.maximum(innovation[i], innovation[j])
            likelier = (cost(i, i) + cost(j, j) - exchanged > SWAP * scale) & (exchanged < 2 * JUMP * scale)
            swapped[i[likelier]] = swapped[j[likelier]] = True
    return swapped


def _usual_square(squares: np.ndarray, track: np.ndarray) -> np.ndarray:
    """The mean squared step of all cells, or of a fast cell's other steps, without the jumps."""
    usual = np.full(len(squares), np.quantile(squares[squares > 0], BULK) / -np.log(1 - BULK))
    for _ in range(ROUNDS):
        kept = squares <= JUMP * usual
        counted = squares * kept
        own = (np.bincount(track, counted)[track] - counted) / np.maximum(np.bincount(track, kept)[track] - kept, 1)
        usual = np.maximum(own, counted.sum() / np.count_nonzero(counted))
    return usual


def _median_path(tracks: Tracks) -> np.ndarray:
    """Where the cells' median step has led by each frame, so that a jolt of the stage is no jump."""
    rows = tracks.links[np.diff(tracks.frame)[tracks.links] == 1]
    steps = np.zeros((len(tracks.t), 2))
    for part in _by_frame(rows, tracks.frame[rows]):
        if len(part) >= CROWD:
            steps[tracks.frame[part[0]] + 1] = np.median(tracks.xy[part + 1] - tracks.xy[part], axis=0)
    return steps.cumsum(0)


def _by_frame(values: np.ndarray, frame: np.ndarray) -> list[np.ndarray]:
    return np.split(values[np.argsort(frame.astype(np.uint16), kind="stable")], np.bincount(frame).cumsum()[:-1])


def _squared(z: np.ndarray) -> np.ndarray:
    return z.real**2 + z.imag**2


def _plane(z: np.ndarray) -> np.ndarray:
    return np.column_stack([z.real, z.imag])
