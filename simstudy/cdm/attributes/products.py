"""Sums over trajectories as matrix products. Shapes are as in `base`."""

from collections.abc import Sequence

import numpy as np

from simstudy.cdm.attributes.base import Backward
from simstudy.cdm.sample import added


def outer(factors: Sequence[np.ndarray]) -> np.ndarray:
    """Column-wise Kronecker product: several (..., C, n) -> (..., C·C·…, n)."""
    result = factors[-1]
    for factor in factors[-2::-1]:
        result = factor[..., None, :] * result[..., None, :, :]
        result = result.reshape(*result.shape[:-3], -1, result.shape[-1])
    return result


def margins(joint: np.ndarray, size: int, count: int) -> list[np.ndarray]:
    """The `count` margins (..., size, n) of an array laid out like `outer`'s result."""
    found = []
    for _ in range(count - 1):
        joint = joint.reshape(*joint.shape[:-2], size, -1, joint.shape[-1])
        found.append(np.add.reduce(joint, axis=-2))
        joint = np.add.reduce(joint, axis=-3)
    return [*found, joint]


class JointTable:
    """Marginalises over a table (S, B, G, C^T) of every trajectory's probability.

    With the earlier occasions as rows and the later ones as columns, the likelihood, the
    posteriors and the derivative by the table take three matrix products.
    """

    def __init__(self, table: np.ndarray, dtype: type) -> None:
        self._cast = table.astype(dtype, copy=False)
        self._derivative: np.ndarray | None = None

    @property
    def derivative(self) -> np.ndarray:
        """Of the log-likelihood by the table, over all the rows that went backward."""
        derivative = np.asarray(self._derivative)
        return derivative.reshape(*derivative.shape[:3], -1)

    def marginalise(self, likelihood: np.ndarray) -> tuple[np.ndarray, Backward]:
        if len(likelihood) == 1:
            return self._one_occasion(likelihood[0])
        split, size = len(likelihood) // 2, likelihood.shape[-2]
        early, late = outer(list(likelihood[:split])), outer(list(likelihood[split:]))
        matrix = self._cast.reshape(*self._cast.shape[:-1], early.shape[-2], -1)
        joint_early = matrix @ late
        joint_early *= early

        def backward(scale: np.ndarray) -> None:
            scaled = early * scale[..., None, :]
            self._derivative = added(self._derivative, scaled @ late.mT)
            joint_late = matrix.mT @ scaled
            joint_late *= late
            posteriors = margins(joint_early * scale[..., None, :], size, split)
            posteriors += margins(joint_late, size, len(likelihood) - split)
            for occasion, posterior in enumerate(posteriors):
                likelihood[occasion] = posterior

        return np.add.reduce(joint_early, axis=-2), backward

    def _one_occasion(self, likelihood: np.ndarray) -> tuple[np.ndarray, Backward]:
        def backward(scale: np.ndarray) -> None:
            self._derivative = added(self._derivative, likelihood @ scale[..., None])
            np.multiply(likelihood, scale[..., None, :], out=likelihood)
            np.multiply(likelihood, self._cast[..., None], out=likelihood)

        return (self._cast[..., None, :] @ likelihood)[..., 0, :], backward


class KroneckerTable:
    """Marginalises over attributes with independent trajectories: (S, K, G, 2^T) tables.

    Padding in `sets` borrows the last attribute's table. No item depends on it there, and a table
    sums to 1, so it changes neither the likelihood nor its gradient.
    """

    def __init__(
        self, tables: np.ndarray, sets: np.ndarray, order: np.ndarray, dtype: type
    ) -> None:
        self.tables, self.sets, self.order = tables, sets, order
        factors = [tables[:, attributes, :, :, None].astype(dtype) for attributes in sets.T]
        self._product = outer(factors)[..., 0]
        self._joint = JointTable(self._product.take(order[0], axis=-1), dtype)
        self.marginalise = self._joint.marginalise

    @staticmethod
    def orders(n_attributes: int, n_occasions: int) -> np.ndarray:
        """The permutation from attribute-major to occasion-major trajectories, and its inverse."""
        axes = np.arange(n_attributes * n_occasions).reshape(n_attributes, n_occasions).T.ravel()
        order = np.arange(2 ** len(axes)).reshape([2] * len(axes)).transpose(axes).ravel()
        return np.array([order, np.argsort(order)])

    @property
    def derivative(self) -> np.ndarray:
        counts = self._joint.derivative.take(self.order[1], axis=-1) * self._product
        found = margins(counts[..., None], self.tables.shape[-1], self.sets.shape[1])
        real = self.sets.T >= 0
        derivative = np.empty_like(self.tables)
        derivative[:, self.sets.T[real]] = np.stack(found, axis=1)[:, real][..., 0]
        return derivative / self.tables


class NodeProduct:
    """Marginalises over occasions that are independent given a quadrature node.

    `conditional` is (T, S, B, G, C, Q). The cost is linear in T.
    """

    def __init__(self, conditional: np.ndarray, weights: np.ndarray, dtype: type) -> None:
        self._conditional = conditional.astype(dtype, copy=False)
        self._weights = weights.astype(dtype, copy=False)
        self._derivative: np.ndarray | None = None

    @property
    def counts(self) -> np.ndarray:
        """Expected persons in each class and node, shaped like `conditional`."""
        return np.asarray(self._derivative) * self._conditional * self._weights

    def marginalise(self, likelihood: np.ndarray) -> tuple[np.ndarray, Backward]:
        by_occasion = self._conditional.mT @ likelihood
        joint = np.multiply.reduce(by_occasion, axis=0)

        def backward(scale: np.ndarray) -> None:
            others = np.divide(joint, by_occasion, out=by_occasion)
            np.multiply(likelihood, scale[..., None, :], out=likelihood)
            self._derivative = added(self._derivative, likelihood @ others.mT)
            np.multiply(likelihood, (self._conditional * self._weights) @ others, out=likelihood)

        return self._weights @ joint, backward
