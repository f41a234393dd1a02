"""A result as tables, for DataFrames and CSV."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from cellpde.analysis.record import UNITS, Answer, Difference, Findings, Hypothesis, Law, Laws, Pooled
from cellpde.report.roles import Label, labelled
from cellpde.report.text import each_part, left_out, tracked

MOTION_UNITS = {"persistence": "day", "diffusion": UNITS["D"], "variety": "", "division": "1/day", "death": "1/day"}


def _each_law(result: Findings) -> Iterator[tuple[dict[str, Any], Laws, Law]]:
    """With the columns that say whose it is."""
    for entry in (*result.pooled, *result.replicates):
        who = {"name": entry.name, "condition": entry.condition, "pooled": isinstance(entry, Pooled)}
        for label, law in labelled(entry).items():
            population, other = [*label.names, "", ""][:2]
            named = {"population": population, "law": label.kind, "other": other} if population else {"law": label.kind}
            yield who | named, entry, law


def _named(result: Findings, table: pd.DataFrame) -> pd.DataFrame:
    """With a `population` column only where there are populations."""
    return table if result.pooled[0].populations else table.drop(columns="population")


def equations(result: Findings) -> pd.DataFrame:
    return pd.DataFrame(
        who
        | {"expression": "" if law.bound else law.expression, "unit": Label(who["law"]).unit}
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
        pd.DataFrame(dict(name=well.name, population=name, t=well.t, rate_factor=well.rate_factor) | dict(own.counts))
        for well, name, own in each_part(result)
    )
    return _named(result, pd.concat(parts, ignore_index=True))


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
    return _named(result, pd.DataFrame(map(dict, result.differences), columns=list(Difference.model_fields)))


def answers(result: Findings) -> pd.DataFrame:
    rows = [
        {"condition": pooled.condition} | dict(zip(("population", "other"), own.populations)) | own.model_dump()
        for pooled in result.pooled
        for own in pooled.answers
    ]
    figures = [name for name in Answer.model_fields if name != "populations"]
    return pd.DataFrame(rows, columns=["condition", "population", "other", *figures])


def doses(result: Findings) -> pd.DataFrame:
    curves: list[Any] = [(own, own.law, ("ec50", "maximal", "slope")) for own in result.dose_response]
    curves += [(own, "GR", ("gr50", "gr_max")) for own in result.growth_inhibition]
    rows = [
        dict(own, law=law, quantity=name, dose_unit=own.unit) | dict(getattr(own, name) or {})
        for own, law, names in curves
        for name in names
    ]
    columns = ["condition", "population", "law", "quantity", "value", "lower", "upper", "dose_unit", "statement"]
    return _named(result, pd.DataFrame(rows, columns=columns))


def hypotheses(result: Findings) -> pd.DataFrame:
    columns = [name for name in Hypothesis.model_fields if name != "constants"]
    rows = [{"condition": pooled.condition} | own.model_dump() for pooled in result.pooled for own in pooled.hypotheses]
    return pd.DataFrame(rows, columns=["condition", *columns])


def motion(result: Findings) -> pd.DataFrame:
    rows = [
        [well.name, well.condition, population, name, found.value, found.lower, found.upper, unit, own.tracks]
        for well, population, own in tracked(result)
        for name, unit in MOTION_UNITS.items()
        if (found := getattr(own, name))
    ]
    columns = ["name", "condition", "population", "quantity", "value", "lower", "upper", "unit", "tracks"]
    return _named(result, pd.DataFrame(rows, columns=columns))


_TABLES = (equations, constants, candidates, curves, counts, checks, differences, doses, hypotheses, motion, answers)
TABLES: dict[str, Callable[[Findings], pd.DataFrame]] = {table.__name__: table for table in _TABLES}


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    safe = {name: table[name].map(_inert) for name in table.select_dtypes(["object", "string"])}
    table.assign(**safe).to_csv(path, index=False)


def _inert(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value
