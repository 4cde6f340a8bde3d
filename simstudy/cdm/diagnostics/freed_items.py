"""A fit again, with some of its items free to differ by group or occasion."""

from functools import cached_property
from itertools import combinations

import numpy as np

from simstudy.cdm.diagnostics.unavailable import Unavailable
from simstudy.cdm.fitted import Fitted, fit_model
from simstudy.cdm.foundations.facets import Facet
from simstudy.cdm.foundations.geometry import Metric
from simstudy.cdm.foundations.layout import Row
from simstudy.cdm.foundations.profiles import all_profiles
from simstudy.cdm.foundations.setting import MAX_ITEMS
from simstudy.cdm.model import Model

MAX_RESPONSES = 100_000_000  # persons × occasions × items × levels
OFF_EDGE = 0.005  # a probability that starts at 0 or 1 has no gradient


class FreedItems:
    """Each set of free items is fitted once, starting from a fit with nearly the same set."""

    def __init__(self, fitted: Fitted, facet: Facet) -> None:
        self.fitted, self.facet, setting = fitted, facet, fitted.model.setting
        self.n_items = setting.as_given.n_items
        self.declared = frozenset(facet.differing(setting))
        self._fits = {self.declared: fitted}
        n_rows = len({facet.common(row) for row in setting.rows}) * len(facet.levels)
        if n_rows > MAX_ITEMS:
            raise Unavailable(f"items × levels may be at most {MAX_ITEMS:,}, not {n_rows:,}")
        if len(fitted.responses) > (most := MAX_RESPONSES // (setting.n_occasions * n_rows)):
            raise Unavailable(f"with this test it takes at most {most:,} persons")
        self._all_free = self._relaid(fitted, frozenset(range(self.n_items)))[0]
        self._sample = self._all_free.sample(fitted.observations)
        answered = np.asarray(self._sample.observations.answered.any(axis=(0, 1)))
        self._answered = {
            r for r, a in zip(self._all_free.setting.rows, answered, strict=True) if a
        }

    def _relaid(self, near: Fitted, free: frozenset[int]) -> tuple[Model, np.ndarray]:
        setting, sources = self.facet.laid_out(near.model.setting, free)
        items, index = near.model.items.copied(setting, sources)
        x_items, x_attributes = near.model.split(near.x)
        start = np.concatenate([items.off_boundary(x_items[index], OFF_EDGE), x_attributes])
        return Model(items, near.model.attributes), start

    def fit(self, free: frozenset[int], near: Fitted) -> Fitted:
        if free not in self._fits:
            (model, start), rng = self._relaid(near, free), np.random.default_rng(0)
            self._fits[free] = fit_model(model, near.observations, rng, 1, near.prior_weight, start)
        return self._fits[free]

    def forget(self, kept: frozenset[int]) -> None:
        """Frees the memory of the other fits."""
        self._fits = {self.declared: self.fitted, kept: self._fits[kept]}

    def copies(self, model: Model) -> dict[int, list[list[int]]]:
        """By item, the sets of answered rows that are copies of one another."""
        alike: dict[Row, list[int]] = {}
        for place, row in enumerate(model.setting.rows):
            if row in self._answered:
                alike.setdefault(self.facet.common(row), []).append(place)
        found: dict[int, list[list[int]]] = {}
        for row, places in alike.items():
            if len(places) > 1:
                found.setdefault(row.item, []).append(places)
        return found

    @cached_property
    def df(self) -> np.ndarray:
        """For each item, the parameters that freeing it adds; 0 if it cannot be tested."""
        model, df = self._all_free, np.zeros(self.n_items, dtype=int)
        places, q_matrix = model.items.places(), model.setting.q_matrix
        free = ~model.fixed.mask if model.fixed else np.ones(model.size, dtype=bool)
        for item, sets in self.copies(model).items():
            if all((q_matrix[rows] == q_matrix[rows[0]]).all() for rows in sets):
                df[item] = sum(free[places[row]].sum() for rows in sets for row in rows[1:])
        return df

    def first_gains(self, near: Fitted) -> np.ndarray:
        """For each item, twice the gain in log-likelihood of one EM step after freeing it."""
        model, x = self._relaid(near, frozenset(range(self.n_items)))
        found = model.evaluate(x[None], self._sample, with_information=True)
        information = (
            model.fixed.information(found.information) if model.fixed else found.information
        )
        gains = (found.gradient * Metric.inverse_of(information)(found.gradient))[0]
        by_row = [gains[places].sum() for places in model.items.places()]
        return np.bincount([row.item for row in model.setting.rows], by_row)

    def effect(self, fit: Fitted, item: int) -> float:
        """The mean absolute gap in P(correct) over the classes, between its farthest two copies."""
        profiles, shares = (
            all_profiles(fit.model.setting.n_attributes),
            self.fitted.classification.shares,
        )
        correct = fit.model.items.probabilities(fit.model.split(fit.x)[0], profiles).T
        pairs = (pair for rows in self.copies(fit.model)[item] for pair in combinations(rows, 2))
        return max(float(np.abs(correct[a] - correct[b]) @ shares) for a, b in pairs)
