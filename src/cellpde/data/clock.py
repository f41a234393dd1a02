"""Dates, times of day and durations as seconds."""

import re
import warnings

import numpy as np
import pandas as pd

from cellpde.data.refusal import Refusal

DAY = 86_400
_ELAPSED = re.compile(r"(?:(\d+) days?,? )?(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*([ap]m)?", re.IGNORECASE)
_SPELLED = re.compile(r"(?=\d+[dh] ?\d)(?:(\d+)d ?)?(\d+)h ?(?:(\d+)m(?:in)? ?)?(?:(\d+)s)?()", re.IGNORECASE)
_DATE = re.compile(r"\d{1,4}([-./])\w{1,3}\1\d{1,4}\b.*|\d{4}-\d\d-\d\dT.*|(?=.*[A-Za-z]{3}).*\b\d{4}\b.*")
_FORM = "write times as numbers, or as in 2024-03-31 14:30"


def is_clock(cell: str) -> bool:
    cell = cell.strip()
    return _duration(cell) is not None or bool(_DATE.fullmatch(cell) and not re.fullmatch(r"\d+(\.\d{3})+", cell))


def read_clock(column: pd.Series) -> np.ndarray:
    """Seconds since the earliest time in the column; NaN where a cell is no time."""
    codes, unique = pd.factorize(column)
    cells = [" ".join(cell.split()) for cell in unique]
    if _duration(cells[0]) is None:
        seconds = _dates(cells)
    else:
        seconds = np.array([_duration(cell) for cell in cells], float)
        _check_midnight(seconds)
    return (seconds - np.nanmin(seconds))[codes]


def _duration(cell: str) -> float | None:
    if not (match := _ELAPSED.fullmatch(cell) or _SPELLED.fullmatch(cell)):
        return None
    days, hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in match.groups()[:4])
    if match[5]:
        hours = hours % 12 + 12 * (match[5].lower() == "pm")
    return days * DAY + hours * 3600 + minutes * 60 + seconds


def _check_midnight(seconds: np.ndarray) -> None:
    times = np.unique(seconds[~np.isnan(seconds)])
    if len(times) > 1 and times[-1] < DAY and np.diff(times).max() > 2 * (times[0] + DAY - times[-1]):
        raise Refusal(f"the times of day seem to pass midnight, so their order is unclear; {_FORM}")


def _dates(cells: list[str]) -> np.ndarray:
    """Day first or month first, whichever alone reads every date."""
    readings = [_parse(cells, "ISO8601")]
    if not re.match(r"\d{4}", cells[0]):
        orders = [True] if re.match(r"\d+\.", cells[0]) else [True, False]
        readings = [_parse(cells, None, day_first) for day_first in orders]
    if all(np.isnan(reading).any() for reading in readings):  # such as midnight written without its time
        readings.append(_parse(cells, "mixed", bool(re.match(r"\d{1,2}\.", cells[0]))))
        readings = readings[:-1] if re.match(r"\d{1,2}[-/]\d", cells[0]) else readings
    fewest = min(np.isnan(reading).sum() for reading in readings)
    if fewest == len(cells):
        raise Refusal(f"cannot read {cells[0]!r} as a time; {_FORM}")
    first, *others = (reading - np.nanmin(reading) for reading in readings if np.isnan(reading).sum() == fewest)
    if any(not np.array_equal(first, other, equal_nan=True) for other in others):
        raise Refusal(f"the date {cells[0]!r} may give the day or the month first; {_FORM}")
    return first


def _parse(cells: list[str], form: str | None, day_first: bool = False) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(cells, format=form, dayfirst=day_first, errors="coerce", utc=True)
    return (dates - dates.min()).total_seconds().to_numpy()
