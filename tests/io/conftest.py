import re
import shlex

import numpy as np
import pandas as pd
import pytest

from cellpde.config import Data
from cellpde.errors import CellpdeError
from cellpde.io.read import read_wells


@pytest.fixture(scope="session")
def film():
    """Simulated cells that walk in a field of 600 µm, with a `cell` number that stays with each."""

    def film(seed=0, counts=(10, 12, 14)):
        rng = np.random.default_rng(seed)
        xy = rng.uniform(50, 550, (max(counts), 2)) + rng.normal(0, 2, (len(counts), max(counts), 2)).cumsum(0)
        rows = [(frame, cell + 1, *xy[frame, cell]) for frame, count in enumerate(counts) for cell in range(count)]
        return pd.DataFrame(rows, columns=["frame", "cell", "x", "y"]).round(2)

    return film


@pytest.fixture(scope="session")
def load():
    """Read a table or a path, in pixels of 1 µm and frames 30 minutes apart unless the options say otherwise."""

    def load(source, **options):
        if isinstance(source, pd.DataFrame):
            source.to_csv("cells.csv", index=False)
            source = "cells.csv"
        return read_wells(source, Data(**{"pixel_size": 1, "frame_interval": 30, "time_unit": "min"} | options))

    return load


@pytest.fixture(scope="session")
def advice(load):
    """The values for --columns that the refusal of a table offers."""

    def advice(source, cause, **options):
        with pytest.raises(CellpdeError, match=cause) as error:
            load(source, **options)
        return [shlex.split(value)[0] for value in re.findall(r'--columns ("[^"]+"|[\w=.-]+)', str(error.value))]

    return advice
