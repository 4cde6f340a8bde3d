"""One block of rows at the estimate, with what the terms of Louis's identity have in common."""

from functools import cached_property

import numpy as np

from simstudy.cdm.attributes.base import Prior
from simstudy.cdm.foundations.sample import Panel, Rows
from simstudy.cdm.items.likelihood import ItemLikelihood
from simstudy.cdm.model import Model

# Both keep products clear of slow subnormal numbers.
NEGLIGIBLE = 1e-10  # a class with this posterior probability is left out
TINY = 1e-16


class RowBlock:
    """`likelihood`, `posterior` and `weighted` are (B·C, T·G·n), and `residuals` (bins, T·G·n)."""

    def __init__(
        self, model: Model, items: ItemLikelihood, prior: Prior, panel: Panel, rows: Rows
    ) -> None:
        self.model, self.panel, self.rows, self.weights = model, panel, rows, rows.weights
        self.likelihood = model.likelihood(items, panel, rows)[0]
        self.weighted = self.likelihood.copy()  # becomes the posterior times each row's persons
        by_occasion = model.by_occasion(self.weighted, len(panel.sizes))
        self.log_marginal, backward = model.marginal(prior, by_occasion, None, None)
        backward(self.weights)
        inverse = 1 / np.where(self.weights > 0, self.weights, 1).ravel()
        self.posterior = self.weighted * np.tile(inverse, model.n_occasions)
        scores = items.scores(self.posterior).reshape(-1, model.n_occasions, self.weights.size)
        self.item_scores = scores[:, 0] if model.n_occasions == 1 else scores.sum(axis=1)
        self.residuals = items.residuals.astype(np.float32)

    def bin_scores(self, posterior: np.ndarray) -> np.ndarray:
        """(bins, T, G·n): each bin's residual, times its probability under this posterior."""
        scores = (self.model.class_bins.membership.T @ posterior) * self.residuals
        return np.asarray(scores).reshape(len(scores), self.model.n_occasions, -1)

    @cached_property
    def scaled_likelihood(self) -> np.ndarray:
        """(T, 1, B, G, C, n), at most 1, and 0 for classes with a negligible posterior."""
        kept = self.likelihood * (self.posterior > NEGLIGIBLE) + 1e-300
        by_occasion = self.model.by_occasion(kept, len(self.weights))
        scaled = by_occasion / by_occasion.max(axis=-2, keepdims=True)
        return np.ascontiguousarray(scaled, dtype=self.model.precision)
