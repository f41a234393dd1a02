"""The compared designs, in words and as files."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from cellpde.design.expectation import MOST_WELLS
from cellpde.design.limits import AS_DONE
from cellpde.output import staged
from cellpde.report.tables import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TABLE = "designs.csv"


@dataclass(frozen=True, eq=False)
class Designs:
    table: pd.DataFrame  # a row a design: the experiment that was done, and then the others by cost
    target: tuple[float, float]  # errors of D and G
    effect: float
    notes: list[str]

    @property
    def current(self) -> pd.Series:
        return self.table.iloc[0]

    @property
    def cheapest(self) -> pd.Series | None:
        """Of those that reach the target."""
        reaching = self.table[self.table["meets_target"]].sort_values(["cost", "D_error"])
        return reaching.iloc[0] if len(reaching) else None

    @property
    def chosen(self) -> dict[str, pd.Series]:
        """The designs that the summary and the picture name."""
        others, named = self.table[1:], {"Done": self.current}
        if (cheapest := self.cheapest) is not None:
            named["Cheapest that reaches the target"] = cheapest
        if len(affordable := others[others["cost"] <= self.current["cost"]]):
            named["Best for D at no more cost"] = affordable.loc[affordable["D_error"].idxmin()]
        if len(others):
            named |= {f"Best for {law}": others.loc[others[f"{law}_error"].idxmin()] for law in "DG"}
        return named

    def figure(self) -> "Figure":
        from cellpde.design.picture import picture

        return picture(self.table, self.chosen, self.target)

    def save(self, path: str | Path, overwrite: bool = False) -> None:
        with staged(Path(path), TABLE, overwrite) as staging:
            self.write(staging.new)

    def write(self, folder: Path) -> None:
        from cellpde.report.canvas import svg

        write_csv(self.table, folder / TABLE)
        (folder / "designs.svg").write_text(svg(self.figure()), "utf-8")
        (folder / "designs.txt").write_text(f"{self}\n", "utf-8")

    def __str__(self) -> str:
        lines = [f"Target: errors of {self.target[0]:.1%} in D and {self.target[1]:.1%} in G."]
        lines[0] += " No design within the limits reaches it." * (self.cheapest is None)
        for name, row in self.chosen.items():
            D, G = (f"over {MOST_WELLS}" if pd.isna(n) else n for n in row[["wells_for_D", "wells_for_G"]])
            lines += [
                f"\n{name}: {_described(row)}",
                f"  expected error {row['D_error']:.1%} in D and {row['G_error']:.1%} in G; cost {row['cost']:.3g}",
                f"  wells a condition to detect a change of {self.effect:.0%}: {D} for D, {G} for G",
            ]
        return "\n".join([*lines, "", *self.notes])

    __repr__ = __str__


def _described(row: pd.Series) -> str:
    seeding = "seeded as before" if row["seeding"] == AS_DONE else row["seeding"]
    interval = f"{hours:.3g} h" if (hours := row["interval_hours"]) >= 1 else f"{60 * hours:.3g} min"
    return (
        f"{row['wells']} well{'s' * int(row['wells'] > 1)}, {seeding}, at up to {row['density']:.0f} cells/mm²; "
        f"{row['observed']} every {interval} for {row['hours']:.4g} h"
    )
