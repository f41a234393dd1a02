"""Where runs are kept."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from cellpde import config
from cellpde.database import sqlite_store

if TYPE_CHECKING:
    from mlflow import MlflowClient


def named_uri(settings: config.Tracking) -> str | None:
    return settings.uri or os.environ.get("MLFLOW_TRACKING_URI")


def connect(settings: config.Tracking) -> tuple[MlflowClient, str]:
    """A client, and the id of the experiment, which is created if need be."""
    from mlflow import MlflowClient  # here, so that the tracker's thread bears the import

    if uri := named_uri(settings):
        return _with_experiment(MlflowClient(uri), settings.experiment, None)
    folder = Path(os.environ.get("DVC_ROOT", ""), "mlruns").resolve()  # a DVC experiment may run in a passing copy
    folder.mkdir(exist_ok=True)
    with FileLock(folder / ".lock"):  # two processes must not both create the tables
        client = MlflowClient(sqlite_store(folder / "mlflow.db", MlflowClient, "experiments"))
        _relocate(folder / "mlflow.db", artifacts := (folder / "artifacts").as_uri())
        return _with_experiment(client, settings.experiment, artifacts)


def _with_experiment(client: MlflowClient, name: str, artifacts: str | None) -> tuple[MlflowClient, str]:
    if not (experiment := client.get_experiment_by_name(name)):
        return client, client.create_experiment(name, artifacts, {"mlflow.experimentKind": "custom_model_development"})
    if experiment.lifecycle_stage == "deleted":  # its name stays taken, and restoring it revives all its runs
        client.restore_experiment(experiment.experiment_id)
        while revived := client.search_runs([experiment.experiment_id]):
            for run in revived:
                client.delete_run(run.info.run_id)
    return client, experiment.experiment_id


def _relocate(database: Path, artifacts: str) -> None:
    """MLflow stores absolute paths, so those of a folder that was moved or copied are rewritten."""
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        query = "SELECT DISTINCT artifact_location FROM experiments WHERE artifact_location LIKE 'file:%/artifacts'"
        for (old,) in connection.execute(f"{query} AND artifact_location != ?", [artifacts]).fetchall():
            for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
                change = f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1)"
                connection.execute(f"{change} WHERE instr({column}, :old) = 1", {"old": old, "new": artifacts})
