"""The posterior mean of the product of two complete-data item scores, summed over persons.

A bin's score is the residual at its item if the person's class is in the bin, and 0 otherwise.
Within an occasion the products need the posterior of its class (`same_occasion`); between two
occasions, the joint posterior of both classes. Single precision is enough.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from simstudy.cdm.attributes.base import Prior
from simstudy.cdm.foundations.profiles import distinct_rows
from simstudy.cdm.inference.information import CHUNK_CELLS
from simstudy.cdm.inference.row_block import TINY, RowBlock
from simstudy.cdm.inference.same_occasion import SameOccasion
from simstudy.cdm.items.likelihood import ClassBins, ItemLikelihood
from simstudy.cdm.model import SMALLEST_MARGINAL, Model


class ItemProducts:
    def __init__(self, model: Model, x: np.ndarray, items: ItemLikelihood) -> None:
        self.model, self.x, self.items = model, x, items
        self.n_bins, self.membership = model.class_bins.n_bins, model.class_bins.membership
        self.dtype = model.precision
        self.between = np.zeros((self.n_bins, self.n_bins))  # for a prior without `pairs`
        by_set = np.split(model.class_bins.bins, model.n_sets) if model.n_sets > 1 else []
        class_bins = [ClassBins(own, self.n_bins) for own in by_set] or [model.class_bins]
        self.within = [SameOccasion(own, items.sample.booklets) for own in class_bins]
        self.sets = [_Set(own) for own in class_bins if model.n_occasions > 1]

    def total(self) -> np.ndarray:
        """(bins, bins), with 0 for two bins in different sets of attributes."""
        right, (correct, answers) = self.items.right[0], self.items.bin_counts()
        total = np.sum([own.total(right, self.model.items.item_of) for own in self.within], axis=0)
        np.fill_diagonal(total, correct * (1 - right) ** 2 + (answers - correct) * right**2)
        for own in self.sets:
            places = np.ix_(own.bins, own.bins)
            between = self.between[places] + own.between()
            total[places] += between + between.T
        return total

    def add(self, block: RowBlock) -> None:
        by_set = block.weighted.reshape(len(self.within), self.model.n_classes, -1)
        for within, weighted in zip(self.within, by_set, strict=True):
            within.add(block.rows.answers, weighted)
        if self.model.n_occasions == 1:
            return
        prior = self.model.prior(self.x[None], block.panel.covariates, self.dtype)
        likelihood = block.scaled_likelihood
        if not (pairs := getattr(prior, "pairs", None)):
            self._add_conditioned(block, prior, likelihood)
            return
        residuals = block.residuals.reshape(-1, self.model.n_occasions, *block.weights.shape)
        for earlier, later, joints in pairs(likelihood):
            for own, joint in zip(self.sets, joints[0], strict=True):
                both = residuals[own.bins, earlier], residuals[own.bins, later]
                own.add_pair(joint, block.weights, *both)

    @cached_property
    def _splits(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct ways in which bins split each set's classes in two.

        Returns flags (splits, B, 1, C, 1) for the side without the first class; each bin's
        split; and whether the bin is the side with the first class.
        """
        sides = np.zeros((self.n_bins, len(self.sets), 1, self.model.n_classes, 1), self.dtype)
        split_of = np.zeros(self.n_bins, dtype=np.intp)
        for number, own in enumerate(self.sets):
            apart = own.in_bin != own.in_bin[:, :1]
            first, split_of[own.bins] = distinct_rows(apart)
            sides[: len(first), number, 0, :, 0] = apart[first]
        with_first = np.asarray(self.membership[:: self.model.n_classes].any(axis=0))
        return sides[: split_of.max() + 1] + TINY, split_of, with_first

    def _add_conditioned(self, block: RowBlock, prior: Prior, likelihood: np.ndarray) -> None:
        """For any prior: an E-step for each occasion and split, with the class on one side."""
        model, (sides, split_of, with_first) = self.model, self._splits
        marginal = prior.marginalise(likelihood.copy())[0] + SMALLEST_MARGINAL[self.dtype]
        scale = (block.weights / marginal).astype(self.dtype)
        residuals = block.residuals.reshape(self.n_bins, model.n_occasions, -1)
        of_both_sides = block.bin_scores(block.weighted)
        joint = np.empty(block.weighted.shape, dtype=self.dtype)
        by_occasion = model.by_occasion(joint, len(block.weights))
        for earlier in range(model.n_occasions - 1):
            later = slice(earlier + 1, None)
            means = of_both_sides[:, later].sum(axis=1)
            self.between[with_first] += residuals[with_first, earlier] @ means.T
            for split, side in enumerate(sides):
                by_occasion[:] = likelihood
                by_occasion[earlier] *= side
                prior.marginalise(by_occasion)[1](scale)
                means = block.bin_scores(joint)[:, later].sum(axis=1)
                own = np.flatnonzero(split_of == split)
                signs = 1 - 2 * with_first[own, None]
                self.between[own] += signs * (residuals[own, earlier] @ means.T)


class _Set:
    """The products between occasions for one set of attributes, with its bins numbered from 0."""

    def __init__(self, class_bins: ClassBins) -> None:
        membership = class_bins.membership
        self.bins = np.flatnonzero(membership.any(axis=0))
        self.in_bin = membership[:, self.bins].T  # (bins, C)
        self.by_class = np.nonzero(self.in_bin.T)[1].reshape(len(membership), -1)  # (C, items)
        self.sums: np.ndarray | None = None  # (later class, earlier bin, later item)

    def add_pair(
        self, joint: np.ndarray, weights: np.ndarray, earlier: np.ndarray, later: np.ndarray
    ) -> None:
        """From (G, C, C, n) joint probabilities, and two occasions' (bins, G, n) residuals."""
        scale = weights / (joint.sum(axis=(1, 2)) + SMALLEST_MARGINAL[joint.dtype.type])
        if joint.dtype != np.float32:
            joint, scale = (joint * scale[:, None, None] + TINY).astype(np.float32), 1.0
        weighted = (earlier * scale).astype(np.float32)
        n_classes, n_items = self.by_class.shape
        if self.sums is None:
            self.sums = np.zeros((n_classes, len(self.bins), n_items))
        if weights.shape[1] < len(weights):  # many small strata are gathered for the products
            joint = np.moveaxis(joint, 0, 2).reshape(1, n_classes, n_classes, -1)
        later, weighted = (r.reshape(len(r), len(joint), -1) for r in (later, weighted))
        for stratum, own in enumerate(joint):
            for some in _chunks(n_classes, weighted[:, 0].size):
                scores = self.in_bin @ own[:, some].swapaxes(0, 1)
                scores *= weighted[:, stratum]
                self.sums[some] += scores @ later[self.by_class[some], stratum].mT

    def between(self) -> np.ndarray:
        """(bins, bins): the earlier occasions' by the later ones'."""
        total = np.zeros((len(self.bins), len(self.bins)))
        if self.sums is not None:
            places = np.arange(len(total))[:, None] * len(total) + self.by_class[:, None]
            np.add.at(total.ravel(), places.ravel(), self.sums.ravel())
        return total


def _chunks(n_classes: int, cells_per_class: int) -> Iterator[slice]:
    step = max(1, CHUNK_CELLS // max(1, cells_per_class))
    return (slice(start, start + step) for start in range(0, n_classes, step))
