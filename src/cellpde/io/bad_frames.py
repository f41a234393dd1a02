"""Counts that leave the film's trend, as when the focus is lost: for a single frame, or in a lasting jump."""

import numpy as np

from cellpde.io.refusal import MIN_FRAMES
from cellpde.io.well import Well

LEFT_OUT = "Left out the bad frame"  # how the remark on them starts
DEPARTURE = np.log(1.2)  # of the count, at least; ordinary detection wavers by up to a tenth
CHANCE = 4.0  # Poisson standard errors of the count, at least
NEARBY = 4  # steps between good frames, whose rates say what a step may be
MOST, MOST_SHARE = 10, 0.25  # frames, and of all; with more, it is no longer clear which are the good ones
JUMP = 1.25  # the factor by which a sudden count departs from its trend
PLAIN_GROWTH = np.log(2)  # 1/day: doubling in a day needs no explaining


def bad_frames(well: Well) -> list[int]:
    """The frames that the steps on both sides set apart. A lasting jump has an ordinary step on one side."""
    if len(well.t) <= MIN_FRAMES:
        return []
    before, after = _counts_around_steps(well)
    steps = np.log(after / before)
    least = np.maximum(DEPARTURE, CHANCE / np.sqrt(np.maximum(before, after)))
    level = np.append(0, steps.cumsum())

    def convicted(suspects: list[int]) -> list[int]:
        while cleared := [k for k in suspects if not _stands_apart(k, suspects, well.t, steps, least)]:
            suspects = [k for k in suspects if k != cleared[-1]]  # its steps now speak for or against the others
        return sorted(suspects)

    bad = convicted(suspects := _suspects(well.t, level, least, set()))
    # A good frame between two bad ones looks the worst of the three, and hides them until it is cleared.
    hidden = convicted(_suspects(well.t, level, least, {*suspects} - {*bad}))
    return hidden if len(hidden) >= len(bad) + 2 else bad


def count_jumps(well: Well) -> list[str]:
    """A note on steps in the count that neither the steps around them nor chance explain."""
    before, after = _counts_around_steps(well)
    steps, gaps = np.log(after / before), np.diff(well.t)
    rates = np.pad(steps / gaps, 2, constant_values=np.nan)
    trend = np.nanmedian([rates[:-4], rates[1:-3], rates[3:-1], rates[4:]], axis=0)
    plausible = steps.clip(np.minimum(2 * trend, 0) * gaps, np.maximum(2 * trend, PLAIN_GROWTH) * gaps)
    surprise = np.abs(steps - plausible)
    sudden = np.flatnonzero(surprise > np.maximum(np.log(JUMP), CHANCE / np.sqrt(np.maximum(before, after))))
    if not len(sudden):
        return []
    i = sudden[surprise[sudden].argmax()]
    others = f" (one of {len(sudden)} such jumps)" if len(sudden) > 1 else ""
    return [
        f"The count jumps suddenly from {before[i]:,.0f} to {after[i]:,.0f} at {well.t[i + 1] * 24:.4g} h{others}; "
        "check the focus and the detection there."
    ]


def _counts_around_steps(well: Well) -> tuple[np.ndarray, np.ndarray]:
    """The counts before and after each step, in the bins that both frames observe; half a cell at least."""
    pair = well.u[..., :-1], well.u[..., 1:]
    seen = ~np.isnan(pair[0] + pair[1])
    before, after = (np.maximum((u * well.areas[..., None]).sum((0, 1), where=seen), 0.5) for u in pair)
    return before, after


def _suspects(t: np.ndarray, level: np.ndarray, least: np.ndarray, cleared: set[int]) -> list[int]:
    """Isolated frames off the line through their neighbours' log counts, taken out in turn, the furthest first."""
    suspects: list[int] = []
    while len(suspects) < min(MOST, int(MOST_SHARE * len(t)), len(t) - MIN_FRAMES):
        kept = np.delete(np.arange(len(t)), suspects)
        gaps = np.diff(t[kept])
        bends = np.diff(np.diff(level[kept]) / gaps)
        inner = np.abs(bends) * gaps[:-1] * gaps[1:] / (gaps[:-1] + gaps[1:])
        # An end is off by what the bend beside it leaves; a bad second frame would bend the third as well.
        ends = np.abs(bends[[0, -1]]) * gaps[[0, -1]] - (inner[[1, -2]] * 4 if len(inner) > 1 else 0)
        off = np.concatenate([ends[:1], inner, ends[1:]]) / least[kept.clip(max=len(least) - 1)]
        off[np.isin(kept - 1, suspects) | np.isin(kept + 1, suspects) | np.isin(kept, list(cleared))] = 0
        if off.max() < 1:
            break
        suspects.append(int(kept[off.argmax()]))
    return suspects


def _stands_apart(frame: int, suspects: list[int], t: np.ndarray, steps: np.ndarray, least: np.ndarray) -> bool:
    """Whether the steps into and out of the frame leave the range of those nearby, in opposite directions."""
    gaps, middles = np.diff(t), (t[:-1] + t[1:]) / 2
    good = np.setdiff1d(np.arange(len(steps)), [*suspects, *np.subtract(suspects, 1)])
    nearby = good[np.argsort(np.abs(middles[good] - t[frame]))[:NEARBY]]
    if not len(nearby):
        return False
    rates, signs = (steps / gaps)[nearby], []
    for step, inward in ((frame - 1, 1), (frame, -1)):
        if not 0 <= step < len(steps):
            continue
        plausible = list(rates)
        if len(nearby) > 1:
            plausible.append(np.polyval(np.polyfit(middles[nearby] - middles[step], rates, 1), 0))
        if step in (0, len(steps) - 1):
            plausible.append(0.0)  # growth may start late, or stop
        excess = steps[step] - np.clip(steps[step], min(plausible) * gaps[step], max(plausible) * gaps[step])
        # An end has only one step to go by, which must also outdo the unevenness of the others.
        uneven = np.ptp(rates) * gaps[step] * (frame in (0, len(steps)))
        signs.append(inward * np.sign(excess) * (abs(excess) > max(least[step], uneven)))
    return abs(sum(signs)) == len(signs)
