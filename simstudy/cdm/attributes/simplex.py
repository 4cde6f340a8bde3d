"""Tables of probabilities held as roots: π = u² / Σu² along the last axis.

The complete-data information is then constant, and an empty class is an ordinary maximum.
"""

import numpy as np

EMPTY = 1e-3  # a class with less than this part of an equal share is on the boundary


def shares(roots: np.ndarray) -> np.ndarray:
    squares = roots * roots
    return squares / np.add.reduce(squares, axis=-1, keepdims=True)


def roots_of(probabilities: np.ndarray) -> np.ndarray:
    return np.sqrt(probabilities * probabilities.shape[-1])


def random_roots(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Equal shares first, then random ones."""
    roots = np.ones((count, *shape))
    roots[1:] = np.sqrt(rng.gamma(2, 0.5, (count - 1, *shape)))
    return roots


def climb(roots: np.ndarray, derivative: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient, from the derivative by π; and the information, (..., 1)."""
    scale = 2 / np.vecdot(roots, roots)[..., None]
    total = 0.5 * scale * np.vecdot(roots * roots, derivative)[..., None]
    return scale * roots * (derivative - total), (2 * total + 0.05) * scale


def log_prior(roots: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Σ weights·ln π for each table, with its gradient and information."""
    probabilities = shares(roots) + 1e-300
    gradient, information = climb(roots, weights / probabilities)
    return np.log(probabilities) @ weights, gradient, np.broadcast_to(information, roots.shape)


def empty(roots: np.ndarray) -> np.ndarray:
    return shares(roots) * roots.shape[-1] < EMPTY


def at_boundary(roots: np.ndarray) -> np.ndarray:
    """Empty classes, and a class that holds everyone."""
    flags = empty(roots)
    return flags | ((~flags).sum(axis=-1, keepdims=True) == 1)


def held(roots: np.ndarray) -> np.ndarray:
    """For (tables, C) roots: each table's scale, which means nothing, and each empty class."""
    place = np.arange(roots.size)
    scales = (place // roots.shape[1] == np.arange(len(roots))[:, None]) * roots.ravel()
    return np.vstack([scales, place[empty(roots).ravel(), None] == place])
