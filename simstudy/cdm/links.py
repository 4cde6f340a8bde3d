"""Links between a linear predictor and a probability."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

FLOOR = 1e-6  # the likelihood keeps item probabilities this far from 0 and 1
EDGE = 1e-4  # a probability this close to 0 or 1 is on the boundary, and is cut there for logs
LARGEST_LOGIT = 25.0

Response = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # probability and its derivative


class Link(NamedTuple):
    scale: Callable[[np.ndarray], np.ndarray]  # probability -> predictor
    response: Response
    low: float  # the predictor's range
    high: float
    effects: str  # the block of reported effects on this scale


def logit(probability: np.ndarray) -> np.ndarray:
    inside = np.clip(probability, EDGE, 1 - EDGE)
    return np.log(inside / (1 - inside))


def logistic(predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    probability = 1 / (
        1 + np.exp(-np.minimum(np.maximum(predictor, -LARGEST_LOGIT), LARGEST_LOGIT))
    )
    return probability, probability * (1 - probability)


IDENTITY = Link(lambda p: p, lambda x: (x, np.ones_like(x)), 0.0, 1.0, "delta")
LOGIT = Link(logit, logistic, np.log(FLOOR), -np.log(FLOOR), "logit_delta")
LOG = Link(
    lambda p: np.log(np.maximum(p, EDGE)),
    lambda x: (np.exp(x),) * 2,
    np.log(FLOOR),
    0.0,
    "log_delta",
)


@cache
def noisy_logistic(sd: float) -> Response:
    """x -> E logistic(x + sd·ε) for ε ~ N(0, 1), by cubic Hermite interpolation (error < 1e-9)."""
    if sd == 0:
        return logistic
    per_unit, reach = 32, int(LARGEST_LOGIT)
    noise = np.linspace(-8, 8, 1 + 2 * int(16 * max(1.0, sd)))
    weights = np.exp(-(noise**2) / 2)
    grid = np.arange(-reach * per_unit, reach * per_unit + 2) / per_unit
    value, slope = np.array(logistic(grid[:, None] + sd * noise)) @ (weights / weights.sum())
    rise, start, end = np.diff(value), slope[:-1] / per_unit, slope[1:] / per_unit
    table = np.array([value[:-1], start, 3 * rise - 2 * start - end, start + end - 2 * rise])

    def response(predictor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        position = (np.fmin(np.fmax(predictor, -reach), reach) + reach) * per_unit
        cell = position.astype(np.intp)
        position -= cell
        constant, linear, square, cube = table.take(cell, axis=1)
        cube *= position
        square += cube
        linear += square * position
        constant += linear * position
        linear += (square + cube) * position
        return constant, linear * per_unit

    return response
