"""Time a command as a whole process, with its workers."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
POLL = 0.5  # seconds; CPU time is that at the last look


def measure(folder, *command, source=None):
    """Wall and CPU seconds, the peak of its processes' memory together, and its --timings.

    `source` is the src/ folder of another release to run. Pages that processes share are counted once.
    """
    environment, used, peak = ENVIRONMENT | ({"PYTHONPATH": str(source)} if source else {}), {}, 0
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = psutil.Popen(list(map(str, command)), cwd=folder, env=environment, stdout=log, stderr=log)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                used |= {one.pid: sum(one.cpu_times()[:2]) for one in family}
                peak = max(peak, sum(map(memory, family)))
            with suppress(psutil.TimeoutExpired):
                process.wait(POLL)
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read()
    if process.returncode:
        raise subprocess.SubprocessError(output)
    breakdown = json.loads(output.rpartition("Seconds: ")[2].splitlines()[0]) if "Seconds: " in output else {}
    return {"seconds": seconds, "CPU seconds": sum(used.values()), "GB": peak / 1e9} | breakdown


def memory(process):
    return process.memory_full_info().pss if sys.platform == "linux" else process.memory_info().rss
