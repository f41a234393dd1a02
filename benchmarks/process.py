"""Time a command as a whole process, with its workers."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def measure(folder, *command):
    """Wall and CPU seconds, the peak of all its processes' resident memory together, and its --timings."""
    with tempfile.TemporaryFile("w+") as log:
        used, start, peak = cpu_seconds(), time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), cwd=folder, env=ENVIRONMENT, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in [process, *process.children(recursive=True)]))
                process.wait(0.25)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise subprocess.SubprocessError(output)
    breakdown = json.loads(output.rpartition("Seconds: ")[2].splitlines()[0]) if "Seconds: " in output else {}
    return {"seconds": seconds, "CPU seconds": cpu_seconds() - used, "GB": peak / 1e9} | breakdown


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
