"""A dose series: Hill curves for movement and growth at matched density, and growth-rate inhibition (GR)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from cellpde.analysis import contrasts
from cellpde.analysis.differences import Arm, obstacle
from cellpde.analysis.hill import Hill
from cellpde.analysis.record import (
    ASPECTS,
    QUANTILES,
    UNITS,
    Z90,
    Difference,
    DoseCurve,
    DoseResponse,
    Figure90,
    GrowthInhibition,
    LawName,
)

FEWEST_DOSES = 3  # above zero: a Hill curve has three constants
CURVE_POINTS = 40
OWN_SHARE = 0.25  # of an effect's variance, at least, is not the control's: keeps the covariance positive
CLEAR_GROWTH = 4.0  # standard errors above zero that the control's rate must lie, since GR divides by it


class Series(NamedTuple):
    name: str
    unit: str
    doses: np.ndarray  # rising, above zero
    arms: Sequence[Arm]
    control: Arm

    def written(self, dose: float) -> str:
        return f"{_short(dose)} {self.unit}".strip()


def response(series: Series, law: LawName, differences: Sequence[Difference]) -> DoseResponse:
    """There is a response if some dose differs from the control, by the rule for all differences."""

    def said(words: str, **figures: object) -> DoseResponse:
        names = {"condition": series.name, "control": series.control.name, "law": law, "unit": series.unit}
        return DoseResponse.model_validate(names | figures | {"statement": f"{ASPECTS[law].capitalize()}: {words}."})

    found = {own.condition: own for own in differences if own.law == law and own.estimate is not None}
    usable = [arm.name in found for arm in series.arms]
    doses, arms = series.doses[usable], [arm for arm in series.arms if arm.name in found]
    low, high = contrasts.shared_range(series.control.condition, *(arm.condition for arm in arms))
    if len(arms) < FEWEST_DOSES or low >= high:
        reasons = filter(None, (obstacle(arm, series.control, law) for arm in series.arms))
        return said(f"no curve can be fitted, as {next(reasons, 'too few doses can be compared at one density')}")
    effects, covariance = _effects(arms, series.control, law, (low, high))
    base = float(law == "D")
    points = DoseCurve.about(doses, base + effects, Z90 * np.sqrt(np.diag(covariance)))
    if not any(found[arm.name].differs for arm in arms):
        tried = f"{_short(doses[0])} to {series.written(doses[-1])}"
        return said(f"no response within these doses ({tried})", points=points)
    hill = Hill.fit(doses, effects, covariance, -1 if law == "D" else -np.inf)
    ec50, figures = Figure90.of(hill.ec50), {"points": points, "curve": _curve(hill, doses, base), "responds": True}
    if ec50.upper is None or ec50.lower is None or not doses[0] <= ec50.lower <= ec50.upper <= doses[-1]:
        words = "it responds, but the doses do not bracket its EC50; add"
        needed = {"lower": np.quantile(hill.ec50, 0.05) < doses[0], "higher": np.quantile(hill.ec50, 0.95) > doses[-1]}
        return said(f"{words} {' and '.join(side for side in needed if needed[side])} doses", **figures)
    maximal = Figure90.of(base + hill.maximal)
    size = f"D is {_span(maximal, 'times the control')}" if law == "D" else f"G changes by {_span(maximal, UNITS['G'])}"
    words = f"EC50 is {_span(ec50, series.unit)}; at full effect {size}"
    return said(words, identified=True, ec50=ec50, maximal=maximal, slope=Figure90.of(hill.slope), **figures)


def _effects(arms: Sequence[Arm], control: Arm, law: str, densities: tuple[float, float]) -> tuple[np.ndarray, ...]:
    """The ratio of D less 1, or the change in G; and their covariance, in which all share the control's error."""
    base = control.condition
    found = [
        contrasts.movement(arm.condition, base) if law == "D" else contrasts.growth(arm.condition, base, densities)
        for arm in (control, *arms)
    ]
    ends = np.transpose([contrast.quantile(list(QUANTILES)) for contrast in found])
    lower, middle, upper = np.exp(ends) - 1 if law == "D" else ends
    errors = (upper - lower) / (2 * Z90)
    shared = errors[0] / np.sqrt(2) * (1 + middle[1:] * (law == "D"))  # against itself, the control errs twice
    own = np.maximum(errors[1:] ** 2 - shared**2, OWN_SHARE * errors[1:] ** 2)
    return middle[1:], np.diag(own) + np.outer(shared, shared)


def growth_inhibition(series: Series, rates: Sequence[np.ndarray]) -> GrowthInhibition:
    """GR = 2^(k/k₀) - 1 (Hafner et al. 2016). `rates` are each well's or repeat's k: the control's, then each dose's.

    k is the log of the last count over the first, a day. It includes crowding, which G at matched density does not.
    """

    def said(words: str, **figures: object) -> GrowthInhibition:
        names = {"condition": series.name, "unit": series.unit}
        return GrowthInhibition.model_validate(names | figures | {"statement": f"GR: {words}."})

    means, counts = np.array([own.mean() for own in rates]), np.array([len(own) for own in rates])
    if not (freedom := counts.sum() - len(counts)):
        return said("it needs more than one well at some dose")
    scatter = np.sqrt(sum(((own - own.mean()) ** 2).sum() for own in rates) / freedom) + 1e-9
    errors = scatter / np.sqrt(counts) * stdtrit(freedom, QUANTILES[-1]) / Z90
    if means[0] < CLEAR_GROWTH * errors[0]:
        return said("it is not defined, as the control does not clearly grow")
    ratios = means[1:] / means[0]
    values, slopes = 2**ratios - 1, np.log(2) * 2**ratios / means[0]
    covariance = np.diag((slopes * errors[1:]) ** 2) + np.outer(slopes * ratios, slopes * ratios) * errors[0] ** 2
    points = DoseCurve.about(series.doses, values, Z90 * np.sqrt(np.diag(covariance)))
    gr_max = Figure90(value=values[-1], lower=points.lower[-1], upper=points.upper[-1])
    hill = Hill.fit(series.doses, values - 1, covariance, floor=-2)
    halving, figures = hill.dose_for(-0.5), {"points": points, "curve": _curve(hill, series.doses, 1), "gr_max": gr_max}
    at_most = f"GRmax, at {series.written(series.doses[-1])}, is {_span(gr_max, '')}"
    if not series.doses[0] <= np.median(halving) <= series.doses[-1]:
        where = "lies below" if np.median(halving) < series.doses[0] else "is not reached within"
        return said(f"GR50 {where} these doses; {at_most}", **figures)
    gr50 = Figure90.of(halving)
    return said(f"GR50 is {_span(gr50, series.unit)}; {at_most}", gr50=gr50, **figures)


def _curve(hill: Hill, doses: np.ndarray, base: float) -> DoseCurve:
    along = np.geomspace(doses[0], doses[-1], CURVE_POINTS)
    lower, mean, upper = base + np.quantile(hill(along), QUANTILES, 0)
    return DoseCurve(doses=along, mean=mean, lower=lower, upper=upper)


def _short(value: float | None) -> str:
    return "∞" if value is None else f"{float(f'{value:.3g}'):g}"


def _span(figure: Figure90, unit: str) -> str:
    return f"{_short(figure.value)} {unit}".strip() + f" ({_short(figure.lower)} to {_short(figure.upper)})"
