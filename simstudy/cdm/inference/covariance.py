"""Covariances and local identification, from the information of all parameters together.

Directions in which the estimate lies on a boundary are held fixed, as are fixed parameters.
What rests on them, or on a direction that the data do not identify, has no standard error.
A large saturated model leaves its empty classes out altogether, which comes to the same.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from simstudy.cdm.attributes import simplex
from simstudy.cdm.foundations.geometry import Metric, dense
from simstudy.cdm.foundations.sample import Sample
from simstudy.cdm.inference.information import Differences
from simstudy.cdm.inference.louis import Louis
from simstudy.cdm.inference.sandwich import unit_products
from simstudy.cdm.model import Model

Kind = Literal["observed", "outer_product", "sandwich", "item"]
MAX_PARAMETERS = 2500
BATCH_CELLS = 2_000_000  # of the parameter vectors that a function is given at once
STEP = 1e-6  # for differences, in complete-data standard errors of one person
# Thresholds on the share of the complete-data information that the responses keep.
UNIDENTIFIED = 1e-7
WEAK = 1e-3
PROBES = 4  # made-up persons for each parameter


class Identification(NamedTuple):
    rank: int
    n_directions: int  # free directions off the boundary; the rank if all is identified
    unidentified: np.ndarray  # flags for the quantities asked about
    weak: np.ndarray


class Inference:
    """Each matrix is computed when first needed, in a basis of the free directions."""

    def __init__(
        self, model: Model, x: np.ndarray, sample: Sample, prior_weight: float = 0.0
    ) -> None:
        self._whole, self._places = x, np.arange(len(x))
        self._n_parameters = model.n_parameters  # an empty class counts too
        if model.sparse:
            occupied = np.logical_or.reduce(~simplex.empty(model.class_tables(x)))
            model, self._places = model.restricted(occupied)
        self.model, self.x = model, x[self._places]  # "parameters" below are these
        self.sample, self.prior_weight = sample, prior_weight
        self.n_persons = len(sample.row_of)

    @property
    def unavailable(self) -> str | None:
        """Why there are no standard errors and no rank check, if there are none."""
        if self.model.size <= MAX_PARAMETERS:
            return None
        return (
            f"the information matrix is limited to {MAX_PARAMETERS:,} parameters and this model "
            f"has {self.model.size:,} in use; a higher-order or growth model has far fewer"
        )

    @cached_property
    def _complete(self) -> list[np.ndarray]:
        return self._complete_under(self.prior_weight)

    def _complete_under(self, prior_weight: float) -> list[np.ndarray]:
        """The complete-data information, by piece."""
        model, x = self.model, self.x[None]
        found = model.evaluate(x, self.sample, prior_weight, model.precision, with_information=True)
        return found.information

    @cached_property
    def steps(self) -> np.ndarray:
        diagonals = [p.diagonal(0, 2, 3) if p.ndim == 4 else p for p in self._complete]
        return STEP * np.sqrt(self.n_persons / np.concatenate(diagonals, axis=None).clip(1))

    @cached_property
    def basis(self) -> np.ndarray:
        """(parameters, free directions), orthonormal in the complete-data information."""
        x_items, x_attributes = self.model.split(self.x)
        whitening = Metric.inverse_of(self._complete, relative_ridge=1e-4).root()
        of_items, of_attributes = np.split(whitening, [len(x_items)])
        held = self.model.items.held(x_items), self.model.attributes.held(x_attributes)
        rows = np.vstack([held[0] @ of_items, held[1] @ of_attributes])
        if self.model.fixed:
            rows = np.vstack([rows, whitening[self.model.fixed.mask]])
        if not len(rows):
            return whitening
        # Most rows hold one coordinate, such as an empty class. Those need no decomposition.
        alone = np.count_nonzero(rows, axis=1) == 1
        free = ~rows[alone].any(axis=0)
        rows = (rows / np.linalg.norm(rows, axis=1, keepdims=True))[~alone][:, free]
        _, sizes, directions = np.linalg.svd(rows)
        return whitening[:, free] @ directions[(sizes > 1e-8).sum() :].T

    @cached_property
    def _information(self) -> Differences:
        return self._information_in(self.sample, self.prior_weight)

    def _information_in(self, sample: Sample, prior_weight: float) -> Differences:
        method = Louis if Louis.suits(self.model) else Differences
        return method(self.model, self.x, sample, prior_weight, self.steps)

    @cached_property
    def _of_scores(self) -> "_Spectrum":
        """What the rank check judges by.

        A posterior mode keeps probabilities off the boundary that nobody in the sample bears on.
        They are not held fixed, and no score moves with them. But a direction is unidentified only
        if no possible responses have a score in it, so made-up persons decide.
        """
        spectrum = self._in_basis(self._information.outer_product)
        if self.prior_weight and spectrum.n_null:
            return self._in_basis(self._information.outer_product + self._of_made_up_persons())
        return spectrum

    def _of_made_up_persons(self) -> np.ndarray:
        """The mean outer product of scores, for persons spread evenly over all trajectories."""
        model, rng, observations = self.model, np.random.default_rng(0), self.sample.observations
        persons = observations[np.resize(rng.permutation(len(observations)), PROBES * model.size)]
        shape = len(persons), model.setting.n_occasions, model.setting.n_attributes
        correct = model.items.simulate(
            model.split(self.x)[0], rng.integers(2, size=shape), persons.covariate_rows, rng
        )
        sample = model.arranged(persons.redrawn(correct, rng))
        return self._information_in(sample, 0.0).outer_product / len(persons)

    @cached_property
    def _with_prior(self) -> np.ndarray:
        """The outer product with the prior's information, which the observed one includes too."""
        if not self.prior_weight:
            return self._information.outer_product
        of_prior = dense(self._complete) - dense(self._complete_under(0.0))
        return np.asarray(self._information.outer_product + of_prior)

    @cached_property
    def _outer_product(self) -> "_Spectrum":
        return self._in_basis(self._with_prior) if self.prior_weight else self._of_scores

    @cached_property
    def _item_by_item(self) -> np.ndarray:
        """The root of a covariance that takes each item, and all the rest, as if alone."""
        owners = self.model.items.parameter_items
        owners = np.append(owners, np.full(self.model.size - len(owners), -1))
        shares, directions = self._in_basis(self._with_prior * (owners[:, None] == owners)).eigen
        kept = shares >= UNIDENTIFIED
        return np.asarray(directions[:, kept] / np.sqrt(shares[kept]))

    @cached_property
    def _design_effects(self) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues of H⁻¹ Σ score·scoreᵀ, and directions of one unit of H for each."""
        shares, directions, null = self._spectrum(self._observed)
        kept = directions[:, ~null] / np.sqrt(shares[~null])
        effects, rotation = np.linalg.eigh(kept.T @ unit_products(self._information) @ kept)
        return effects.clip(0), kept @ rotation

    @cached_property
    def _sandwich(self) -> np.ndarray:
        """The root of H⁻¹ (Σ score·scoreᵀ) H⁻¹, for the observed information H."""
        effects, directions = self._design_effects
        return np.asarray(directions * np.sqrt(effects))

    @property
    def effective_parameters(self) -> float:
        """What information criteria count: with weights or nesting, each by its design effect."""
        if not self.sample.observations.sampling:
            return self._n_parameters
        if self.unavailable:
            return np.nan
        return self._n_parameters + float((self._design_effects[0] - 1).sum())

    def _in_basis(self, matrix: np.ndarray) -> "_Spectrum":
        return _Spectrum(self.basis.T @ matrix @ self.basis, self.basis)

    @cached_property
    def _observed(self) -> "_Spectrum":
        matrix = self._information.observed(self.basis)
        return _Spectrum((matrix + matrix.T) / 2, self.basis)

    def _spectrum(self, spectrum: "_Spectrum") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Shares of information, their directions, and which of them count as none."""
        # Off the exact maximum a flat ridge has some curvature, so the scores count the nulls.
        n_null = self._of_scores.n_null
        shares, directions = spectrum.eigen if n_null or not spectrum.strong else spectrum.factors
        return shares, directions, (np.arange(len(shares)) < n_null) | (shares < UNIDENTIFIED)

    def jacobian(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """(quantities, parameters), for a function from whole x's to (batch, quantities)."""
        points, parts = np.vstack([self.x, self._information.points]), []
        for some in np.array_split(points, 1 + len(points) * len(self._whole) // BATCH_CELLS):
            whole = np.tile(self._whole, (len(some), 1))
            whole[:, self._places] = some
            parts.append(function(whole))
        values = np.concatenate(parts)
        return (values[1:] - values[0]).T / self.steps

    def fixed(self, jacobian: np.ndarray) -> np.ndarray:
        """Flags for the quantities that only fixed parameters move, beyond rounding error."""
        if not self.model.fixed:
            return np.zeros(len(jacobian), dtype=bool)
        moves = np.abs(jacobian * self.steps)[:, ~self.model.fixed.mask]
        return np.asarray(moves.max(axis=1, initial=0) < 1e-14)

    def covariance_root(self, jacobian: np.ndarray, kind: Kind = "observed") -> np.ndarray:
        """(quantities, any): times its transpose, their covariance by the delta method.

        The rows of what is fixed or not identified are NaN. With weights or nesting only the
        sandwich is valid, so it stands in for every kind.
        """
        kind = "sandwich" if self.sample.observations.sampling else kind
        spectrum = self._observed if kind in ("observed", "sandwich") else self._outer_product
        shares, directions, null = self._spectrum(spectrum)
        root = jacobian @ directions
        missing = self.fixed(jacobian)
        if null.any():
            missing |= _involved(root**2, null, 1e-3)
            root, shares = root[:, ~null], shares[~null]
        if kind in ("sandwich", "item"):
            root = jacobian @ (self._sandwich if kind == "sandwich" else self._item_by_item)
        else:
            root /= np.sqrt(shares)
        root = root if root.shape[1] else np.zeros((len(root), 1))
        root[missing] = np.nan
        return np.asarray(root)

    def standard_errors(self, jacobian: np.ndarray, kind: Kind = "observed") -> np.ndarray:
        """NaN for what is fixed or not identified."""
        root = self.covariance_root(jacobian, kind)
        return np.sqrt(np.vecdot(root, root))

    def identification(self, jacobian: np.ndarray) -> Identification:
        if self._of_scores.strong:
            none = np.zeros(len(jacobian), dtype=bool)
            return Identification(self.basis.shape[1], self.basis.shape[1], none, none)
        shares, directions, null = self._spectrum(self._of_scores)
        squares = (jacobian @ directions) ** 2
        squares[self.fixed(jacobian)] = 0
        unidentified = _involved(squares, null, 1e-3)
        weak = _involved(squares, ~null & (shares < WEAK), 0.02) & ~unidentified
        return Identification(int((~null).sum()), len(null), unidentified, weak)


class _Spectrum:
    """An information matrix in a basis. Where no direction is weak, a Cholesky factor will do."""

    def __init__(self, matrix: np.ndarray, basis: np.ndarray) -> None:
        self.matrix, self.basis, self.strong = matrix, basis, False
        with suppress(np.linalg.LinAlgError):
            np.linalg.cholesky(matrix - WEAK * np.eye(len(matrix)))
            self.strong = True

    @property
    def n_null(self) -> int:
        return 0 if self.strong else int((self.eigen[0] < UNIDENTIFIED).sum())

    @cached_property
    def eigen(self) -> tuple[np.ndarray, np.ndarray]:
        shares, directions = np.linalg.eigh(self.matrix)
        return shares, self.basis @ directions

    @cached_property
    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Directions with one unit of information each."""
        root = np.linalg.cholesky(self.matrix)
        return np.ones(len(root)), np.linalg.solve(root, self.basis.T).T


def _involved(squares: np.ndarray, directions: np.ndarray, share: float) -> np.ndarray:
    """Which quantities have more than `share` of their gradient in the flagged directions."""
    return squares[:, directions].sum(axis=1) > share * squares.sum(axis=1)
