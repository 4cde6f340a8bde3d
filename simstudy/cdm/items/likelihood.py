"""The items' half of the E-step: two matrix products for each block of rows."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.cdm.items.bank import ItemBank
from simstudy.cdm.links import FLOOR
from simstudy.cdm.sample import Panel, Rows, Sample


class Cells:
    """Which group each latent class falls in at each item.

    `groups` is (classes, items). An item that a class says nothing about has group `n_groups`.
    """

    def __init__(self, groups: np.ndarray, n_groups: int) -> None:
        self.groups = groups
        self.n_groups = n_groups
        self.columns = np.hstack([groups, groups + n_groups + 1])
        self._bins = self.columns[None]

    def bins(self, batch: int) -> np.ndarray:
        """`columns` for each member of a batch, kept apart for one `bincount`."""
        if len(self._bins) < batch:
            self._bins = self.columns + 2 * (self.n_groups + 1) * np.arange(batch)[:, None, None]
        return self._bins[:batch].ravel()

    @cached_property
    def membership(self) -> np.ndarray:
        """(classes, groups) of 0 and 1."""
        matrix = np.zeros((len(self.groups), self.n_groups + 1), dtype=np.float32)
        np.put_along_axis(matrix, self.groups, 1, axis=1)
        return np.ascontiguousarray(matrix[:, :-1])


class Climb(NamedTuple):
    """What one part of a model adds to an EM step."""

    log_prior: np.ndarray | float
    gradient: np.ndarray
    information: list[np.ndarray]  # empty unless asked for


class ItemLikelihood:
    """One pass over a sample for a batch of item parameters."""

    node_weights: np.ndarray | None = None  # for items with person effects

    def __init__(
        self, bank: ItemBank, x: np.ndarray, cells: Cells, sample: Sample, dtype: type
    ) -> None:
        self.bank, self.cells, self.sample, self.dtype = bank, cells, sample, dtype
        probability, self.slope = bank.response(x)
        self.right = FLOOR + (1 - 2 * FLOOR) * probability
        self.wrong = 1 - self.right
        self.counts: np.ndarray | float = 0.0

    @cached_property
    def table(self) -> np.ndarray:
        """(batch·classes, design columns): logits, then the log-probabilities of a wrong answer."""
        logs = np.zeros((len(self.right), 2, self.cells.n_groups + 1), dtype=self.dtype)
        logs[:, 0, :-1] = np.log(self.right / self.wrong)
        logs[:, 1, :-1] = np.log(self.wrong)
        n_items = self.bank.setting.n_items
        table = (
            logs.reshape(len(logs), -1).take(self.cells.columns, axis=1).reshape(-1, 2 * n_items)
        )
        if not self.sample.complete:
            return table
        table[:, n_items] = np.add.reduce(table[:, n_items:], axis=1)
        return table[:, : n_items + 1]

    def log_likelihood(self, panel: Panel, rows: Rows) -> np.ndarray:
        """(batch·classes, T·G·n)."""
        self._design = rows.design.astype(self.dtype, copy=False)
        return self.table @ self._design.T

    def absorb(self, posterior: np.ndarray) -> None:
        """Adds the last block's weighted posterior, shaped like its log-likelihood."""
        self.counts = self.counts + (posterior @ self._design).astype(float, copy=False)

    def group_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """The expected numbers of right answers and of answers: (batch, groups) each."""
        counts, n_items, batch = np.asarray(self.counts), self.bank.setting.n_items, len(self.right)
        if self.sample.complete:
            counts = counts.take(np.arange(2 * n_items), axis=1, mode="clip")
        size = 2 * (self.cells.n_groups + 1)
        sums = np.bincount(self.cells.bins(batch), counts.ravel(), batch * size)
        sums = sums.reshape(batch, 2, -1)
        return sums[:, 0, :-1], sums[:, 1, :-1]

    def climb(self, prior_weight: float, informed: bool) -> Climb:
        correct, total = self.group_counts()
        log_prior = 0.0
        if prior_weight:
            item_of = self.bank.item_of
            extra = prior_weight / np.bincount(item_of)[item_of]
            extra_correct = extra * self.sample.proportion_correct[item_of]
            log_prior = np.log(self.right / self.wrong) @ extra_correct + np.log(self.wrong) @ extra
            correct, total = correct + extra_correct, total + extra
        variance = self.right * self.wrong
        gradient = self.bank.chain((correct - total * self.right) * self.slope / variance)
        information = self.bank.information(total, self.slope, variance) if informed else []
        return Climb(log_prior, gradient, information)

    def scores(self, posterior: np.ndarray) -> np.ndarray:
        """(T·G·n, leading parameters): each row's gradient in the last block, for a batch of one."""
        n_items, item_of = self.bank.setting.n_items, self.bank.item_of
        answered = 1.0 if self.sample.complete else self._design[:, n_items + item_of]
        residual = self._design[:, item_of] - answered * self.right
        residual *= posterior.T @ self.cells.membership
        return self.bank.chain(residual * (self.slope / (self.right * self.wrong)))
