"""Where runs are kept, and the UI on them."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from cellpde import config

if TYPE_CHECKING:
    from mlflow import MlflowClient

FOLDER = Path("mlruns")


def connect(settings: config.Tracking) -> tuple["MlflowClient", str]:
    """A client, and the id of the experiment, which is created if need be."""
    from mlflow import MlflowClient  # here, so that the tracker's thread bears the import

    if uri := settings.uri or os.environ.get("MLFLOW_TRACKING_URI"):
        return _with_experiment(MlflowClient(uri), settings.experiment, None)
    folder = FOLDER.resolve()
    folder.mkdir(exist_ok=True)
    with FileLock(folder / ".lock"):  # two processes must not both create the tables
        client, artifacts = MlflowClient(f"sqlite:///{folder / 'mlflow.db'}"), (folder / "artifacts").as_uri()
        _relocate(folder / "mlflow.db", artifacts)
        return _with_experiment(client, settings.experiment, artifacts)


def _with_experiment(client: "MlflowClient", name: str, artifacts: str | None) -> tuple["MlflowClient", str]:
    experiment = client.get_experiment_by_name(name)
    if experiment and experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    kind = {"mlflow.experimentKind": "custom_model_development"}
    return client, experiment.experiment_id if experiment else client.create_experiment(name, artifacts, kind)


def _relocate(database: Path, artifacts: str) -> None:
    """MLflow stores absolute paths, so those of a folder that was moved or copied are rewritten."""
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        query = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location LIKE 'file:%/artifacts'"
        for (old,) in connection.execute(f"{query} AND artifact_location != ?", [artifacts]).fetchall():
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                change = f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                connection.execute(f"{change} WHERE instr({column}, :old) = 1", {"old": old, "new": artifacts})


def serve(settings: config.Tracking, port: int) -> None:
    """Become the MLflow UI, on loopback."""
    client, experiment = connect(settings)
    remote = client.tracking_uri.startswith("http")
    address = client.tracking_uri.rstrip("/") if remote else f"http://127.0.0.1:{port}"
    print(f"Runs: {address}/#/experiments/{experiment}/runs?workflowType=machine_learning", flush=True)
    if not remote:
        options = ["--backend-store-uri", client.tracking_uri, "--host", "127.0.0.1", "--port", str(port)]
        os.execv(sys.executable, [sys.executable, "-m", "mlflow", "server", *options, "--workers", "1"])
