"""Every setting, with its one default. Presets, files and `key=value` pairs are laid over these."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator, model_validator

from cellpde.errors import CellpdeError

Count = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=1, le=4096)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Trend = Literal["rising", "falling", "any"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


class Data(Section):
    """How to read the input. Lengths and times are in the file's units."""

    name_pattern: str | None = None
    length_unit: Literal["um", "mm", "px"] | None = None
    time_unit: Literal["s", "min", "h", "day"] | None = None
    pixel_size: Positive | None = None  # µm a pixel
    frame_interval: Positive | None = None
    field: str | None = None  # WIDTHxHEIGHT
    bin_size: Positive | None = None
    columns: str | None = None  # role=header,...
    outline: str | None = None  # rectangle, circle or an image of where cells can be; by default it is found
    plate_map: str | None = None  # a file with each well's condition and dose


class Evidence(Section):
    """The likelihood, which scores D and G by how well they predict each frame from those before it."""

    enabled: bool = True
    lag: bool = True  # try a slow start
    sensing_radius: Positive | None = None  # mm; by default from the spacing of the cells


class Model(Section):
    density_width: Width = 32
    diffusion_width: Width = 8
    growth_width: Width = 8
    depth: Annotated[int, Field(ge=1, le=20)] = 3
    activation: str = "silu"
    rescale: bool = True  # take the scales of inputs and outputs from the data, not as 1 mm and 1 day


class Loss(Section):
    data: Weight = 1.0
    pde: Weight = 1.0
    evidence: Weight = 1.0
    smooth: Weight = 1.0
    bio: Weight = 0.0
    gamma: float = 0.0  # noise grows as density ** gamma
    diffusion_bounds: tuple[float, float] = (0.0, 0.1)  # mm²/day
    growth_bounds: tuple[float, float] = (-0.5, 2.5)  # 1/day
    diffusion_trend: Trend = "rising"
    growth_trend: Trend = "falling"


class Trainer(Section):
    splits: Annotated[int, Field(ge=1, le=100)] = 5
    validation_fraction: Fraction = 0.2
    max_epochs: Count = 100
    patience: Count = 3
    improvement: Annotated[float, Field(ge=0, lt=1)] = 0.05  # the fall in validation loss that counts as progress
    steps_per_epoch: Count | None = 12  # None: one pass over the training data
    batch_size: Count = 192
    collocation: Count = 32
    learning_rate: Positive = 4e-2
    density_pace: Positive = 0.3  # the density network's learning rate over the laws'
    betas: tuple[Fraction, Fraction] = (0.8, 0.9)  # short memories, since the laws' gradients fall by decades
    schedule: Literal["constant", "one_cycle"] = "constant"
    accelerator: Literal["cpu", "gpu", "cuda", "mps", "auto"] = "cpu"


class Symbolic(Section):
    engine: Literal["operon", "pysr"] = "operon"
    python: str | None = None  # the interpreter that has PySR; by default this one
    searches: Count = 1
    iterations: Count = 10
    population: Annotated[int, Field(ge=20)] = 50
    max_size: Annotated[int, Field(ge=3)] = 10

    @field_validator("max_size")
    @classmethod
    def _within_pysr(cls, size: int, known: ValidationInfo) -> int:
        if known.data.get("engine") == "pysr" and size < 7:
            raise ValueError("PySR needs 7 or more")
        return size


class Hypothesis(Section):
    """The user's own forms, in u; any other name is a constant to fit."""

    D: str | None = None
    G: str | None = None


class Populations(Section):
    """Which cells can become which, as FROM:TO with commas between."""

    switch: str | None = None
    divide: str | None = None  # a cell of the first divides into two of the second


class Tracking(Section):
    enabled: bool = True
    uri: str | None = None  # by default MLFLOW_TRACKING_URI, or else SQLite under ./mlruns
    experiment: str = "cellpde"


class Compute(Section):
    workers: Count | None = None  # by default one a core
    scheduler: str | None = None  # a Dask scheduler's address


class Range(Section):
    low: int | float
    high: int | float
    log: bool = False


class Study(Section):
    space: dict[str, list[Any] | Range] = {
        "trainer.patience": [3, 5, 10],
        "trainer.learning_rate": [0.01, 0.02, 0.04],
        "model.diffusion_width": [4, 8, 16],
        "model.growth_width": [4, 8, 16],
    }
    sampler: Literal["tpe", "grid"] = "tpe"
    objective: Literal["forecast_error", "validation_loss"] = "forecast_error"
    prune: bool = True
    storage: str | None = None  # an Optuna storage URL; by default SQLite in the output folder
    name: str = "cellpde"


class Settings(Section):
    preset: Literal["default", "paper"] = "default"
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    control: str | None = None  # the condition that the others are compared with
    data: Data = Data()
    evidence: Evidence = Evidence()
    model: Model = Model()
    loss: Loss = Loss()
    trainer: Trainer = Trainer()
    symbolic: Symbolic = Symbolic()
    hypothesis: Hypothesis = Hypothesis()
    populations: Populations = Populations()
    tracking: Tracking = Tracking()
    compute: Compute = Compute()
    study: Study = Study()

    @model_validator(mode="before")
    @classmethod
    def _over_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("preset") != "paper":
            return given
        return _merge(yaml.safe_load((files("cellpde") / "presets/paper.yaml").read_text("utf-8")), given)

    @classmethod
    def build(cls, *layers: Mapping[str, Any]) -> Self:
        """Settings from nested or dotted mappings; later ones win, and all win over the preset."""
        try:
            return cls.model_validate(_merge(*layers))
        except ValidationError as error:
            raise CellpdeError("\n".join(map(_explain, error.errors()))) from None

    @property
    def by_likelihood(self) -> bool:
        """Whether the laws are trained on the likelihood, or only through the density network, as in the paper."""
        return self.evidence.enabled and self.loss.evidence > 0

    def changed(self, changes: Mapping[str, Any]) -> Self:
        return self.build(self.model_dump(), changes)

    def of_method(self) -> dict[str, Any]:
        """Those that a result depends on. The others can hold passwords, so they are never stored."""
        return self.model_dump(mode="json", exclude={"tracking", "compute", "study"})

    def flat(self) -> dict[str, Any]:
        """Every setting under its dotted name."""
        return flatten(self.model_dump(mode="json"))


def read_settings(path: Path) -> dict[str, Any]:
    try:
        layer = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise CellpdeError(f"{path}: cannot read these settings: {error}") from None
    if not isinstance(layer, dict):
        raise CellpdeError(f"{path}: a settings file holds `name: value` lines")
    return layer


def write_settings(layer: Mapping[str, Any], path: Path) -> None:
    path.write_text(yaml.safe_dump(layer, sort_keys=False, allow_unicode=True), "utf-8")


def parse_overrides(pairs: Iterable[str]) -> dict[str, Any]:
    """`key=value` words as a layer. Lists, mappings and null are YAML; the rest is left to each setting's type."""
    layer = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise CellpdeError(f"{pair!r} is not an option or a key=value setting")
        structured = value == "null" or (value[:1] + value[-1:] in ("[]", "{}") and not key.endswith("name_pattern"))
        try:
            layer[key] = yaml.safe_load(value) if structured else value
        except yaml.YAMLError:
            raise CellpdeError(f"setting {key}: cannot read {value!r} as a list or a mapping") from None
    return layer


def flatten(layer: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in layer.items():
        if isinstance(value, Mapping) and "." not in str(key):
            flat |= {f"{key}.{name}": inner for name, inner in value.items()}
        else:
            flat[f"data.{key}" if key in Data.model_fields else str(key)] = value
    return flat


def _merge(*layers: Mapping[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in flatten(layer).items()):
        section, _, name = key.partition(".")
        if not name:
            merged[key] = value
        elif isinstance(merged.setdefault(section, {}), dict):
            merged[section][name] = value
    return merged


def _explain(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] != "extra_forbidden":
        return f"setting {key}={problem['input']!r}: {problem['msg'].lower()}"
    known = list(Settings().flat())
    close = [name for name in known if name.endswith(f".{key}")] or get_close_matches(key, known, 1)
    return f"unknown setting {key}" + (f"; did you mean {close[0]}?" if close else "; `cellpde settings` lists them")
