"""Which column of a table says what population each row belongs to."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from unicodedata import normalize

import numpy as np
import pandas as pd

from cellpde.io.choices import option, splitting
from cellpde.io.labels import as_names, renamed
from cellpde.io.layout import is_population
from cellpde.io.refusal import LIMITS, Refusal, listing
from cellpde.io.table import IGNORED, LABELS, TREATMENT, UNUSED, Table, divides, headed

MERGE = "--columns population= merges them all"
MEASURED = 24  # numbers with more distinct values than this are intensities or display colours, and name nothing
REPEATED = 0.95  # the share of cells that are listed under every channel, where each channel measured all of them
BLANK = ("", "na", "nan", "n/a", "#n/a", "null")  # "-" and "none" may be the names of cells without a marker
TOTALS = ("total", "all", "sum")


def with_populations(table: Table, chosen: dict[str, str]) -> Table:
    """The table with its `population` column checked and spelled one way, or IGNORED if the user merges them.

    A column that the user has not named must divide a well, or it only gives the name of a monoculture.
    """
    named, headers = chosen.get("population"), table.headers
    columns = {headers.get("population", "population").strip(): "population"} if "population" in table.rows else {}
    for prefix in () if named else (UNUSED, IGNORED) if named == "" else (UNUSED,):
        columns |= {header: prefix + header for header in headed(table.rows, prefix) if is_population(header)}
    rows, remarks, alone = table.rows.drop(columns="population", errors="ignore"), table.remarks, None
    kept = np.ones(len(rows), bool)
    for header, column in columns.items():
        names = _tidied(table.rows[column][kept])
        if not named and len(names.categories) > MEASURED and names.categories.str.contains(r"\d|^$").all():
            remarks += (f"The column {header!r} holds measurements, and was not read as populations.",)
        elif not divides(rows, names, TREATMENT if column == "population" else LABELS):
            alone = names if alone is None and "" not in names.categories else alone
        elif (repeats := _repeats(rows, names)).any():
            remarks += (f"The same cells are listed for each value of {header!r}, and were counted once.",)
            rows, alone = rows[~repeats].drop(columns=column, errors="ignore"), None
            kept[kept] = ~repeats
        else:
            restating = [own for own in columns.values() if own in rows and not _divides_further(rows, own, names)]
            table = replace(table, rows=rows.drop(columns=restating), remarks=remarks)
            return _labelled(replace(table, headers=headers | {"population": header}), names, merged=named == "")
    return replace(table, rows=rows if alone is None or named == "" else rows.assign(population=alone), remarks=remarks)


def kinds_of(rows: pd.DataFrame, table: Table) -> tuple[tuple[str, ...], np.ndarray]:
    """The populations of one replicate, and the index among them of each of its rows."""
    if table.populations:
        return table.populations, rows["population"].cat.codes.to_numpy()
    return tuple(rows["population"].iloc[:1] if "population" in rows else ()), np.zeros(len(rows), np.int8)


def spellings(names: Iterable[str]) -> dict[str, str]:
    """For each name, the first of those that differ from it only in how they are typed."""
    first: dict[str, str] = {}
    return {
        name: first.setdefault("".join(normalize("NFKC", name).casefold().split()).rstrip("."), name) for name in names
    }


def check_few(names: Sequence[str]) -> None:
    if len(names) > (most := LIMITS["populations"]):
        raise Refusal(
            f"there are {len(names)} populations ({listing(names, 6)}), and at most {most} can be fitted together; "
            f"give those that belong together one name, or read them as conditions; {MERGE}"
        )


def _divides_further(rows: pd.DataFrame, column: str, names: pd.Categorical) -> bool:
    return divides(rows.assign(population=names), _tidied(rows[column]), (*LABELS, "population"))


def _tidied(column: pd.Series) -> pd.Categorical:
    """The names in their commonest spellings."""
    names = as_names(column)
    spelled = spellings(names.value_counts().sort_index().sort_values(ascending=False, kind="stable").index)
    return renamed(names.codes, ["" if name.casefold() in BLANK else spelled[name] for name in names.categories])


def _repeats(rows: pd.DataFrame, names: pd.Categorical) -> np.ndarray:
    """The rows that list a cell again under another name, if nearly all cells are listed so."""
    place = rows.filter([*LABELS, "frame" if "frame" in rows else "t", "image", "x", "y"])
    if "density" in rows or (again := place.duplicated().to_numpy()).mean() < REPEATED / 2:
        return np.zeros(len(rows), bool)
    distinct = place[~place.assign(population=names).duplicated().to_numpy()]
    shared = distinct.duplicated(keep=False)[~distinct.duplicated().to_numpy()]
    return again & (shared.mean() >= REPEATED)


def _labelled(table: Table, names: pd.Categorical, merged: bool) -> Table:
    rows, header, remarks = table.rows, table.headers["population"], table.remarks
    if "density" in rows and len(totals := [name for name in names.categories if name.casefold() in TOTALS]) == 1:
        if len(names.categories) == 2:
            raise Refusal(f"{totals[0]!r} in {header!r} includes the other population; give the rest in its place")
        rows, names = rows[names != totals[0]], names[names != totals[0]].remove_unused_categories()
        remarks += (f"Left out the densities of {totals[0]!r}, as the sum of the populations.",)
    if merged:
        return replace(table, rows=rows.assign(**{IGNORED + header: names}), remarks=remarks)
    if "" in names.categories:
        raise Refusal(
            f"line {rows.index[(names == '').argmax()]} has nothing under {header!r}; such cells crowd the others too, "
            f"so give them a population, or a name of their own such as 'unlabelled'; {MERGE}"
        )
    check_few(populations := sorted(names.categories))
    if header.casefold() != "population":
        apart = splitting(header, rows) if "condition" in rows else option("condition", header)
        remarks += (f"The populations are those of {header!r}; if they did not share wells, give {apart}.",)
    rows = rows.assign(population=names.reorder_categories(populations))
    return replace(table, rows=rows, remarks=remarks, populations=tuple(populations))
