"""Standard errors and local identification, from the information of all parameters together.

Directions in which the estimate lies on a boundary are held fixed. What rests on them, or on a
direction that the data do not identify, has no standard error.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from simstudy.cdm.model import Model
from simstudy.cdm.sample import Sample

Kind = Literal["observed", "outer_product"]
MAX_PARAMETERS = 2500
STEP = 1e-5  # for differences, in complete-data standard errors of one person
# Thresholds on the share of the complete-data information that the responses keep.
UNIDENTIFIED = 1e-7
WEAK = 1e-3


class Identification(NamedTuple):
    rank: int
    n_directions: int  # free directions off the boundary; the rank if all is identified
    unidentified: np.ndarray  # flags for the quantities asked about
    weak: np.ndarray


def row_scores(
    model: Model, x: np.ndarray, sample: Sample, steps: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yields (pooled rows, their weights, their log-likelihood's gradients), block by block.

    Item scores are exact. The rest are central differences of sizes `steps`, for which attribute
    parameters need no new likelihoods.
    """
    x_items = model.split(x[None])[0]
    items = model.items.likelihood(x_items, model.cells, sample, np.float64)
    exact = model.items.size * model.items.plain
    shifts = np.eye(model.size)[exact:] * steps
    points = np.stack([x + shifts, x - shifts], axis=1).reshape(-1, model.size)
    own = 2 * (model.items.size - exact)
    moved = [
        model.items.likelihood(model.split(point[None])[0], model.cells, sample, np.float64)
        for point in points[:own]
    ]
    for panel in sample.panels:
        n_groups, nodes = len(panel.sizes), items.node_weights
        prior = model.prior(x[None], panel.covariates)
        rows_cost = panel.blocks[0].weights.size * model.items.n_nodes
        beyond = model.attributes.costs[0] + model.n_sets * (
            1 + (model.n_occasions > 1) * model.row_cost
        )
        batch = max(1, 1_000_000 // (n_groups * model.attributes.costs[1] + rows_cost * beyond))
        starts = range(own, len(points), batch)
        for rows in panel.blocks:
            found = []
            for other in moved:
                flat, scales = model.likelihood(other, panel, rows)
                found.append(
                    model.marginal(prior, model.by_occasion(flat, n_groups), scales, nodes)[0]
                )
            flat, scales = model.likelihood(items, panel, rows)
            view = model.by_occasion(flat, n_groups)
            for start in starts:
                other_prior = model.prior(points[start : start + batch], panel.covariates)
                found.append(model.marginal(other_prior, view, scales, nodes)[0])
            values = np.concatenate([np.zeros((0, rows.weights.size)), *found])
            scores = ((values[::2] - values[1::2]) / (2 * steps[exact:, None])).T
            if exact:
                model.marginal(prior, view, scales, nodes)[1](np.ones(rows.weights.shape))
                by_occasion = items.scores(flat).reshape(model.n_occasions, -1, exact)
                scores = np.hstack([by_occasion.sum(axis=0), scores])
            yield rows.index.ravel(), rows.weights.ravel(), scores


class Inference:
    """Each matrix is computed when first needed, in a basis of the free directions."""

    def __init__(
        self, model: Model, x: np.ndarray, sample: Sample, prior_weight: float = 0.0
    ) -> None:
        self.model, self.x, self.sample, self.prior_weight = model, x, sample, prior_weight
        self.n_persons = len(sample.row_of)

    @property
    def unavailable(self) -> str | None:
        """Why there are no standard errors and no rank check, if there are none."""
        if self.model.size <= MAX_PARAMETERS:
            return None
        return (
            f"the information matrix is limited to {MAX_PARAMETERS:,} parameters and this model has "
            f"{self.model.size:,}; a higher-order or growth model has far fewer"
        )

    @cached_property
    def _complete(self) -> np.ndarray:
        """The complete-data information, as one matrix."""
        found = self.model.evaluate(self.x[None], self.sample, self.prior_weight, informed=True)
        matrix, start = np.zeros((self.model.size, self.model.size)), 0
        for piece in found.information:
            for block in piece[0] if piece.ndim == 4 else [np.diag(piece[0])]:
                matrix[start : start + len(block), start : start + len(block)] = block
                start += len(block)
        return matrix + np.diag(1e-6 * matrix.diagonal() + 1e-6)

    @cached_property
    def steps(self) -> np.ndarray:
        return STEP * np.sqrt(self.n_persons / np.maximum(self._complete.diagonal(), 1))

    @cached_property
    def basis(self) -> np.ndarray:
        """(parameters, free directions), orthonormal in the complete-data information."""
        x_items, x_attributes = self.model.split(self.x)
        held = [
            np.pad(self.model.items.held(x_items), ((0, 0), (0, len(x_attributes)))),
            np.pad(self.model.attributes.held(x_attributes), ((0, 0), (len(x_items), 0))),
        ]
        whitening = np.linalg.inv(np.linalg.cholesky(self._complete)).T
        rows = np.vstack(held) @ whitening
        if not len(rows):
            return whitening
        _, sizes, directions = np.linalg.svd(rows / np.linalg.norm(rows, axis=1, keepdims=True))
        return whitening @ directions[(sizes > 1e-8).sum() :].T

    @cached_property
    def outer_product(self) -> np.ndarray:
        """Σ score·scoreᵀ over persons, (parameters, parameters)."""
        matrix = np.zeros((self.model.size, self.model.size))
        for _, weights, scores in row_scores(self.model, self.x, self.sample, self.steps):
            scores *= np.sqrt(weights)[:, None]
            matrix += scores.T @ scores
        return matrix

    @cached_property
    def observed(self) -> np.ndarray:
        """Minus the objective's Hessian in the basis, by differences of the exact gradient."""
        lengths = 0.02 / (np.abs(self.basis) / self.steps[:, None]).max(axis=0)
        points = np.vstack([self.x, self.x + (self.basis * lengths).T])
        gradients = self.model.evaluate(points, self.sample, self.prior_weight).gradient
        matrix = (gradients[0] - gradients[1:]) @ self.basis / lengths[:, None]
        return (matrix + matrix.T) / 2

    @cached_property
    def _score_spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        shares, directions = np.linalg.eigh(self.basis.T @ self.outer_product @ self.basis)
        return shares, self.basis @ directions

    @cached_property
    def _observed_spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        shares, directions = np.linalg.eigh(self.observed)
        return shares, self.basis @ directions

    def _spectrum(self, kind: Kind) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Shares of information, their directions, and which of them count as none."""
        shares, directions = self._score_spectrum
        n_null = int((shares < UNIDENTIFIED).sum())
        if kind == "observed":
            # Off the exact maximum a flat ridge has some curvature, so the scores count the nulls.
            shares, directions = self._observed_spectrum
        return shares, directions, (np.arange(len(shares)) < n_null) | (shares < UNIDENTIFIED)

    def jacobian(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """(quantities, parameters), for a function from a batch of x to (batch, quantities)."""
        shifts = np.diag(self.steps)
        values = function(np.vstack([self.x + shifts, self.x - shifts]))
        return (values[: len(shifts)] - values[len(shifts) :]).T / (2 * self.steps)

    def covariance(self, kind: Kind = "observed") -> np.ndarray:
        """Of the parameter vector, leaving out the directions without information."""
        shares, directions, null = self._spectrum(kind)
        return (directions[:, ~null] / shares[~null]) @ directions[:, ~null].T

    def standard_errors(self, jacobian: np.ndarray, kind: Kind = "observed") -> np.ndarray:
        """By the delta method; NaN for what is not identified."""
        shares, directions, null = self._spectrum(kind)
        squares = (jacobian @ directions) ** 2
        errors = np.sqrt(squares[:, ~null] @ (1 / shares[~null]))
        return np.where(_involved(squares, null, 1e-3), np.nan, errors)

    def identification(self, jacobian: np.ndarray) -> Identification:
        shares, directions, null = self._spectrum("outer_product")
        squares = (jacobian @ directions) ** 2
        unidentified = _involved(squares, null, 1e-3)
        weak = _involved(squares, ~null & (shares < WEAK), 0.02) & ~unidentified
        return Identification(int((~null).sum()), len(null), unidentified, weak)


def _involved(squares: np.ndarray, directions: np.ndarray, share: float) -> np.ndarray:
    """Which quantities have more than `share` of their gradient in the flagged directions."""
    return squares[:, directions].sum(axis=1) > share * squares.sum(axis=1)
