"""The MLflow UI, on loopback."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from http.client import HTTPConnection

from cellpde import config
from cellpde.database import cause
from cellpde.errors import CellpdeError
from cellpde.tracking.store import connect, named_uri

HOST = "127.0.0.1"


def serve(settings: config.Tracking, port: int) -> None:
    """Until Ctrl-C. A tracking server has a UI of its own, so then only its address is printed."""
    uri = named_uri(settings) or ""
    if not (remote := uri.startswith("http")):
        _check_free(port)
    try:
        client, experiment = connect(settings)
    except Exception as error:  # each database's driver has its own
        raise CellpdeError(f"MLflow cannot open its store ({cause(error, uri)})") from None
    address = re.sub("//.*@", "//", uri).rstrip("/") if remote else f"http://{HOST}:{port}"
    link = f"Runs: {address}/#/experiments/{experiment}/runs?workflowType=machine_learning"
    if remote:
        return print(link)
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"]
    environment = os.environ | {"MLFLOW_BACKEND_STORE_URI": client.tracking_uri}  # other users can read a command line
    with (
        suppress(KeyboardInterrupt),
        tempfile.TemporaryFile("w+", errors="replace") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            while server.poll() is None and not _answers(port):
                time.sleep(0.1)
            if server.poll() is None:
                print(link, flush=True)
            if server.wait() > 0:
                log.seek(0)
                raise CellpdeError(f"MLflow's server stopped ({cause(OSError(*log.readlines()[-1:]), uri)})")
        finally:
            server.terminate()
            server.wait()  # until its port is free again


def _check_free(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError, OverflowError:
        raise CellpdeError(f"port {port} is busy or not allowed; choose another with --port") from None


def _answers(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
