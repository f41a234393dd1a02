import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import chdir, suppress
from dataclasses import replace

import pytest
from hypothesis import settings

os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # one worker unless a test asks for more, since each takes seconds to start
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("DVC_ROOT", None)

import cellpde
import cellpde.tracking
from cellpde.config import Settings, Tracking
from cellpde.io.read import read_wells
from cellpde.io.simulated_files import write_simulated
from cellpde.result import Result
from cellpde.simulation.scenario import Crowding, Population, Scenario
from cellpde.tracking.store import connect
from cellpde.workflow.steps import analyse

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it, and so would its children

QUICK = {"trainer.splits": 2, "trainer.patience": 2, "symbolic.searches": 1, "symbolic.iterations": 2}
NAMES = {"<script>alert(1)</script>": "control", "=1+1": "control", "$a_1$": "drug & <b>", "_b": "drug & <b>"}


@pytest.fixture(autouse=True)
def own_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def quick():
    """Settings for a short fit."""
    return QUICK


@pytest.fixture(scope="session")
def plate(tmp_path_factory):
    """Four small simulated wells with awkward names, in two conditions."""
    path = tmp_path_factory.mktemp("plate") / "cells.csv"
    small = Scenario(frames=6, hours=24, size=(0.9, 0.7))
    write_simulated([replace(small, seed=seed).simulate(*well) for seed, well in enumerate(NAMES.items())], path)
    return path


@pytest.fixture(scope="session")
def fitted(plate, empty_database, tmp_path_factory):
    """A directory in which the plate was fitted into out/ and tracked in mlruns/."""
    folder = tmp_path_factory.mktemp("fitted")
    shutil.copytree(empty_database.parent, folder / "mlruns")
    with chdir(folder):
        cellpde.fit(plate, "out", **QUICK)
    return folder


@pytest.fixture(scope="session")
def result(fitted):
    return cellpde.load(fitted / "out")


@pytest.fixture(scope="session")
def two_colours(tmp_path_factory):
    """Two small simulated wells of fast green cells and slow red ones, seeded at 1:3 and at 3:1."""
    path = tmp_path_factory.mktemp("colours") / "colours.csv"
    rivals = (Population("green"), Population("red", motility=0.15))
    small = Scenario("constant", frames=5, hours=32, size=(0.9, 0.7), populations=rivals)
    small = replace(small, crowding=(Crowding("green", "red", 0.4),))
    ratios = enumerate([(1, 3), (3, 1)])
    write_simulated([replace(small.mixed(*ratio), seed=k).simulate(f"well_{k + 1}") for k, ratio in ratios], path)
    return path


@pytest.fixture(scope="session")
def co_culture(two_colours):
    """Their result."""
    short = Settings.build(QUICK)
    wells = read_wells(two_colours, short.data)
    return Result.of(wells, [analyse(well, short)[0] for well in wells], short, two_colours.name)


@pytest.fixture(scope="session")
def one_well(tmp_path_factory):
    path = tmp_path_factory.mktemp("one") / "one.csv"
    write_simulated([Scenario(frames=5, hours=16, size=(0.7, 0.5)).simulate("well_1")], path)
    return str(path)


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("store")):
        connect(Tracking())
    return folder / "mlruns/mlflow.db"


@pytest.fixture
def store(empty_database):
    """An empty MLflow store in ./mlruns, copied because it takes seconds to build."""
    shutil.copytree(empty_database.parent, "mlruns")


@pytest.fixture
def start():
    """Start `python -m MODULE ...` in a process group of its own, which ends with the test."""
    started = []

    def run(module, *words, **settings):
        command = [sys.executable, "-m", module, *map(str, words), *(f"{k}={v}" for k, v in settings.items())]
        with open(f"log{len(started)}.txt", "w") as log:
            started.append(subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True))
        return started[-1]

    yield run
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def until():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


@pytest.fixture
def port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium on PATH")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=quiet)


@pytest.fixture
def page(browser):
    with browser.new_page() as page:
        page.set_default_timeout(90_000)
        page.route(lambda url: url.startswith("http") and "//127.0.0.1" not in url, lambda route: route.abort())
        yield page
