"""The forms that have names in cell biology, and what their constants mean."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Meaning = dict[str, tuple[str, np.ndarray | float]]  # a constant's unit and value, by name
FREE, POSITIVE, POWER = (-np.inf, np.inf), (0.0, np.inf), (0.2, 6.0)
OFFSET = 0.02  # of u_max, added to u under Gompertz's logarithm so that G(0) is finite


class Known(NamedTuple):
    name: str
    template: str  # in U = u / u_max
    start: tuple[float, ...]  # rough values for a law of size one; a constant with bounds POWER does not scale
    bounds: tuple[tuple[float, float], ...]
    meaning: Callable[..., Meaning]  # of u_max and the constants; each may be an array of draws
    written: str = ""  # in u, from the meaning's values in order; only if all of them are positive


def _doubling(rate: np.ndarray) -> np.ndarray:
    return np.log(2) / np.maximum(rate, 0)


def _rate(rate: np.ndarray) -> Meaning:
    return {"rate": ("1/day", rate), "uncrowded doubling time": ("day", _doubling(rate))}


def _start(rate: np.ndarray) -> Meaning:
    return {"rate at zero density": ("1/day", rate)}


def _crowded(u_max: float) -> float:
    """A round density well inside the data."""
    return float(f"{0.4 * u_max:.1g}")


def _capacity(share: np.ndarray, u_max: float) -> Meaning:
    return {"carrying capacity": ("cells/mm²", u_max * np.where(share > 0, share, np.inf))}


def _levels(u_max: float, low: np.ndarray, rise: np.ndarray, power: np.ndarray | float) -> Meaning:
    crowded = _crowded(u_max)
    return {
        "D at zero density": ("mm²/day", low),
        f"D at {crowded:.0f} cells/mm²": ("mm²/day", low + rise * (crowded / u_max) ** power),
    }


def _allee(u_max: float, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> Meaning:
    capacity = _capacity((-b - np.sqrt(np.abs(b * b - 4 * a * c))) / (2 * np.minimum(c, -1e-300)), u_max)
    return _start(a) | {"density of fastest growth": ("cells/mm²", -b / 2 / c * u_max)} | capacity


def _falling(name: str, template: str, start: tuple[float, ...], density: str, power: tuple = POWER) -> Known:
    """A rate C0 that falls over the density C1, perhaps by a power C2. It is written as its template is."""

    def meaning(u_max: float, rate: np.ndarray, share: np.ndarray, *powers: np.ndarray) -> Meaning:
        shape: Meaning = {"power": ("", powers[0])} if powers else {}
        return _start(rate) | {f"density {density}": ("cells/mm²", share * u_max)} | shape

    written = template.replace("C0", "{0:.6g}").replace("U/C1", "u/{1:.6g}").replace("C2", "{2:.4g}")
    return Known(name, template, start, (POSITIVE, (0.02, 5.0), power)[: len(start)], meaning, written)


DIFFUSION = [
    Known("constant", "C0", (1,), (POSITIVE,), lambda m, a: {"diffusivity": ("mm²/day", a)}),
    Known("linear", "C0 + C1*U", (0.5, 1), (POSITIVE, FREE), lambda m, a, b: _levels(m, a, b, 1)),
    Known(
        "exponential",
        "C0*exp(C1*U)",
        (1, 0),
        (POSITIVE, (-20, 20)),
        lambda m, a, b: {"D at zero density": ("mm²/day", a), "steepness": ("mm²/cell", b / m)},
    ),
    Known("quadratic", "C0 + C1*U**2", (0.5, 1), (POSITIVE, POSITIVE), lambda m, a, b: _levels(m, a, b, 2)),
    Known(
        "power",
        "C0 + C1*U**C2",
        (0.3, 1, 1),
        (POSITIVE, POSITIVE, POWER),
        lambda m, a, b, n: _levels(m, a, b, n) | {"power": ("", n)},
    ),
]
GROWTH = [
    Known("constant", "C0", (1,), (FREE,), lambda m, a: {"rate": ("1/day", a)}),
    Known(
        "logistic",
        "C0 + C1*U",
        (1, -1),
        (FREE, FREE),
        lambda m, a, b: _rate(a) | _capacity(-a / b, m),
        "{0:.6g}*(1 - u/{2:.6g})",
    ),
    Known("linear", "C0 + C1*U", (1, -1), (FREE, FREE), lambda m, a, b: _start(a) | {"slope": ("mm²/cell/day", b / m)}),
    Known(
        "Gompertz",
        f"C0 - C1*log(U + {OFFSET})",
        (0, 0.5),
        (FREE, POSITIVE),
        lambda m, a, b: (
            {"Gompertz coefficient": ("1/day", b)}
            | _capacity(np.exp(a / b) - OFFSET, m)
            | {"offset in the logarithm, not fitted": ("cells/mm²", OFFSET * m)}
        ),
        "{0:.6g}*log(({1:.6g} + {2:.6g})/(u + {2:.6g}))",
    ),
    Known("Allee", "C0 + C1*U + C2*U**2", (1, 1, -1), (FREE, POSITIVE, (-np.inf, 0)), _allee),
    Known(
        "Richards",
        "C0 - C1*U**C2",
        (1, 1, 1),
        (POSITIVE, POSITIVE, POWER),
        lambda m, a, b, n: _rate(a) | _capacity(np.abs(a / b) ** (1 / n), m) | {"power": ("", n)},
        "{0:.6g}*(1 - (u/{2:.6g})**{3:.4g})",
    ),
]
CROWDING = [
    Known("constant", "C0", (1,), (FREE,), lambda m, a: {"change in G for each cell/mm²": ("mm²/cell/day", a)}),
    Known("linear", "C0 + C1*U", (1, 0.1), (FREE, FREE), lambda m, a, b: {}),
]
SWITCHING = [
    GROWTH[0]._replace(bounds=(POSITIVE,)),
    GROWTH[2]._replace(start=(1, -0.1)),
    _falling("stalling", "C0*Max(0, 1 - U/C1)", (1.5, 0.8), "at which it stalls"),
    _falling("stalling power", "C0*Max(0, 1 - U/C1)**C2", (1.5, 0.9, 1.5), "at which it stalls"),
    DIFFUSION[2]._replace(meaning=lambda m, a, b: _start(a) | {"steepness": ("mm²/cell", b / m)}),
    _falling("stretched exponential", "C0*exp(-(U/C1)**C2)", (1, 0.5, 1.5), "that divides it by e"),
    _falling("Hill", "C0/(1 + (U/C1)**C2)", (1, 0.6, 3), "that halves it", power=(1.0, 12.0)),
]
FORMS = {"D": DIFFUSION, "G": GROWTH, "C": CROWDING, "S": SWITCHING}


def read_off(
    u: np.ndarray, curves: np.ndarray, supported: np.ndarray, u_max: float, level: bool
) -> dict[str, np.ndarray]:
    """The constants of curves (n, densities) whatever their form, by name. A `level` form stands for their mean."""
    start, crowded = curves[:, 0], _crowded(u_max)
    mean = np.average(curves, 1, np.gradient(u) * (supported + 1e-9))
    # Where each curve last falls through zero; beyond the densities, along its last slope.
    piece = np.minimum(len(u) - 1 - np.argmax(curves[:, ::-1] > 0, 1), len(u) - 2)
    before, after = np.take_along_axis(curves, piece[:, None] + [0, 1], 1).T
    capacity = np.where(after < before, u[piece] + np.diff(u)[piece] * before / (before - after), np.inf)
    return {
        "diffusivity": mean,
        "D at zero density": start,
        f"D at {crowded:.0f} cells/mm²": curves @ [np.interp(crowded, u, unit) for unit in np.eye(len(u))],
        "rate": mean if level else start,
        "rate at zero density": start,
        "uncrowded doubling time": _doubling(start),
        "carrying capacity": np.where((curves > 0).any(1), capacity, 0),
        "density of fastest growth": u[curves.argmax(1)],
    }
