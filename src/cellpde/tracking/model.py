"""The networks as an MLflow model. It is plain JSON, and loads with `mlflow.pyfunc.load_model`."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from cellpde.model.architecture import Architecture
from cellpde.training.record import Ensemble


def model_files(networks: Ensemble, splits: slice) -> dict[str, str]:
    stored = {"architecture": networks.architecture.model_dump(), "weights": networks.weights[splits].tolist()}
    flavour = {"loader_module": __name__, "data": "networks.json"}
    return {
        "model/MLmodel": yaml.safe_dump({"artifact_path": "model", "flavors": {"python_function": flavour}}),
        "model/networks.json": json.dumps(stored),
    }


class Model:
    def __init__(self, path: str) -> None:
        import torch

        from cellpde.model.binn import Binn

        stored = json.loads(Path(path).read_bytes())
        self.binn = Binn(Architecture(**stored["architecture"]), torch.tensor(stored["weights"])).requires_grad_(False)

    def predict(self, table: pd.DataFrame, params: Any = None) -> pd.DataFrame:
        """D and G for a column `u`; the density for columns `x`, `y` and `t`. Each is the mean over the splits."""
        tensor = self.binn.weights.new_tensor
        if "u" in table:
            D, G = self.binn.laws(tensor(table["u"].tolist())).mean(1).numpy()
            return pd.DataFrame({"D": D, "G": G})
        return pd.DataFrame({"u": self.binn(tensor(table[["x", "y", "t"]].to_numpy().tolist())).mean(0).numpy()})


_load_pyfunc = Model  # the name that MLflow looks for
