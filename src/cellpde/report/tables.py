"""A result as tables, for DataFrames and CSV."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from cellpde.analysis.record import UNITS, Difference, Findings, Hypothesis, Law, Laws, Pooled
from cellpde.report.text import left_out

MOTION_UNITS = {"persistence": "day", "diffusion": UNITS["D"], "variety": "", "division": "1/day", "death": "1/day"}


def _who(entry: Laws) -> dict[str, Any]:
    return {"name": entry.name, "condition": entry.condition, "pooled": isinstance(entry, Pooled)}


def _each_law(result: Findings) -> Iterator[tuple[dict[str, Any], Laws, Law]]:
    for entry in (*result.pooled, *result.replicates):
        yield from ((_who(entry) | {"law": name}, entry, law) for name, law in entry.laws.items())


def equations(result: Findings) -> pd.DataFrame:
    return pd.DataFrame(
        who
        | {"expression": "" if law.bound else law.expression, "unit": UNITS[who["law"]]}
        | law.model_dump(include={"form", "identified", "bound", "reason", "advice"})
        | {"u_low": entry.u[0], "u_high": entry.u[-1], "u_max": getattr(entry, "u_max", None)}
        for who, entry, law in _each_law(result)
    )


def constants(result: Findings) -> pd.DataFrame:
    return pd.DataFrame(
        who | {"constant": value.name} | value.model_dump(exclude={"name"})
        for who, _, law in _each_law(result)
        for value in law.constants
    )


def candidates(result: Findings) -> pd.DataFrame:
    return pd.DataFrame(
        who
        | {"rank": rank, "count": Counter(other.template for other in law.candidates)[found.template]}
        | found.model_dump(exclude={"name", "constants"})
        for who, _, law in _each_law(result)
        for rank, found in enumerate(law.candidates, 1)
    )


def curves(result: Findings) -> pd.DataFrame:
    parts = (
        pd.DataFrame(who | {"u": entry.u} | law.model_dump(include={"mean", "lower", "upper", "identified"}))
        for who, entry, law in _each_law(result)
    )
    return pd.concat(parts, ignore_index=True)


def counts(result: Findings) -> pd.DataFrame:
    parts = (
        pd.DataFrame({"name": well.name, "t": well.t, "rate_factor": well.rate_factor} | well.counts.model_dump())
        for well in result.replicates
    )
    return pd.concat(parts, ignore_index=True)


def checks(result: Findings) -> pd.DataFrame:
    rejected = left_out(result)
    return pd.DataFrame(
        {"name": well.name, "validation_loss": well.validation_loss.mean()}
        | well.check.model_dump()
        | {"noise_model": well.diagnostics.noise_model}
        | {"problems": "; ".join(well.diagnostics.problems + well.check.problems), "left_out": well.name in rejected}
        for well in result.replicates
    )


def differences(result: Findings) -> pd.DataFrame:
    return pd.DataFrame([found.model_dump() for found in result.differences], columns=list(Difference.model_fields))


def doses(result: Findings) -> pd.DataFrame:
    figures = [
        (own, own.law, {"ec50": own.ec50, "maximal": own.maximal, "slope": own.slope}) for own in result.dose_response
    ]
    rates = [(own, "GR", {"gr50": own.gr50, "gr_max": own.gr_max}) for own in result.growth_inhibition]
    rows = [
        {"condition": own.condition, "law": law, "quantity": name, "dose_unit": own.unit, "statement": own.statement}
        | (figure.model_dump() if figure else {})
        for part in (figures, rates)
        for own, law, named in part
        for name, figure in named.items()
    ]
    return pd.DataFrame(
        rows, columns=["condition", "law", "quantity", "value", "lower", "upper", "dose_unit", "statement"]
    )


def hypotheses(result: Findings) -> pd.DataFrame:
    columns = [name for name in Hypothesis.model_fields if name != "constants"]
    rows = [{"condition": pooled.condition} | own.model_dump() for pooled in result.pooled for own in pooled.hypotheses]
    return pd.DataFrame(rows, columns=["condition", *columns])


def motion(result: Findings) -> pd.DataFrame:
    rows = [
        [well.name, well.condition, name, found.value, found.lower, found.upper, unit, well.motion.tracks]
        for well in result.replicates
        for name, unit in MOTION_UNITS.items()
        if well.motion and (found := getattr(well.motion, name))
    ]
    return pd.DataFrame(rows, columns=["name", "condition", "quantity", "value", "lower", "upper", "unit", "tracks"])


TABLES: dict[str, Callable[[Findings], pd.DataFrame]] = {
    table.__name__: table
    for table in (equations, constants, candidates, curves, counts, checks, differences, doses, hypotheses, motion)
}


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = table.select_dtypes(["object", "string"]).columns
    safe = {name: table[name].map(_inert) for name in text}
    table.assign(**safe).to_csv(path, index=False)


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value
