"""A script for the interpreter that has PySR, which need not have cellpde: FOLDER/job.json to FOLDER/fronts.json."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path


def main(folder: Path) -> None:
    import numpy as np
    import pysr

    job = json.loads((folder / "job.json").read_text())
    current = int(pysr.__version__.split(".")[0]) >= 1
    serial = {"parallelism": "serial"} if current else {"procs": 0, "multithreading": False}
    fronts = []
    for U, target, weights, seed in job["searches"]:
        model = pysr.PySRRegressor(
            unary_operators=["sqrt", "exp", "log"],
            binary_operators=["+", "-", "*", "/"],
            population_size=job["population"],
            niterations=job["iterations"],
            maxsize=job["max_size"],
            random_state=seed,
            deterministic=True,
            temp_equation_file=True,
            tempdir=str(folder),
            progress=False,
            verbosity=0,
            **serial,
        )
        model.fit(np.array(U)[:, None], np.array(target), weights=np.array(weights), variable_names=["U"])
        fronts.append(list(model.equations_["equation"]))
    (folder / "fronts.json").write_text(json.dumps(fronts))


if __name__ == "__main__":
    if not find_spec("pysr"):
        sys.exit(f"it is not installed for {sys.executable}")
    if sys.argv[1:]:  # without a folder, this is only a check
        main(Path(sys.argv[1]))
