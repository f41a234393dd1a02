"""The networks as an MLflow model. It is plain JSON, and loads with `mlflow.pyfunc.load_model`."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from pydantic import TypeAdapter

from cellpde.analysis.record import Replicate
from cellpde.binn.record import Architecture, over_splits

FLAVOUR = {"loader_module": __name__, "data": "networks.json"}
MLMODEL = yaml.safe_dump({"artifact_path": "model", "flavors": {"python_function": FLAVOUR}})
JSON = TypeAdapter(dict, config={"ser_json_inf_nan": "constants"})  # writes numbers faster than `json` does


def model_files(replicate: Replicate, splits: slice) -> dict[str, str]:
    networks = replicate.networks
    stored = {"architecture": networks.architecture.model_dump(), "weights": networks.weights[splits].tolist()}
    if networks.frequency is not None:
        stored |= {"u": replicate.u.tolist(), "frequency": networks.frequency[splits].tolist()}
    return {"model/MLmodel": MLMODEL, "model/networks.json": JSON.dump_json(stored).decode()}


class Model:
    def __init__(self, path: str) -> None:
        import torch

        from cellpde.binn.networks import Binn

        stored = json.loads(Path(path).read_bytes())
        self.binn, self.tensor = Binn(Architecture(**stored["architecture"]), 1).requires_grad_(False), torch.tensor
        self.binn.set_weights(torch.tensor(stored["weights"]))
        self.u, self.frequency = stored.get("u"), stored.get("frequency")

    def predict(self, table: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """The reported laws for a column `u`; the splits' mean density for columns `x`, `y` and `t`."""
        if "u" in table:
            u = table["u"].to_numpy(float)
            laws = over_splits(self.binn.laws(self.tensor(u)).numpy(), u, self.u, self.frequency)
            return pd.DataFrame(dict(zip(self.binn.of_laws, laws)))
        points = self.tensor(table[["x", "y", "t"]].to_numpy(float))
        parts = self.binn.density(points).mean(0).numpy()
        each = {self.binn.sizes.system.name("u", k): own for k, own in enumerate(parts)}
        return pd.DataFrame({"u": parts.sum(0)} | each)


_load_pyfunc = Model  # the name that MLflow looks for
