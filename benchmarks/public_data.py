"""The default method on public data: PC9 positions, Jin's scratch assays, Liu's tissue and a tracked MDCK film.

python benchmarks/public_data.py FOLDER [--paper results/paper]

FOLDER holds pc9/, jin2016/, liu2024/ and mdck/; docs/accuracy.md says where they come from.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import cellpde
from cellpde.analysis.record import rms
from cellpde.config import Data
from cellpde.io.read import read_wells
from cellpde.physics.domain import Domain
from cellpde.physics.laws import Curves
from cellpde.physics.solver import durations, solve
from cellpde.report.text import MICRONS
from cellpde.symbolic.expressions import evaluate

PC9_SETTINGS = Path(__file__).parents[1] / "conf/pc9.yaml"
PC9 = {  # the paper's Table III at patience 500, and its Table II in U = u / u_max, written here in u
    "rep1_2_rep2_5": (0.01497, "1.110e-3*exp(6.339*u) + 3.384e-4", "1.503 - u - 1.029*u**1.5"),
    "rep1_2_rep2_3": (0.01305, "2.699e-4*exp(6.126*u) - 1.016e-4", "1.484 - 1.983*u"),
    "rep1_3_rep2_1": (0.01257, "0.1527*u**2*exp(u) + 0.004755", "1.130 - 0.9744*u"),
}
JIN = {"columns": "x=Position,t=Time,density=AvgDens", "length_unit": "um", "time_unit": "h"}
FISHER = {  # published fits: D in µm²/h, r in 1/h, K in cells/mm²
    "jin2016/CellDensity_10.csv": (310, 0.0437, 1700),
    "jin2016/CellDensity_14.csv": (682, 0.0483, 1700),
    "jin2016/CellDensity_20.csv": (979, 0.0649, 1700),
    "liu2024/disc.npz": (1157, 0.29, 2550),
}


def against_the_paper(result):
    for name, (loss, D, G) in PC9.items():
        well = result[name]
        published = evaluate(G, well.u / well.u_max)
        yield {
            "replicate": name,
            "u_max": round(well.u_max),
            "loss": well.validation_loss.mean(),
            "/ Table III": well.validation_loss.mean() / loss,
            "G off Table II": rms(evaluate(well.G.expression, well.u) - published) / rms(published),
            "D(1000)": np.interp(1000, well.u, well.D.mean),
            "form": evaluate(well.D.expression, 1000),
            "Table II": evaluate(D, 1000 / well.u_max),
            "N_SR off": well.check.count_error,
            "epochs": np.mean(well.networks.epochs),
        }


def against_fisher(path, fisher):
    """The RMS misfit of the closed forms, solved from the first frame, over that of the published fit."""
    options = JIN if path.suffix == ".csv" else {"length_unit": "mm", "time_unit": "day"}
    [well], learned = read_wells(path, Data(**options)), cellpde.fit(path, tracking={"enabled": False}, **options)[0]
    seen = well.u[1:] if path.suffix == ".csv" else well.u  # the published fits leave out the first position
    u, (D, r, K) = np.linspace(0, well.u_max, 200), fisher
    closed = [evaluate(law.expression, u) for law in learned.laws.values()]

    def misfit(laws, rate_factor=None):
        return rms(
            solve(
                Curves(u, *laws),
                seen[..., 0],
                Domain(seen.shape[:2], well.spacing * seen.shape[:2]),
                durations(well.t, rate_factor),
            )
            - seen
        )

    published = misfit([D / MICRONS + 0 * u, 24 * r * (1 - u / K)])
    row = {
        "data": path.stem,
        "Fisher's RMS": published,
        "ours / Fisher's": misfit(closed, learned.rate_factor) / published,
    }
    return row | {
        "lag": learned.rate_factor[0],
        "D": str(learned.D),
        "G": str(learned.G),
        "problems": learned.warnings,
    }


def thinned_film(folder):
    """The same tracked film from every frame and from fewer, at the density where its cells lived."""
    cells = pd.read_csv(folder / "mdck/tracks.csv", sep=None, engine="python").rename(columns={"t": "frame"})
    options = {"pixel_size": 0.333, "frame_interval": 4, "time_unit": "min", "tracking": {"enabled": False}}
    for step in (1, 5, 15, 45):
        well = cellpde.fit(cells[cells["frame"] % step == 0], **options)[0]
        row = {"every": step, "identified": well.D.identified, "problems": well.warnings}
        for name, law in well.laws.items():
            row |= {f"{name} {part}": np.interp(500, well.u, getattr(law, part)) for part in ("mean", "lower", "upper")}
        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--paper", type=Path, help="instead, compare this result of `make paper` with the paper")
    arguments = parser.parse_args()
    if arguments.paper:
        tables = [against_the_paper(cellpde.load(arguments.paper))]
    else:
        pc9 = cellpde.fit(arguments.folder / "pc9", config=PC9_SETTINGS, tracking={"enabled": False})
        print(pc9)
        tables = [
            against_the_paper(pc9),
            [against_fisher(arguments.folder / name, fit) for name, fit in FISHER.items()],
            thinned_film(arguments.folder),
        ]
    for rows in tables:
        print(pd.DataFrame(rows).to_string(index=False, float_format="%.4g"), end="\n\n")


if __name__ == "__main__":
    main()
