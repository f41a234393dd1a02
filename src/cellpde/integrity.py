"""Whether a stored result holds together, beyond the types of its fields."""

from collections.abc import Iterator

import numpy as np

from cellpde.analysis.layout import SHAPES
from cellpde.analysis.record import DoseResponse, Findings, GrowthInhibition, Laws, Pooled, Replicate
from cellpde.errors import CellpdeError
from cellpde.symbolic.expressions import DENSITY, PARTS, parse

Shapes = dict[str, tuple[np.ndarray | None, tuple[int | None, ...]]]  # arrays by name, with None for any length


def damage(result: Findings) -> Iterator[str]:
    """Each fault, in words."""
    parts = {"replicates": result.replicates, "pooled laws": result.pooled, "source": "data" in result.provenance}
    parts["settings"] = all(result.settings.get(section) for section in ("evidence", "loss"))
    yield from (f"it has no {name}" for name, present in parts.items() if not present)
    for entry in (*result.replicates, *result.pooled):
        yield from (f"in {entry.name!r}, {fault}" for fault in _faults(entry))
    series: list[DoseResponse | GrowthInhibition] = [*result.dose_response, *result.growth_inhibition]
    for curve in filter(None, (curve for own in series for curve in (own.points, own.curve))):
        if not all(_fits(array, (curve.doses.size,)) for _, array in curve):
            yield "a dose curve has the wrong length"
    for plate in result.plates:
        inside = all(0 <= well.row < plate.rows and 0 <= well.column < plate.columns for well in plate.wells)
        if (plate.rows, plate.columns) not in SHAPES or not inside:
            yield "a plate has the wrong shape"


def _faults(entry: Laws) -> Iterator[str]:
    shapes: Shapes = {"u": (entry.u, (None,))}
    numbers, count, laws = {"u": entry.u}, len(entry.system.roles), entry.laws
    if [own.name for own in entry.populations] != list(entry.system.populations):
        yield "its populations are not those of its equation"
    for part in entry.populations:
        shapes[f"{part.name}.share"] = (part.share, entry.u.shape)
        others = [part.alone, *(each.law for each in part.crowding), *(each.rate for each in part.switching)]
        laws |= {f"{part.name}.{k}": law for k, law in [("D", part.D), ("G", part.G), *enumerate(others)] if law}
    for name, law in laws.items():
        curves = {f"{name}.mean": law.mean, f"{name}.lower": law.lower, f"{name}.upper": law.upper}
        shapes |= {key: (curve, entry.u.shape) for key, curve in (curves | {f"{name}.truth": law.truth}).items()}
        numbers |= curves if law.identified else {f"{name}.mean": law.mean}
        try:
            if not law.bound and parse(law.expression).free_symbols - {DENSITY, *PARTS[: len(entry.populations)]}:
                yield f"{name} is not a function of u"
        except CellpdeError as error:
            yield str(error)
    if isinstance(entry, Replicate):
        if any(None in (own.counts, own.maps) for own in entry.populations):
            yield "a population lacks its counts or maps"
            return
        for k, view in enumerate([entry, *entry.parts]):
            shapes |= {f"{name}{f' of part {k}' * bool(k)}": shape for name, shape in _shapes(view, count).items()}
        numbers |= {"t": entry.t, "rate_factor": entry.rate_factor}
        if own := entry.likelihood:
            vectors = {"vector": own.vector, "likeliest": own.likeliest}
            matrices = {"information": own.information, "error": own.error}
            shapes |= {name: (array, (own.vector.size,)) for name, array in vectors.items()}
            shapes |= {name: (array, (own.vector.size,) * 2) for name, array in matrices.items()}
            numbers |= vectors | matrices
    if isinstance(entry, Pooled | Replicate) and (draws := entry.draws):
        shapes |= {"draws.u": (draws.u, (None,)), "draws.laws": (draws.laws, (count, None, draws.u.size))}
        numbers["draws"] = draws.laws
    for name, (array, shape) in shapes.items():
        if array is not None and not _fits(array, shape):
            yield f"{name} has the wrong length"
    yield from (f"{name} lacks numbers" for name, array in numbers.items() if not np.isfinite(array).all())


def _shapes(well: Replicate, count: int) -> Shapes:
    networks, maps, history = well.networks, well.maps, well.networks.history
    frames, splits, epochs = well.t.size, len(networks.epochs), max(networks.epochs, default=0)
    return {
        "t": (well.t, (None,)),
        "rate_factor": (well.rate_factor, (frames,)),
        **{f"counts.{name}": (counts, (frames,)) for name, counts in well.counts},
        "validation_loss": (well.validation_loss, (splits,)),
        "maps.data": (maps.data, (None, None, frames)),
        "maps.fit": (maps.fit, (*maps.data.shape[:2], len(maps.shown))),
        "maps.forecast": (maps.forecast, maps.fit.shape),
        "networks.weights": (networks.weights, (splits, None)),
        "networks.best_epochs": (np.array(networks.best_epochs), (splits,)),
        "networks.laws": (networks.laws, (count, splits, well.u.size)),
        "networks.frequency": (networks.frequency, (splits, well.u.size)),
        "networks.counts": (networks.counts, (splits, frames)),
        "networks.section": (networks.section, (splits, None, 2)),
        "history.training": (history.training, (epochs, splits, None)),
        "history.validation": (history.validation, history.training.shape),
        "history.seconds": (history.seconds, (epochs, splits)),
        "history.laws": (history.laws, (len(history.law_epochs), count, splits, None)),
    }


def _fits(array: np.ndarray, shape: tuple[int | None, ...]) -> bool:
    return array.size > 0 and array.ndim == len(shape) and all(n in (None, own) for own, n in zip(array.shape, shape))
