"""The joint fit on public data: each well's miss of its counts, with its own equation and with its condition's.

python benchmarks/plate_public.py FOLDER  # that holds pc3/ and pc9/
"""

import sys
from pathlib import Path

import numpy as np
import sympy

import cellpde
from cellpde.analysis.check import solve_well
from cellpde.analysis.record import rms
from cellpde.config import Data, read_settings
from cellpde.io.read import read_wells
from cellpde.likelihood.frames import Frames
from cellpde.physics.laws import Curves
from cellpde.physics.solver import durations
from cellpde.symbolic.expressions import evaluate, evaluator, parse

PC3 = {"name_pattern": "PC3_{condition}_{replicate}_{time}h.csv", "length_unit": "um", "time_unit": "h"}
OPTIONS = {
    "pc3": PC3 | {"field": "1440x1900"},
    "pc9": read_settings(Path(__file__).parents[1] / "conf/pc9.yaml")["data"],
}


def miss_as_printed(pooled, well, lag):
    """RMS, of the pooled equation with its printed digits, solved from the well's first frame."""
    u = np.linspace(0, 2 * well.u_max, 200)
    laws = Curves(u, *(evaluate(str(law).replace("·", "*").replace("^", "**"), u) for law in pooled.laws.values()))
    factor = evaluator(parse(lag), sympy.Symbol("t"))(well.t) if lag else None
    solved = solve_well(well, laws, Frames.from_grid(well).for_solver().u[..., 0], durations(well.t, factor))
    return rms(well.count(solved) / well.count(well.u) - 1)


def main():
    for name, options in OPTIONS.items():
        folder = Path(sys.argv[1], name)
        result = cellpde.fit(folder, tracking={"enabled": False}, **options)
        print(*(f"{own.name}: D identified {own.D.identified}" for own in result.pooled), sep="\n")
        print(*(f"{own.condition} against {own.control}. {own.statement}" for own in result.differences), sep="\n")
        for well in read_wells(folder, Data(**options)):
            own, (pooled,) = result[well.name], (own for own in result.pooled if own.condition == well.condition)
            misses = own.counts.symbolic / own.counts.data - 1
            line = f"  {well.name}: starts {misses[0]:+.1%}, misses by {rms(misses):.1%}"
            if not (pooled.D.bound or pooled.G.bound):
                printed, plain = (miss_as_printed(pooled, well, lag) for lag in (own.lag, ""))
                line += f"; pooled {printed:.1%}, and {plain:.1%} without its lag"
            print(line)
    together = OPTIONS["pc3"] | {"name_pattern": "PC3_{replicate}_{time}h.csv"}
    [pooled] = cellpde.fit(Path(sys.argv[1], "pc3"), tracking={"enabled": False}, **together).pooled
    print(f"pc3 as one condition: D identified {pooled.D.identified}. {pooled.D.reason}\n  D = {pooled.D}")


if __name__ == "__main__":
    main()
