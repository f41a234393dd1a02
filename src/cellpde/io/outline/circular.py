"""A round wall, whole or in arcs."""

import numpy as np

from cellpde.io.outline.edges import LAYER, RIM, Edge, Sightings
from cellpde.io.outline.record import Circle, Outline

SECTORS = 128  # the outermost cell of each is a point of the boundary; an arc across a corner has about six
TRIALS = 600  # triples of those points; if a quarter are on the wall, one triple is too in all but 1 well in 10⁴
NEAR = 0.005  # mm; a boundary point this near a circle lies on it
REFITS = 2  # the second takes in the points that the first brings near


def round_edge(seen: Sightings, box: Outline) -> tuple[Circle, Edge] | None:
    """The circle that best bounds the cells within the rectangle, and their edge along it."""
    xy = seen.xy[seen.judged]
    trial = _consensus(_boundary(xy[box.inside(xy)]), box)
    if trial is None:
        return None
    depth, offset = trial.depth(seen.xy), seen.xy - trial.centre
    # Only where the circle runs through the rectangle, with room beyond it, can it be told from a side.
    outside = trial.centre + offset * ((trial.radius + RIM * LAYER) / np.maximum(trial.radius - depth, NEAR))[:, None]
    edge = Edge.find(seen, depth, np.arctan2(offset[:, 1], offset[:, 0]), box.inside(outside) & box.inside(seen.xy))
    if edge is None or abs(edge.depth) > 2 * NEAR:
        return None
    return Circle(centre=trial.centre, radius=trial.radius - depth[depth > edge.depth - NEAR].min()), edge


def _boundary(xy: np.ndarray) -> np.ndarray:
    """The outermost cell in each sector about the cells' mean."""
    offset = xy - xy.mean(0)
    sector = ((np.arctan2(offset[:, 1], offset[:, 0]) / (2 * np.pi) + 0.5) * SECTORS).astype(int) % SECTORS
    distance, furthest = np.hypot(*offset.T), np.zeros(SECTORS)
    np.maximum.at(furthest, sector, distance)
    return np.unique(xy[distance == furthest[sector]], axis=0)


def _consensus(boundary: np.ndarray, box: Outline) -> Circle | None:
    """Of the circles through three boundary points, that with the most points on it less those outside (RANSAC)."""
    free = boundary[np.minimum(boundary - box.low, box.high - boundary).min(1) > 2 * NEAR]
    if len(free) < 3:
        return None
    a, b, c = (free @ [1, 1j])[np.random.default_rng(0).integers(len(free), size=(3, TRIALS))]
    b, c = b - a, c - a
    area = (b.conj() * c).imag
    usable = np.abs(area) > NEAR**2
    if not usable.any():
        return None
    arm = (1j * (np.abs(c) ** 2 * b - np.abs(b) ** 2 * c))[usable] / (2 * area[usable])
    centres, radii = (a[usable] + arm)[:, None], np.abs(arm)[:, None]
    on = (np.abs(np.abs(free @ [1, 1j] - centres) - radii) < NEAR).sum(1)
    best = np.argmax(on - (np.abs(boundary @ [1, 1j] - centres) - radii > NEAR).sum(1))
    circle = Circle(centre=(centres[best, 0].real, centres[best, 0].imag), radius=radii[best, 0])
    for _ in range(REFITS):
        if len(points := free[np.abs(circle.depth(free)) < NEAR]) >= 3:
            circle = _least_squares(points)
    return circle


def _least_squares(points: np.ndarray) -> Circle:
    """|p - c|² = R² is linear in c and in R² - |c|²."""
    mean = points.mean(0)
    p = points - mean
    solution = np.linalg.lstsq(np.column_stack([2 * p, np.ones(len(p))]), (p**2).sum(1))[0]
    return Circle(centre=mean + solution[:2], radius=np.sqrt(solution[2] + (solution[:2] ** 2).sum()))
