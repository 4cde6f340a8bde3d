"""Tables of probabilities held as roots: π = u² / Σu² along the last axis.

The complete-data information is then constant, and an empty class is an ordinary maximum.
"""

import numpy as np

EMPTY = 1e-3  # a class with less than this part of an equal share is on the boundary
MANY_CLASSES = 1024  # from here on most are empty, and an equal share says nothing


class Simplex:
    def __init__(self, roots: np.ndarray) -> None:
        self._scaled = roots / np.vecdot(roots, roots)[..., None]
        self.shares = self._scaled * roots

    def gradient(self, derivative: np.ndarray) -> np.ndarray:
        """By the roots, from the derivative by the shares."""
        self._total = np.vecdot(self.shares, derivative)[..., None]
        return (derivative - self._total) * self._scaled * 2.0

    def hessian(self, derivative: np.ndarray) -> np.ndarray:
        """(..., C, C) by the roots, for a function with this constant derivative by the shares."""
        across = self._scaled[..., :, None] * self.gradient(derivative)[..., None, :]
        inverse_norm = np.vecdot(self._scaled, self._scaled)[..., None]
        diagonal = (derivative - self._total) * inverse_norm
        return 2 * (diagonal[..., None] * np.eye(diagonal.shape[-1]) - across - across.mT)

    def information(self) -> np.ndarray:
        """For the persons that the last `gradient` counted in each table."""
        inverse_norm = np.vecdot(self._scaled, self._scaled)[..., None]
        return ((4 * self._total + 0.1) * inverse_norm).repeat(self.shares.shape[-1], axis=-1)


def shares(roots: np.ndarray) -> np.ndarray:
    return Simplex(roots).shares


def roots_of(probabilities: np.ndarray) -> np.ndarray:
    return np.sqrt(probabilities * probabilities.shape[-1])


def random_roots(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> np.ndarray:
    """Equal shares first, then random ones."""
    roots = np.ones((count, *shape))
    roots[1:] = np.sqrt(rng.gamma(2, 0.5, (count - 1, *shape)))
    return roots


def log_prior(roots: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Σ weights·ln π for each table, with its gradient and information."""
    tables = Simplex(roots)
    gradient = tables.gradient(weights / (tables.shares + 1e-300))
    return np.vecdot(np.log(tables.shares + 1e-300), weights), gradient, tables.information()


def empty(roots: np.ndarray, n_classes: int | None = None) -> np.ndarray:
    """`n_classes` is that of the whole table, if `roots` are part of one."""
    return shares(roots) * min(n_classes or roots.shape[-1], MANY_CLASSES) < EMPTY


def at_boundary(roots: np.ndarray) -> np.ndarray:
    """Empty classes, and a class that holds everyone."""
    flags = empty(roots)
    return flags | ((~flags).sum(axis=-1, keepdims=True) == 1)


def held(roots: np.ndarray, n_classes: int | None = None) -> np.ndarray:
    """For (tables, C) roots: each table's scale, which means nothing, and each empty class."""
    place = np.arange(roots.size)
    scales = (place // roots.shape[1] == np.arange(len(roots))[:, None]) * roots.ravel()
    return np.vstack([scales, place[empty(roots, n_classes).ravel(), None] == place])
