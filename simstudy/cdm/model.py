"""A model is an item part and an attribute part. This is the E-step that joins them."""

from collections.abc import Callable
from copy import copy
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, cast

import numpy as np

from simstudy.cdm.attributes import halves, simplex
from simstudy.cdm.attributes.base import AttributeModel, Backward, Prior
from simstudy.cdm.attributes.repeated import Repeated
from simstudy.cdm.foundations.fixed import Fixed
from simstudy.cdm.foundations.links import Precision
from simstudy.cdm.foundations.observations import Observations
from simstudy.cdm.foundations.sample import Panel, Rows, Sample, added, arrange
from simstudy.cdm.foundations.values import Block
from simstudy.cdm.items.likelihood import ClassBins, ItemLikelihood
from simstudy.cdm.items.part import Items
from simstudy.errors import InputError

# A class this much less likely than a person's best counts as that likely, which keeps slow
# subnormal numbers out of the products.
SMALLEST_LOG: dict[Precision, float] = {np.float32: -40.0, np.float64: -300.0}
SMALLEST_MARGINAL: dict[Precision, float] = {np.float32: 1e-30, np.float64: 1e-290}
SHORT_TEST = 40  # responses whose likelihood needs no rescaling to stay within range
BATCH_CELLS = 130_000  # parameter vectors are evaluated together up to arrays of this size


class Evaluation(NamedTuple):
    """For a batch of parameter vectors."""

    value: np.ndarray  # the log-likelihood, plus the log prior for a posterior mode
    log_likelihood: np.ndarray
    gradient: np.ndarray
    information: list[np.ndarray]  # complete-data, by piece; empty unless asked for


class Model:
    def __init__(self, items: Items, attributes: AttributeModel) -> None:
        self.setting = items.setting
        self.items, self.attributes = items, attributes.merged(items.bins)
        if items.over_time and not attributes.over_time:
            self.attributes = cast(AttributeModel, Repeated(self.attributes))
        self.size = items.size + self.attributes.size
        self.fixed = Fixed.of([(part.fixed_values, part.size) for part in (items, self.attributes)])
        n_fixed = int(self.fixed.mask.sum()) if self.fixed else 0
        self.n_parameters = items.size + attributes.n_parameters - n_fixed
        self.limits = [*items.limits, *(limit.shifted(items.size) for limit in attributes.limits)]
        # Without a longitudinal part, each of a person's occasions is a row of its own.
        self.n_occasions = self.setting.n_occasions if self.attributes.over_time else 1
        self.n_sets = len(self.attributes.sets)
        self.class_bins = ClassBins(self._bins_by_class(), items.n_bins, self.n_sets)
        self.n_classes = len(self.class_bins.bins) // self.n_sets
        self._longest = int((self.class_bins.bins < items.n_bins).sum(axis=1).max())  # of the sets
        names = self.setting.covariate_names
        self.on_attributes = [names.index(name) for name in attributes.setting.covariate_names]
        cut = halves.halves_of(self.attributes, self.n_classes)
        self._halved = Model(items, cut) if cut else None
        # Whether it pays to leave empty classes out.
        self.sparse = self.attributes.free_shares and self.n_classes >= simplex.MANY_CLASSES

    def _bins_by_class(self) -> np.ndarray:
        """(B·C, items): each class's bin at its set's items; an item is in one set only."""
        items, sets, classes = self.items, self.attributes.sets, self.attributes.classes
        if len(sets) == 1:
            return items.bins(classes)
        member = sets[:, :, None] == np.arange(self.setting.n_attributes)
        bins = items.bins((classes @ member).reshape(-1, member.shape[2]))
        fits = ~member.any(axis=1) @ self.setting.q_matrix.T == 0
        measured = (fits & (fits.cumsum(axis=0) == 1)).repeat(len(classes), axis=0)
        return np.where(measured, bins, items.n_bins)

    def split(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return x[..., : self.items.size], x[..., self.items.size :]

    def refined(self, x: np.ndarray) -> "Model":
        """This model with quadrature fine enough for the batch `x`; `self` if it already is."""
        x_items, x_attributes = self.split(x)
        items, attributes = self.items.refined(x_items), self.attributes.refined(x_attributes)
        if items is self.items and attributes is self.attributes:
            return self
        finer = copy(self)
        finer.items, finer.attributes = items, attributes
        finer._halved = self._halved and self._halved.refined(x)
        return finer

    def restricted(self, kept: np.ndarray) -> tuple["Model", np.ndarray]:
        """A `sparse` model with only the flagged classes, and where its parameters are in ours."""
        return _restricted(self, kept.tobytes())

    def class_tables(self, x: np.ndarray) -> np.ndarray:
        """(any, C): a `sparse` model's roots of class shares, for one vector or a batch."""
        return self.split(x)[1].reshape(-1, self.n_classes)

    @property
    def precision(self) -> Precision:
        """The least that an E-step can be made in."""
        return np.float32 if self.attributes.single_precision else np.float64

    @property
    def row_cost(self) -> int:
        bins = 0 if self.items.plain else self.class_bins.n_bins
        cells = self.n_occasions * max(len(self.class_bins.bins), bins)
        return self.items.n_nodes * (cells + self.attributes.costs[0])

    def sample(self, observations: Observations) -> Sample:
        """Arranges observations of the items as they were given."""
        layout, (_, n_occasions, n_items) = self.setting.layout, observations.responses.shape
        expected = layout.n_items if layout else self.setting.n_items
        if (n_occasions, n_items) != (self.setting.n_occasions, expected):
            raise InputError(
                f"the model has {expected} items at "
                f"{self.setting.n_occasions} occasions, not {n_items} at {n_occasions}.",
                key="responses",
            )
        return self.arranged(layout.expand(observations) if layout else observations)

    def arranged(self, observations: Observations) -> Sample:
        """Arranges observations that already have a response for each row of the item table."""
        model = self if self.on_attributes else self._halved or self
        return arrange(observations, self.n_occasions, model.row_cost, model.attributes.costs[1])

    def prior(self, x: np.ndarray, covariates: np.ndarray, dtype: Precision = np.float64) -> Prior:
        if covariates.shape[1] > len(self.on_attributes):
            covariates = covariates[:, self.on_attributes]
        return self.attributes.prior(x[:, self.items.size :], covariates, dtype)

    def by_occasion(self, flat: np.ndarray, n_strata: int) -> np.ndarray:
        """Views (S·B·C, T·G·n) as (T, S, B, G, C, n)."""
        n_rows = flat.shape[1] // (self.n_occasions * n_strata)
        shape = (-1, self.n_sets, self.n_classes, self.n_occasions, n_strata, n_rows)
        return flat.reshape(shape).transpose(3, 0, 1, 4, 2, 5)

    def likelihood(
        self, items: ItemLikelihood, panel: Panel, rows: Rows
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """A block's likelihoods (S·B·C, T·G·n) and, if they are rescaled, each row's log scale."""
        flat = items.log_likelihood(panel, rows)
        longest = min(self._longest, items.sample.booklets.longest) * self.n_occasions
        if longest <= SHORT_TEST and self.items.plain:
            return np.exp(flat, out=flat), None
        by_set = flat.reshape(-1, self.n_classes, flat.shape[1])
        largest = np.maximum.reduce(by_set, axis=1, keepdims=True)
        by_set -= largest
        floor = np.full(flat.shape[1], SMALLEST_LOG[items.dtype], dtype=flat.dtype)
        np.exp(np.maximum(flat, floor, out=flat), out=flat)  # three times faster than with a scalar
        largest = largest.reshape(len(items.right), -1, flat.shape[1] // self.n_occasions)
        return flat, np.add.reduce(largest, axis=1, dtype=float)

    def marginal(
        self,
        prior: Prior,
        likelihood: np.ndarray,
        scales: np.ndarray | None,
        nodes: np.ndarray | None,
    ) -> tuple[np.ndarray, Backward]:
        """Each row's log-likelihood (S, G·n), and the step from (G, n) weights to posteriors."""
        marginal, backward = prior.marginalise(likelihood)
        marginal += SMALLEST_MARGINAL[likelihood.dtype.type]
        by_row = np.log(marginal)
        by_row = (by_row if self.n_sets == 1 else np.add.reduce(by_row, 1)).reshape(len(by_row), -1)
        if scales is not None:
            by_row = by_row + scales
        if nodes is None:
            return by_row, lambda weights: backward(
                np.divide(weights, marginal, dtype=marginal.dtype)
            )
        by_node = by_row.reshape(len(by_row), -1, len(nodes))
        largest = by_node.max(axis=2, keepdims=True)
        shares = np.exp(np.maximum(by_node - largest, -25)) * nodes
        total = shares.sum(axis=2, keepdims=True)

        def through_nodes(weights: np.ndarray) -> None:
            spread = (shares * (weights.reshape(-1, 1) / total)).reshape(marginal[:, :1].shape)
            backward(np.divide(spread, marginal, dtype=marginal.dtype))

        return (largest + np.log(total))[..., 0], through_nodes

    def evaluate(
        self,
        x: np.ndarray,
        sample: Sample,
        prior_weight: float = 0.0,
        dtype: Precision = np.float64,
        with_information: bool = False,
    ) -> Evaluation:
        """The objective and its gradient at each row of `x`, and on request the information."""
        if self.sparse and not prior_weight and not (occupied := self.class_tables(x) != 0).all():
            if len(x) > 1:
                return _in_chunks(
                    lambda one: self.evaluate(one, sample, 0.0, dtype, with_information), x, 1
                )
            if not (kept := occupied.any(axis=0)).all():
                return self._evaluate_on(kept, x, sample, dtype, with_information)
        if self._halved and sample.n_rows >= halves.FEWEST_ROWS * sample.n_strata:
            return self._halved.evaluate(x, sample, prior_weight, dtype, with_information)
        if len(x) > 1:
            weights = sample.panels[0].blocks[0].weights
            cells = weights.size * self.row_cost + len(weights) * self.attributes.costs[1]
            if len(x) > (step := max(1, BATCH_CELLS // cells)):
                return _in_chunks(
                    lambda part: self.evaluate(part, sample, prior_weight, dtype, with_information),
                    x,
                    step,
                )
        items = self.items.likelihood(x[:, : self.items.size], self.class_bins, sample, dtype)
        log_likelihood, gradient, information = self._pass(items, x, with_information)
        terms, value = items.em_terms(prior_weight, with_information), log_likelihood
        if prior_weight:
            log_prior, slope, curvature = self.attributes.log_prior(x[:, self.items.size :])
            value = value + terms.log_prior + prior_weight * log_prior
            gradient = gradient + prior_weight * slope
            if with_information:
                if information.ndim > curvature.ndim:
                    n_blocks, width = information.shape[1:3]
                    curvature = curvature.reshape(-1, n_blocks, 1, width) * np.eye(width)
                information = information + prior_weight * curvature
        gradient = np.concatenate((terms.gradient, gradient), axis=1)
        pieces = [*terms.information, information] if with_information else []
        return Evaluation(value, log_likelihood, gradient, pieces)

    def _evaluate_on(
        self,
        kept: np.ndarray,
        x: np.ndarray,
        sample: Sample,
        dtype: Precision,
        with_information: bool,
    ) -> Evaluation:
        """A root of 0 has no gradient, and the same information as the others in its table."""
        model, places = self.restricted(kept)
        found = model.evaluate(x[:, places], sample, 0.0, dtype, with_information)
        gradient = np.zeros(x.shape)
        gradient[:, places] = found.gradient
        if with_information:
            by_table = found.information[-1][:, :: model.n_classes]
            found.information[-1] = by_table.repeat(self.n_classes, axis=1)
        return found._replace(gradient=gradient)

    def _pass(
        self, items: ItemLikelihood, x: np.ndarray, with_information: bool
    ) -> tuple[Any, Any, Any]:
        """The E-step: the log-likelihood, and the attributes' gradient and information."""
        log_likelihood = gradient = information = None
        for panel in items.sample.panels:
            prior = self.prior(x, panel.covariates, items.dtype)
            for rows in panel.blocks:
                flat, scales = self.likelihood(items, panel, rows)
                likelihood = self.by_occasion(flat, len(panel.sizes))
                by_row, backward = self.marginal(prior, likelihood, scales, items.node_weights)
                log_likelihood = added(log_likelihood, by_row.dot(rows.weights.ravel()))
                backward(rows.weights)
                items.absorb(flat)
            gradient = added(gradient, prior.gradient())
            if with_information:
                information = added(information, prior.information(panel.sizes))
        return log_likelihood, gradient, information

    def bin_counts(self, x: np.ndarray, sample: Sample) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's expected numbers of right answers and of answers, for one vector."""
        items = self.items.likelihood(self.split(x[None])[0], self.class_bins, sample, np.float64)
        self._pass(items, x[None], with_information=False)
        correct, total = items.bin_counts()
        return correct[0], total[0]

    def report(self, x: np.ndarray) -> list[Block]:
        """Named parameters for a batch. Boundary flags are those of its first member."""
        x_items, x_attributes = self.split(x)
        return self.items.report(x_items) + self.attributes.report(x_attributes)

    @cached_property
    def meanings(self) -> dict[str, str]:
        return self.items.meanings() | self.attributes.meanings()


@lru_cache(maxsize=16)  # each start of a batch keeps its classes for many steps
def _restricted(model: Model, flags: bytes) -> tuple[Model, np.ndarray]:
    kept = np.frombuffer(flags, dtype=bool)
    roots = model.items.size + np.flatnonzero(np.resize(kept, model.attributes.size))
    places = np.append(np.arange(model.items.size), roots)
    return Model(model.items, model.attributes.restricted(kept)), places


def _in_chunks(
    evaluate: Callable[[np.ndarray], Evaluation], x: np.ndarray, step: int
) -> Evaluation:
    parts = [evaluate(x[start : start + step]) for start in range(0, len(x), step)]
    value, log_likelihood, gradient, pieces = zip(*parts, strict=True)
    information = [np.concatenate(piece) for piece in zip(*pieces, strict=True)]
    return Evaluation._make([*map(np.concatenate, (value, log_likelihood, gradient)), information])
