"""The items' half of the E-step: two matrix products for each block of rows."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simstudy.cdm.foundations.booklets import Booklets
from simstudy.cdm.foundations.links import FLOOR, Precision
from simstudy.cdm.foundations.sample import Answers, Panel, Rows, Sample
from simstudy.cdm.items.bank import ItemBank

LARGE_SET = 64  # classes: from here on a set gains by products of its own, over its own items


class ClassBins:
    """Which bin each latent class falls in at each item.

    `bins` is (classes, items), with the classes of each of `n_sets` sets of attributes in turn.
    An item that a class says nothing about has bin `n_bins`.
    """

    def __init__(self, bins: np.ndarray, n_bins: int, n_sets: int = 1) -> None:
        self.bins, self.n_bins, self.n_items = bins, n_bins, bins.shape[1]
        self._known: tuple[Booklets | None, dict[int, np.ndarray]] = None, {}
        self.items = bins[0] < n_bins  # flags for those of the first set
        apart = n_sets > 1 and len(bins) >= n_sets * LARGE_SET
        self.sets = [ClassBins(own, n_bins) for own in np.split(bins, n_sets)] if apart else []

    @cached_property
    def _columns(self) -> np.ndarray:
        """(design rows, classes): places among each bin's logit, its log P(wrong), and a zero."""
        bins, zero = self.bins.T, 2 * self.n_bins
        logits = np.where(bins == self.n_bins, zero, bins)
        return np.vstack([logits, bins + self.n_bins, np.full((2, len(self.bins)), zero)])

    def places(self, booklets: Booklets, batch: int) -> np.ndarray:
        """(stack, batch·classes): where each coefficient is in a batch of such vectors."""
        known, by_batch = self._known
        if booklets is not known:
            by_batch = {1: self._columns[booklets.stack]}
            self._known = booklets, by_batch
        if batch not in by_batch:
            offsets = (2 * self.n_bins + 1) * np.arange(batch)[:, None]
            by_batch[batch] = (by_batch[1][:, None] + offsets).reshape(len(booklets.stack), -1)
        return by_batch[batch]

    @cached_property
    def membership(self) -> np.ndarray:
        """(classes, bins) of 0 and 1."""
        matrix = np.zeros((len(self.bins), self.n_bins + 1), dtype=np.float32)
        np.put_along_axis(matrix, self.bins, 1, axis=1)
        return np.ascontiguousarray(matrix[:, :-1])


class _Products:
    """`logs` has a row for each member of the batch, laid out as `ClassBins.places` says."""

    def __init__(self, logs: np.ndarray, class_bins: ClassBins, booklets: Booklets) -> None:
        self.logs, self.booklets = logs, booklets
        self.places = class_bins.places(booklets, len(logs))
        self.table, self.counts = logs.take(self.places), np.zeros(self.places.shape)
        booklets.fill_constants(self.table)

    def log_likelihood(self, answers: Answers) -> np.ndarray:
        flat = np.empty((self.table.shape[1], answers.n_rows), self.table.dtype)
        for rows, span, design, _ in answers.segments(self.booklets):
            np.matmul(self.table[span].T, design, flat[:, rows])
        return flat

    def absorb(self, answers: Answers, posterior: np.ndarray) -> None:
        for rows, span, _, transposed in answers.segments(self.booklets):
            counts = self.counts[span]
            counts += (posterior[:, rows] @ transposed).T.astype(float, order="C")

    def sums(self) -> np.ndarray:
        """The expected counts that go with `logs`."""
        self.booklets.share_constants(self.counts)
        sums = np.bincount(self.places.ravel(), self.counts.ravel(), self.logs.size)
        return sums.reshape(self.logs.shape)


class _ProductsBySet:
    """The same for each set of attributes, over its own items, into (batch, sets, C, rows)."""

    def __init__(self, logs: np.ndarray, class_bins: ClassBins, booklets: Booklets) -> None:
        self.sets = [_Products(logs, own, booklets.of_items(own.items)) for own in class_bins.sets]
        self.shape, self.dtype = (
            (len(logs), len(self.sets), len(class_bins.sets[0].bins)),
            logs.dtype,
        )

    def log_likelihood(self, answers: Answers) -> np.ndarray:
        by_set = np.empty((*self.shape, answers.n_rows), self.dtype)
        for number, own in enumerate(self.sets):
            table = own.table.T.reshape(len(by_set), self.shape[2], -1)
            for rows, span, design, _ in answers.segments(own.booklets):
                np.matmul(table[:, :, span], design, by_set[:, number, :, rows])
        return by_set.reshape(-1, answers.n_rows)

    def absorb(self, answers: Answers, posterior: np.ndarray) -> None:
        by_set = posterior.reshape(*self.shape, -1)
        for number, own in enumerate(self.sets):
            counts = own.counts.reshape(-1, len(by_set), self.shape[2])
            for rows, span, _, transposed in answers.segments(own.booklets):
                sums = by_set[:, number, :, rows] @ transposed
                counts[span] += sums.transpose(2, 0, 1).astype(float, order="C")

    def sums(self) -> np.ndarray:
        return np.asarray(sum(own.sums() for own in self.sets))


class ItemTerms(NamedTuple):
    """What the items add to an EM step."""

    log_prior: np.ndarray | float
    gradient: np.ndarray
    information: list[np.ndarray]  # empty unless asked for


class ItemLikelihood:
    """One pass over a sample for a batch of item parameters."""

    node_weights: np.ndarray | None = None  # for items with person effects

    def __init__(
        self, bank: ItemBank, x: np.ndarray, class_bins: ClassBins, sample: Sample, dtype: Precision
    ) -> None:
        self.bank, self.class_bins, self.sample, self.dtype = bank, class_bins, sample, dtype
        self.right, self.slope = bank.response(x, FLOOR)
        self.wrong = 1.0 - self.right
        self._products: Any = None  # made at the first block

    def log_likelihood(self, panel: Panel, rows: Rows) -> np.ndarray:
        """(batch·classes, T·G·n)."""
        if self._products is None:
            zeros = np.zeros((len(self.right), 1))
            logs = np.log(self.right / self.wrong), np.log(self.wrong), zeros
            self._products = (_ProductsBySet if self.class_bins.sets else _Products)(
                np.concatenate(logs, axis=1, dtype=self.dtype),
                self.class_bins,
                self.sample.booklets,
            )
        self._rows = rows
        return self._products.log_likelihood(rows.answers)

    def absorb(self, posterior: np.ndarray) -> None:
        """Adds the last block's weighted posterior, shaped like its log-likelihood."""
        self._products.absorb(self._rows.answers, posterior)

    def bin_counts(self) -> tuple[np.ndarray, np.ndarray]:
        """The expected numbers of right answers and of answers: (batch, bins) each."""
        sums, n_bins = self._products.sums(), self.class_bins.n_bins
        return sums[:, :n_bins], sums[:, n_bins:-1]

    def em_terms(self, prior_weight: float, with_information: bool) -> ItemTerms:
        return self.em_terms_from(*self.bin_counts(), prior_weight, with_information)

    def em_terms_from(
        self, correct: np.ndarray, total: np.ndarray, prior_weight: float, with_information: bool
    ) -> ItemTerms:
        log_prior = 0.0
        if prior_weight:
            item_of = self.bank.item_of
            extra = prior_weight / np.bincount(item_of)[item_of]
            extra_correct = extra * self.sample.proportion_correct[item_of]
            log_prior = np.log(self.right / self.wrong) @ extra_correct + np.log(self.wrong) @ extra
            correct, total = correct + extra_correct, total + extra
        gradient = self.chained(correct - total * self.right)
        pieces = (
            self.bank.information(correct, total, self.right, self.slope)
            if with_information
            else []
        )
        return ItemTerms(log_prior, gradient, pieces)

    def chained(self, by_residual: np.ndarray) -> np.ndarray:
        """(any, bins) sums of right − expected -> gradients (any, size)."""
        return self.bank.chain(by_residual * (self.slope / (self.right * self.wrong)))

    def scores(self, posterior: np.ndarray) -> np.ndarray:
        """(size, T·G·n): each row's gradient in the last block. Sets `residuals`, by bin."""
        n_items, item_of, design = self.class_bins.n_items, self.bank.item_of, self._rows.design
        answered = 1.0 if self.sample.complete else design[n_items + item_of]
        self.residuals = design[item_of] - answered * self.right.T
        return self.chained((self.residuals * (self.class_bins.membership.T @ posterior)).T).T
