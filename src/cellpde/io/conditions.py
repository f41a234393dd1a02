"""The names of conditions, and which of them the others are compared with."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from cellpde.errors import CellpdeError
from cellpde.io.refusal import listing
from cellpde.io.table import MOLAR, natural
from cellpde.io.well import Well

_CONTROL = re.compile(
    r"(si|sh|sg)?(controls?|ctrl|ctl)|untreated|vehicle|veh|dmso|pbs|wt|wildtype|parental|mock|none|medi(um|a)"
)
_FILLER = re.compile(r"[\d.]+|v|neg|negative|only|alone|cells")
_AMOUNT = re.compile(r"[\d.]+|[pnuμm]?[mgl]")


class Dose(NamedTuple):
    treatment: str
    amount: float


def doses_of(written: dict[str, str]) -> tuple[dict[str, Dose], str]:
    """From each condition's dose as text: those that are amounts in the commonest unit, or convert to it; and that."""
    parts = {name: re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?(\D*)", dose) for name, dose in written.items()}
    amounts = {name: (float(match[1]), match[2]) for name, match in parts.items() if match}
    units = Counter(unit for amount, unit in amounts.values() if amount)
    common, molar = max(units, key=units.__getitem__, default=""), MOLAR | dict.fromkeys(("uM", "µM", "μM"), 1.0)
    factors = {unit: size / molar[common] for unit, size in molar.items()} if common in molar else {common: 1.0}
    return {
        name: Dose(name.removesuffix(written[name]).strip(), float(f"{amount * factors.get(unit, 0):.10g}"))
        for name, (amount, unit) in amounts.items()
        if unit in factors or not amount
    }, common


def dosed(condition: str, dose: str) -> str:
    return f"{condition} {dose}".strip()


def with_doses(wells: list[Well]) -> list[Well]:
    """The wells with their doses in the names of their conditions, if any condition has several."""
    if len({(well.condition, well.dose) for well in wells}) == len({well.condition for well in wells}):
        return wells
    wells = [replace(well, condition=dosed(well.condition, well.dose)) for well in wells]
    return sorted(wells, key=lambda well: natural(well.condition))


def choose_control(conditions: Sequence[str], named: str | None) -> str:
    """The named condition, the only one, the only one whose name shows it to be untreated, or the lowest number."""
    distinct = sorted(set(conditions), key=natural)
    if named is not None:
        if named not in distinct:
            raise CellpdeError(f"control={named}: there is no such condition; the data have {listing(distinct)}")
        return named
    if all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", name) for name in distinct):
        return distinct[0]
    words = {name: _words(name) for name in distinct}
    shared = set.intersection(*map(set, words.values()))
    own = {name: [word for word in words[name] if word not in shared] for name in distinct}
    zero = [name for name in distinct if _is_dose_zero(own[name])]
    plain = [name for name in distinct if _is_untreated(own[name]) or _is_untreated(words[name])]
    # In a series of a solvent's own doses, each is named like a control
    series = all(_AMOUNT.fullmatch(word) for name in distinct for word in own[name])
    candidates = distinct if len(distinct) == 1 else zero if series and zero else list({*zero, *plain})
    if len(candidates) != 1:
        raise CellpdeError(
            f"it is not clear which condition is the control; add control=NAME, from {listing(distinct)}"
        )
    return candidates[0]


def _words(name: str) -> list[str]:
    text = unicodedata.normalize("NFKC", name).casefold()
    text = re.sub(r"wild.?type", "wt", re.sub(r"\b(no|not|non).?(drug|treatment|treated)", "untreated", text))
    return re.findall(r"[0-9]+(?:\.[0-9]+)?|[^\W\d_]+", re.sub(r"(?<=\d)[,p](?=\d)", ".", text))


def _is_dose_zero(words: list[str]) -> bool:
    return {float(word) for word in words if word[0] in "0123456789"} == {0}


def _is_untreated(words: list[str]) -> bool:
    """Whether the words name a control and nothing else: "WT vehicle" does, and "WT drug" does not."""
    named = [word for word in words if not _FILLER.fullmatch(word)]
    return bool(named) and all(map(_CONTROL.fullmatch, named))
