"""Signs that the rows of one replicate come from several films, which would multiply its density."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from cellpde.io.choices import option, splitting
from cellpde.io.refusal import Refusal, listing
from cellpde.io.table import IGNORED, NUMBERS, UNUSED, headed

CLASSES = re.compile(r"(?i)phase|cycle|state|status|class|fate|dead|alive|generation|birth|lineage|root|\bage\b")
OF_THE_MOMENT = re.compile(r"(?i)time|hour|minute|second|day|date|clock|count")
ADD_A_COLUMN = "add a column headed replicate that names each film"
TILED = 0.6  # of their common rectangle, the share that tiles fill and wells do not
SLIVER = 0.1  # values whose regions are thinner than this, for their length, only restate a coordinate
MOST_REGIONS = 2000  # that are compared pair by pair


@dataclass(frozen=True)
class Film:
    """The rows that are about to be read as one film."""

    rows: pd.DataFrame
    frame: np.ndarray  # of each row
    headers: dict[str, str]

    @property
    def is_mixed(self) -> bool:
        return "population" in self.rows and self.rows["population"].nunique() > 1

    def check_columns(self) -> tuple[list[pd.Series], list[str]]:
        """Refuse a column that labels films. Give those whose values are merged on purpose, and remarks."""
        merged, remarks = list(headed(self.rows, IGNORED).values()), []
        stamped = "t" in self.rows and self.rows["t"].nunique() > self.frame.max() + 1
        if self.is_mixed:  # each channel may have its own stamp, and its own numbers
            stamped = stamped and self.rows.groupby([self.frame, "population"], observed=True)["t"].nunique().max() > 1
            roles = self.rows.columns.intersection(NUMBERS)
            merged += [self.rows["population"]] * any(self._recur(self._counts(role), role) for role in roles)
        unused = {header: column for header, column in headed(self.rows, UNUSED).items() if not CLASSES.search(header)}
        for header, column in unused.items():
            codes = _codes(column)
            if _take_turns(codes, self.frame) and not OF_THE_MOMENT.search(header):
                raise self._refusal(header, "take turns from frame to frame")
            if not self._in_blocks(codes) or (lie := self._lie(codes)) == "slivers":
                continue
            if lie != "tiles":
                raise self._refusal(header, "share the frames, each in its own block of rows")
            merged.append(column)
            remarks.append(f"The values of {header!r} lie side by side, and were read as tiles of one field.")
        if stamped:
            codes = _codes(self.rows["t"])
            if (lie := self._lie(codes)) == "overlapping" and self._in_blocks(codes):
                raise Refusal(
                    "blocks of rows in one frame have different times, yet cover the same area, so they are no tiles; "
                    f"{ADD_A_COLUMN} or, if each time is a frame, one headed frame that numbers them"
                )
            merged += [self.rows["t"].groupby(self.frame).rank("dense")] * (lie != "overlapping")
            remarks.append("Cells stamped with slightly different times were read as one frame.")
        return merged, remarks

    def restarts(self) -> list[str]:
        """A remark if the frames start again part way down the rows, with nothing to say why."""
        passes = np.cumsum(np.diff(self.frame, prepend=0) < 0)
        if not 0 < passes[-1] < len(passes) / 6:
            return []
        if not self._in_blocks(passes) or self._lie(passes) != "overlapping":
            return []
        return [
            f"The rows run through the frames {passes[-1] + 1} times, as those of films pasted together do, "
            f"and were read as one film; if they are several, {ADD_A_COLUMN}."
        ]

    def check_numbers(self, role: str) -> None:
        """Refuse numbers that recur within a frame, unless they do so as a few cells divide."""
        counts = self._counts(role)
        if not self._recur(counts, role):
            return
        cause = f"the numbers in {self.headers.get(role, role)!r} recur within a frame, as in merged films"
        for header, column in headed(self.rows, UNUSED).items():
            if 1 < column.nunique() <= 2 * counts.max() and not self._recur(self._counts(role, column), role):
                raise self._refusal(header, f"share the frames ({cause})")
        raise Refusal(f"{cause}; {ADD_A_COLUMN} or, if this is one film, give --columns track=")

    def _counts(self, role: str, apart: pd.Series | None = None) -> pd.Series:
        """How many rows have each number in each frame."""
        keys = {"number": self.rows[role].to_numpy(), "frame": self.frame}
        keys |= {} if apart is None else {"apart": _codes(apart)}
        return pd.DataFrame(keys).groupby(list(keys)).size()

    @staticmethod
    def _recur(counts: pd.Series, role: str) -> bool:
        if not (counts > 1).any():
            return False
        before = counts.groupby(level=[name for name in counts.index.names if name != "frame"]).shift(fill_value=0)
        fresh = (counts > 1) & (counts > before)
        # Daughters may keep their mother's number, but no track starts as two cells, and few divide at once
        odd = fresh if role == "object" else fresh & (before == 0)
        odd, fresh, numbers = (part.groupby(level="frame").sum() for part in (odd, fresh, counts > 0))
        return bool((odd >= np.maximum(2, numbers / 50)).any() or (fresh > np.maximum(4, numbers / 2)).any())

    @cached_property
    def _by_frame(self) -> np.ndarray:
        return np.argsort(self.frame.astype(np.uint16), kind="stable")

    def _in_blocks(self, codes: np.ndarray) -> bool:
        """Whether the frames hold several values, each in a run of rows, as chance would not."""
        codes, frame = codes[self._by_frame], self.frame[self._by_frame]
        changes = ((np.diff(codes) != 0) & (np.diff(frame) == 0)).sum()
        if not 0 < changes < len(codes) / 2:
            return False
        blocks = pd.DataFrame({"frame": frame, "code": codes}).value_counts()  # the largest first
        frames = blocks.groupby(level="frame")
        fewest, by_chance = len(blocks) - frames.ngroups, (blocks * (1 - blocks / frames.transform("sum"))).sum()
        if by_chance - fewest < 3 or changes - fewest > (by_chance - fewest) / 10:
            return False
        # A film is there from the start, or arrives whole; a class of newborn cells grows from nothing
        largest = frames.max().to_numpy()
        second = frames.nth(1).droplevel("code").reindex(range(len(largest)), fill_value=0).to_numpy()
        arrives = second[1:] >= np.maximum(np.maximum(5, 3 * second[:-1]), largest[1:] / 4)
        return bool(second[0] >= max(2, largest[0] / 20) or arrives.any())

    def _lie(self, codes: np.ndarray) -> str:
        """How the regions of the values in the fullest frame lie: slivers, overlapping, tiles or apart."""
        fullest = pd.Series(codes).groupby(self.frame).nunique().idxmax()
        there = np.isin(codes, np.unique(codes[self.frame == fullest])[:MOST_REGIONS])
        regions = self.rows.loc[there, ["x", "y"]].groupby(codes[there])
        low, high = regions.min().to_numpy(), regions.max().to_numpy()
        sides, centres = high - low, (low + high)[:, None] / 2
        if len(sides) > 4 and np.median(sides.min(1) / np.maximum(sides.max(1), 1e-300)) < SLIVER:
            return "slivers"
        if ((low <= centres) & (centres <= high)).all(2).sum() > len(sides):
            return "overlapping"
        return "tiles" if sides.prod(1).sum() >= TILED * (high.max(0) - low.min(0)).prod() else "apart"

    def _refusal(self, header: str, how: str) -> Refusal:
        column = self.rows[UNUSED + header]
        lasting = pd.Series(self.frame).groupby(_codes(column)).nunique().median() > 1
        use = f"give {splitting(header, self.headers.keys() | set(self.rows))} to read each as a well"
        return Refusal(
            f"the column {header!r} seems to label several films: its values {listing(column.unique(), 3)} {how}; "
            f"{use if lasting else ADD_A_COLUMN}, or give {option('ignore', header)} if this is one film"
        )


def _codes(column: pd.Series) -> np.ndarray:
    return pd.factorize(column, use_na_sentinel=False)[0]


def _take_turns(codes: np.ndarray, frame: np.ndarray) -> bool:
    """Whether each frame has one value, and the values alternate in time though the frames are of separate films."""
    sequence = one_a_frame(codes, frame)
    if sequence is None or not 1 < (values := codes.max() + 1) <= len(sequence) / 2:
        return False
    return rotates(sequence) or np.count_nonzero(np.diff(codes)) + 1 == values <= np.count_nonzero(np.diff(sequence))


def one_a_frame(codes: np.ndarray, frame: np.ndarray) -> np.ndarray | None:
    """The code of each frame, if all its rows have the same."""
    sequence = np.zeros(frame.max() + 1, int)
    sequence[frame] = codes
    return sequence if (sequence[frame] == codes).all() else None


def rotates(sequence: np.ndarray) -> bool:
    values = len(np.unique(sequence))
    return 1 < values <= len(sequence) / 2 and bool((sequence[values:] == sequence[:-values]).all())
