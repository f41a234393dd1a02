"""The laws that simulated cells obey, and the patterns in which they are seeded."""

from collections.abc import Callable

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import gaussian_filter

from cellpde.simulation.figures import Figures

Law = Callable[[np.ndarray], np.ndarray]

CAPACITY = 1800.0  # cells/mm²; the laws below are written in U = u / CAPACITY
DENSITIES = np.linspace(0, 2 * CAPACITY, 721)  # at which laws are tabulated
PATCH = 6  # pixels of the seeding, of about 20 µm, over which patches are smooth

DIFFUSION: dict[str, Law] = {
    "constant": lambda U: 0.012 + 0 * U,
    "porous": lambda U: 0.001 + 0.03 * U,
    "exponential": lambda U: 0.002 * np.exp(2.5 * U),
    "falling": lambda U: 0.004 + 0.016 * np.exp(-2.5 * U),
    "saturating": lambda U: 0.003 + 0.02 * U / (U + 0.3),
}
GROWTH: dict[str, Law] = {
    "logistic": lambda U: 1.4 * (1 - U),
    "gompertz": lambda U: -0.7 * np.log((U + 0.05) / 1.05),
    "allee": lambda U: 3.2 * (1 - U) * (U + 0.1),
    "dying": lambda U: -0.3 - 0.3 * U,
    "richards": lambda U: 1.1 * (1 - U**2),
}


def capacity(figures: Figures) -> float:
    """The scale of the densities: the named laws' capacity, or half the reach of a table."""
    return figures.table[0][-1] / 2 if figures.table else CAPACITY


def densities(figures: Figures) -> np.ndarray:
    return DENSITIES * (capacity(figures) / CAPACITY)


def named_laws(figures: Figures, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """D and G of cells that neither push nor exclude each other: the named laws, or the table's."""
    crowded = u / figures.room
    if figures.table:
        diffusion, growth = (np.interp(at, figures.table[0], law) for at, law in zip((u, crowded), figures.table[1:]))
    else:
        diffusion, growth = DIFFUSION[figures.diffusion](u / CAPACITY), GROWTH[figures.growth](crowded / CAPACITY)
    return figures.motility * diffusion, figures.proliferation * growth


def walk_coefficient(figures: Figures) -> np.ndarray:
    """A cell's own w(u) = (1/u)∫D at its `densities`, so that Δ(wu) = ∇·(D∇u)."""
    diffusion, _ = named_laws(figures, u := densities(figures))
    return np.concatenate([diffusion[:1], cumulative_trapezoid(diffusion, u) / u[1:]])


def seeded_density(
    figures: Figures, extent: np.ndarray, shape: tuple[int, int], rng: np.random.Generator
) -> np.ndarray:
    """The density at the start, on `shape` pixels over an `extent` that has the field at its centre."""
    axes = (((np.arange(n) + 0.5) / n - 0.5) * fields for n, fields in zip(shape, extent / figures.size))
    x, y = np.meshgrid(*axes, indexing="ij")
    width, height = figures.size
    waves = gaussian_filter(rng.normal(size=shape), PATCH)
    patterns: dict[str, Callable[[], np.ndarray]] = {
        "scratch": lambda: 0.2 * (1 + np.tanh((np.abs(x) - 0.17) / 0.02)),
        "disc": lambda: 0.35 * (1 + np.tanh((0.3 - np.hypot(x * width / height, y)) / 0.03)),
        "patches": lambda: 0.03 + 0.25 * (1 + np.tanh(1.5 * (waves - waves.mean()) / waves.std() - 0.7)),
        "even": lambda: np.full(shape, 0.2),
    }
    pattern = patterns[figures.seeding]()
    if figures.density:
        return figures.density * pattern / pattern.max()
    return capacity(figures) * pattern * (2 if figures.growth == "dying" else 1)


def draw_cells(density: np.ndarray, extent: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A Poisson sample of the density."""
    spacing = extent / density.shape
    counts = rng.poisson(np.maximum(density, 0) * spacing.prod())
    corners = np.repeat(np.indices(density.shape).reshape(2, -1).T, counts.ravel(), axis=0)
    return (corners + rng.random(corners.shape)) * spacing
