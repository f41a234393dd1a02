"""A result in words, for the terminal and the page."""

from collections.abc import Iterator

from cellpde.analysis.record import UNITS, Findings, Law, Laws
from cellpde.symbolic.record import Constant

MICRONS = 1e6 / 24  # µm²/h in one mm²/day
ALSO_IN = {"mm²/day": ("µm²/h", MICRONS), "day": ("h", 24.0)}
FEW = 8  # more wells than this are summed up, not listed


def number(value: float | None) -> str:
    return "∞" if value is None else f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def quantity(value: float, lower: float | None, upper: float | None, unit: str) -> str:
    def written(unit: str, factor: float) -> str:
        middle, low, high = (number(x and x * factor) for x in (value, lower, upper))
        return f"{f'{middle} {unit}'.strip()} ({low} to {high})"

    return written(unit, 1) + (f" = {written(*ALSO_IN[unit])}" if unit in ALSO_IN else "")


def constant(value: Constant) -> str:
    return f"{value.name}: {quantity(value.value, value.lower, value.upper, value.unit)}"


def equation(name: str, law: Law) -> str:
    return f"{name} is not identified: {law.bound}" if law.bound else f"{name}(u) = {law}  {UNITS[name]}"


def midpoint(entry: Laws, name: str) -> str:
    """The curve and its band in the middle of the supported range."""
    law, k = entry.laws[name], len(entry.u) // 2
    return f"at {number(entry.u[k])} cells/mm²: {quantity(law.mean[k], law.lower[k], law.upper[k], UNITS[name])}"


def warnings(result: Findings) -> list[str]:
    """What must be known before any equation is believed."""
    doubtful = [replicate for replicate in result.replicates if replicate.warnings]
    lines = result.notes + [f"{failure.name} failed, and is left out: {failure.reason}" for failure in result.failed]
    if len(doubtful) > FEW:
        return [*lines, f"{len(doubtful)} of the {len(result.replicates)} wells fail their checks; see checks.csv."]
    return lines + [f"{replicate.name}: {' '.join(replicate.warnings)}" for replicate in doubtful]


def summary(result: Findings) -> str:
    wells = result.replicates if len(result.replicates) <= FEW else []
    lines = ["u_t = ∇·(D(u)∇u) + G(u)u, with u in cells/mm²; intervals hold 90%"]
    for well in wells:
        lines += [
            "",
            well.name,
            *_laws(well),
            *(f"  Note: {note}" for note in well.notes if not note.startswith("Read as")),
        ]
        if well.rate_factor[0] < 1:
            lines.append(f"  Lag: the right-hand side starts at {well.rate_factor[0]:.0%} of its full rate.")
    for pooled in result.pooled:
        if len(pooled.replicates) > 1 or not wells:
            lines += ["", f"{pooled.name}, pooled over {len(pooled.replicates)}", *_laws(pooled)]
    lines += [""] * bool(result.differences)
    lines += [f"{found.condition} against {found.control}. {found.statement}" for found in result.differences]
    lines += [f"\nWarning: {warning}" for warning in warnings(result)]
    return "\n".join("".join(c if c.isprintable() or c == "\n" else "?" for c in line) for line in lines)


def _laws(entry: Laws) -> Iterator[str]:
    for name, law in entry.laws.items():
        yield f"  {equation(name, law)}" + (f"  ({law.form})" if law.form else "")
        if law.identified:
            yield from (f"      {constant(value)}" for value in law.constants if law.form)
        else:
            yield f"      {'' if law.bound else 'Not identified. '}{law.reason} {law.advice}"
