"""The base of everything that passes between stages or is stored: typed, and plain JSON on disk."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, PlainSerializer, PlainValidator, TypeAdapter

from cellpde.errors import CellpdeError

# NaN is null on disk.
Array = Annotated[np.ndarray, PlainValidator(lambda v: np.asarray(v, float)), PlainSerializer(lambda a: a.tolist())]
POWERS = np.array([float(10**power) for power in range(309)])


def rounded(values: np.ndarray, digits: int = 7) -> np.ndarray:
    """To so many significant digits, which keeps files short."""
    values = np.asarray(values, float)
    sizes = np.abs(np.where(np.isfinite(values) & (values != 0), values, 1))
    decimals = (digits - 1 - np.floor(np.log10(sizes))).clip(max=300).astype(int)
    up, down = POWERS[decimals.clip(0)], POWERS[(-decimals).clip(0)]  # 10 is exact as a float, and 0.1 is not
    return np.round(values * up / down) * down / up


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, ser_json_bytes="base64", val_json_bytes="base64")

    def write(self, path: Path) -> None:
        """Write the file whole or not at all."""
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            partial.write_bytes(TypeAdapter(type(self)).dump_json(self))  # as text it would take thrice the memory
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())


class Failure(Record):
    """What stands in for the record of a well that failed."""

    name: str
    reason: str


def succeeded[Value](outcomes: Sequence[Value | Failure]) -> list[Value]:
    """Those that did not fail. If all did, an error gives each reason once."""
    if values := [own for own in outcomes if not isinstance(own, Failure)]:
        return values
    names = {own.reason: own.name for own in outcomes if isinstance(own, Failure)}
    raise CellpdeError("\n".join([f"{name}: {reason}" for reason, name in names.items()][:5]))
