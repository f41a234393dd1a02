"""One step of cells that walk freely with the long-time coefficient w, each exact for a fixed w."""

import numpy as np

from cellpde.simulation.cells import Cells
from cellpde.simulation.figures import Figures


def step(cells: Cells, w: np.ndarray, force: np.ndarray, dt: float, figures: Figures, rng: np.random.Generator) -> None:
    """A force F moves a cell by F·dt in the end: at once, or through its velocity if it is persistent."""
    if tau := figures.persistence_hours / 24:
        cells.velocity = cells.velocity + force * dt / tau
        (_run_and_tumble if figures.tumbling else _ornstein_uhlenbeck)(cells, w, dt, tau, rng)
    else:
        cells.xy = cells.xy + rng.normal(size=cells.xy.shape) * np.sqrt(2 * dt * w)[:, None] + force * dt


def steady_velocities(w: np.ndarray, figures: Figures, rng: np.random.Generator) -> np.ndarray:
    """Velocities whose components have the variance w/τ."""
    tau = figures.persistence_hours / 24
    return _runs(w, tau, rng) if figures.tumbling else rng.normal(size=(len(w), 2)) * np.sqrt(w / tau)[:, None]


def _ornstein_uhlenbeck(cells: Cells, w: np.ndarray, dt: float, tau: float, rng: np.random.Generator) -> None:
    """τ dv = -v dt + √(2w) dW: draw the new velocity, then the displacement given both velocities."""
    memory, bridge = np.exp(-dt / tau), tau * np.tanh(dt / tau / 2)
    kick, wander = rng.normal(size=(2, *cells.xy.shape)) * np.sqrt(w)[:, None]
    velocity = memory * cells.velocity + np.sqrt((1 - memory**2) / tau) * kick
    cells.xy = cells.xy + bridge * (cells.velocity + velocity) + np.sqrt(max(2 * dt - 4 * bridge, 0)) * wander
    cells.velocity = velocity


def _run_and_tumble(cells: Cells, w: np.ndarray, dt: float, tau: float, rng: np.random.Generator) -> None:
    """Straight runs of exponential duration with mean τ, each in a new direction."""
    cells.xy = cells.xy.copy()
    running, left = np.arange(len(cells)), np.full(len(cells), dt)
    while len(running):
        run = rng.exponential(tau, len(running))
        cells.xy[running] += cells.velocity[running] * np.minimum(run, left)[:, None]
        running, left = running[run < left], (left - run)[run < left]
        cells.velocity[running] = _runs(w[running], tau, rng)


def _runs(w: np.ndarray, tau: float, rng: np.random.Generator) -> np.ndarray:
    heading = rng.uniform(0, 2 * np.pi, len(w))
    return np.column_stack([np.cos(heading), np.sin(heading)]) * np.sqrt(2 * w / tau)[:, None]
