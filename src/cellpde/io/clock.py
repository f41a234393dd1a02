"""Dates, times of day and durations as seconds."""

import re
import warnings

import numpy as np
import pandas as pd

from cellpde.io.refusal import Refusal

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
    """Day first or month first, whichever alone reads every date; 31.03.2024 is always day first."""
    orders = [True] if re.match(r"\d+\.", cells[0]) else [True, False]
    readings = [_since_first([_year_first(cell, day_first) for cell in cells]) for day_first in orders]
    fewest = min(np.isnan(reading).sum() for reading in readings)
    if fewest == len(cells):
        raise Refusal(f"cannot read {cells[0]!r} as a time; {_FORM}")
    first, *others = (reading for reading in readings if np.isnan(reading).sum() == fewest)
    if any(not np.array_equal(first, other, equal_nan=True) for other in others):
        raise Refusal(f"the date {cells[0]!r} may give the day or the month first; {_FORM}")
    return first


def _year_first(cell: str, day_first: bool) -> str:
    """The date with its year first, or nothing if it cannot be one."""
    if not (match := re.fullmatch(r"(\d\d?)[-./](\d\d?)[-./](\d{4}|\d\d)\b(.*)", cell)):
        return cell if _DATE.fullmatch(cell) else ""
    day, month = (match[1], match[2]) if day_first else (match[2], match[1])
    return f"{('20' + match[3])[-4:]}-{month}-{day}{match[4]}" if int(month) <= 12 else ""


def _since_first(cells: list[str]) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):  # of unknown time zones
        dates = pd.to_datetime(cells, format="mixed", errors="coerce", utc=True)
    return (dates - dates.min()).total_seconds().to_numpy() if dates.notna().any() else np.full(len(cells), np.nan)
