"""Ways in which living cells can break the equation, as the filter's innovations show them."""

from dataclasses import replace
from itertools import product

import numpy as np
from scipy.special import chdtri

from cellpde.likelihood.blocks import tiles_of
from cellpde.likelihood.filter import Filter
from cellpde.likelihood.kalman import Kalman
from cellpde.likelihood.memory import Shells
from cellpde.likelihood.shifts import steady

FALSE_ALARM = 1e-4  # for each test, so that a plate of a hundred wells seldom has one
EDDIES = 2  # stream functions sin(mπx)·sin(nπy) are tried, for m and n up to this
STEADY_SCORE, FARTHEST = 4.5, 0.04  # a drift is a flow if it is this steady, and crosses this share of the field
SHORT_WAVES, ERRORS = (0.08, 0.4), 2.0  # quantiles of k: shorter than any seeding, and longer than a cell
CLUMPED, SISTERS = 1.1, 0.5  # the short waves' power over what births explain; more, as sisters keep one heading
LONGEST_MEMORY, MOST_VARIED = 0.2, 2.5  # a persistence time as a share of the film, and a variance of log D


def departures(model: Kalman) -> list[str]:
    """Each in words. With any, the equation is not that of these cells."""
    frames, found = model.frames, []
    velocity, errors = steady(model.measured, model.shift_variances, np.diff(frames.t))
    speed = float(np.hypot(*velocity * frames.spacing))
    if np.hypot(*velocity / errors) > STEADY_SCORE and speed * np.ptp(frames.t) > FARTHEST * max(frames.size):
        found.append(
            f"the cells flow at {speed * 1e3 / 24:.2g} µm/h, or the stage drifts and the images need registering"
        )
    if _circulation(model) > chdtri(EDDIES**2, FALSE_ALARM):
        found.append("the cells flow in circles, as convection or collective rotation makes them")
    # Sisters pass for clumps of their population if they switch in step, or if the crowd holds them together.
    system = model.laws.layout.system
    for own in model.filters.values():
        noise, judged = own.noise, not (system.switches or system.pushing)
        if judged and (power := _clumping(own)) > CLUMPED + SISTERS * noise.held(np.diff(frames.t).mean()):
            found.append(f"the cells clump {power:.1f} times as much as their births explain, as with adhesion")
        if noise.persistence > LONGEST_MEMORY * np.ptp(frames.t) or noise.variety > MOST_VARIED:
            found.append("D keeps changing with the scale and the time over which it is measured; film for longer")
    return list(dict.fromkeys(found))


def _circulation(model: Kalman) -> float:
    """The χ² that steady eddies explain of the innovations, by least squares over the tiles.

    An eddy has no divergence, so a misjudged front, which moves along its normal, does not pass for one.
    """
    frames, flow = model.frames, model.flow.sum(0)
    centres = [np.mean(np.unravel_index(tile, frames.shape), 1) + 0.5 for tile in tiles_of(frames.shape)]
    x, y = np.pi * (np.array(centres) / frames.shape).T
    (a, b), modes = 1 / np.array(frames.shape), product(range(1, EDDIES + 1), repeat=2)
    eddies = np.array(
        [[n * b * np.sin(m * x) * np.cos(n * y), -m * a * np.cos(m * x) * np.sin(n * y)] for m, n in modes]
    )
    score = np.einsum("eit,ti->e", eddies, flow[:, 0, 1:])
    information = np.einsum("eit,tij,fjt->ef", eddies, flow[:, 1:, 1:], eddies)
    return float(score @ np.linalg.lstsq(information, score)[0] * model.last.count / (flow[:, 0, 0].sum() + 1e-300))


def _clumping(model: Filter) -> float:
    """The structure factor of the shorter waves over the model's with births alone, less its standard errors."""
    frames, shells = model.frames, Shells(model.frames, model.ripples)
    plain = replace(model.noise, turnover=frames.births, jitter=0.0, crowding=0.0, lasting=1.0, pushing=0.0)
    expected = np.einsum("sii->si", shells.covariance(plain))[shells.index] * frames.poisson
    power = frames.modes.reshape(-1, len(frames.t)) ** 2
    short = np.argsort(frames.k2, axis=None)[slice(*(round(share * frames.k2.size) for share in SHORT_WAVES))]
    inherited = max(np.mean(power[short, 0] / expected[short, 0]) - 1, 0)  # clumps that were there before the film
    expected[:, 1:] += inherited * expected[:, :1] * model.ripples.transition.cumprod(0).T ** 2
    ratio = (power / expected)[short, len(frames.t) // 2 :]
    return float(ratio.mean() * (1 - ERRORS * np.sqrt(2 / len(ratio) / frames.occupancy)))
