"""The time of each frame, in days."""

import numpy as np
import pandas as pd

from cellpde.config import Data
from cellpde.io.refusal import Refusal
from cellpde.io.table import CLOCK, TIMING
from cellpde.io.units import PER_DAY, per_day

GIVE_INTERVAL = "give the time between frames with --frame-interval and --time-unit"
TILE_GAP, TILE_SPAN = 60, 900  # seconds: the most between two tiles of a frame, and from its first tile to its last


def check_timed(rows: pd.DataFrame) -> None:
    if not set(TIMING) & set(rows):
        raise Refusal(
            "found no time or frame column; name it with --columns t=HEADER, "
            "or read a folder with one file a frame using --name-pattern, as in 'well_{replicate}_{time}h.csv'"
        )


def frame_times(rows: pd.DataFrame, stated: str | None, options: Data) -> tuple[np.ndarray, np.ndarray]:
    """The rising times of one replicate's frames, and the frame that each row belongs to."""
    frames = _distinct(rows["frame"]) if "frame" in rows else None
    if frames and ("t" not in rows or (options.frame_interval and len(frames[0]) > 1)):
        values, index = frames
        numbered = True
    else:
        values, index = _distinct(rows["t"])
        unit = "s" if stated == CLOCK else stated or options.time_unit
        if unit in PER_DAY and not (frames and len(frames[0]) > 1):
            starts = _frame_starts(values * PER_DAY["s"] / PER_DAY[unit])
            values, index = values[starts], (np.cumsum(starts) - 1)[index]
        if frames and len(values) > len(frames[0]) > 1 and _follow_in_turn(rows):
            values, index = rows.groupby("frame")["t"].min().to_numpy(), frames[1]  # each cell has its own stamp
        if frames and len(frames[0]) > len(values) > 1 and stated == CLOCK:
            raise Refusal(f"several frames share one clock time; add the dates, or {GIVE_INTERVAL}")
        numbered = stated == "frame"
    if options.frame_interval:
        own_unit = "t" in rows and stated in PER_DAY and stated != "s" and not options.time_unit
        numbers = values if numbered or (stated != CLOCK and _counts_up(values)) else _renumber(values)
        return numbers * options.frame_interval / per_day(stated if own_unit else None, options.time_unit), index
    if numbered:
        raise Refusal(f"time is given only as frame numbers; {GIVE_INTERVAL}")
    if stated == CLOCK:
        return (values - values[0]) / PER_DAY["s"], index
    like_frames = _counts_up(values) or (frames is not None and np.array_equal(values, frames[0]))
    if like_frames and len(values) > 1 and (stated or options.time_unit) == "s":
        raise Refusal(
            f"the times are frame numbers, although said to be seconds; {GIVE_INTERVAL} "
            "(--frame-interval 1 --time-unit s if frames really were a second apart)"
        )
    if like_frames and not stated and not options.time_unit:
        raise Refusal(f"the unit of time is not stated; give --time-unit, or for frame numbers {GIVE_INTERVAL}")
    return values / per_day(stated, options.time_unit), index


def _frame_starts(seconds: np.ndarray) -> np.ndarray:
    """Which of these rising times start a frame. The others are of tiles, which follow much sooner than frames do."""
    gaps = np.diff(seconds, prepend=-np.inf)
    sizes = np.unique(gaps[1:])
    for longest in sizes[:-1][(sizes[:-1] < TILE_GAP - 1e-6) & (sizes[1:] >= 8 * sizes[:-1])][::-1]:
        starts = gaps > longest
        spans = seconds[np.roll(starts, -1)] - seconds[starts]
        if spans.max() <= min(TILE_SPAN, gaps[starts].min() / 2):
            return starts
    return np.ones(len(seconds), bool)


def _distinct(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """The sorted values, taking 0.1 + 0.2 for 0.3, and each row's place among them."""
    codes, values = pd.factorize(column.to_numpy(), sort=True)
    new = np.diff(values, prepend=-np.inf) > 1e-12 * np.abs(values).max()
    return values[new], (np.cumsum(new) - 1)[codes]


def _follow_in_turn(rows: pd.DataFrame) -> bool:
    spans = rows.groupby("frame")["t"].agg(["min", "max"]).to_numpy()
    return bool((spans[1:, 0] > spans[:-1, 1]).all())


def _counts_up(values: np.ndarray) -> bool:
    """Whether these look like frame numbers: whole, and somewhere one apart."""
    return bool((values % 1 == 0).all() and (np.diff(values) == 1).any())


def _renumber(times: np.ndarray) -> np.ndarray:
    """Frame numbers from 0. Steps that are about whole multiples of the shortest one keep their gaps."""
    steps = np.diff(times) / np.diff(times).min(initial=np.inf)
    regular = (np.abs(steps - steps.round()) < 0.25).all()
    return np.append(0, steps.round().cumsum()) if regular else np.arange(len(times), dtype=float)
