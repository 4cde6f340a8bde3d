"""The part of `item_products` in which both items were answered at the same occasion.

A bin's residual is right − P·answered. So the posterior-weighted products of two residuals follow
from those of two rows of the design, which are one matrix product for all classes.
"""

from functools import cache

import numpy as np

from simstudy.cdm.foundations.booklets import Booklets
from simstudy.cdm.foundations.sample import Answers
from simstudy.cdm.inference.row_block import TINY
from simstudy.cdm.items.likelihood import ClassBins

CHUNK_CELLS, CHUNK_CLASSES = 80_000, 256
FEWEST_PERSONS = 1e-7  # a block skips the classes in which it expects fewer


class SameOccasion:
    """For one set of attributes.

    `products` has a row and a column for each bin's right answers, then for each bin's answers,
    then one for padding, as `ClassBins.places` numbers them.
    """

    def __init__(self, class_bins: ClassBins, booklets: Booklets) -> None:
        self.class_bins, self.booklets = class_bins, booklets.of_items(class_bins.items)
        self.places = class_bins.places(self.booklets, 1)
        self.counts = np.zeros(self.places.shape)
        self.products = np.zeros((2 * class_bins.n_bins + 1,) * 2)

    def add(self, answers: Answers, weighted: np.ndarray) -> None:
        """`weighted` is a block's posterior (C, rows), times each row's persons."""
        (occupied,) = (weighted.sum(axis=1) > FEWEST_PERSONS).nonzero()
        for start in range(0, len(occupied), CHUNK_CLASSES):
            classes = occupied[start : start + CHUNK_CLASSES]
            by_row = (weighted[classes].T + TINY).astype(np.float32, order="C")
            self._add(answers, classes, by_row)

    def _add(self, answers: Answers, classes: np.ndarray, by_row: np.ndarray) -> None:
        for rows, span, design, _ in answers.segments(self.booklets):
            posterior, places = by_row[rows], self.places[span].take(classes, axis=1)
            self.counts[span, classes] += design @ posterior
            pairs = _pairs(self.booklets.n_varying(span))
            step = max(8, CHUNK_CELLS // max(posterior.shape))
            for start in range(0, pairs.shape[1], step):
                first, second = pairs[:, start : start + step]
                both = design.take(first, axis=0)
                both *= design.take(second, axis=0)
                cells = places[first] * len(self.products) + places[second]
                sums = (both @ posterior).astype(float)
                np.add.at(self.products.ravel(), cells.ravel(), sums.ravel())

    def total(self, right: np.ndarray, item_of: np.ndarray) -> np.ndarray:
        """(bins, bins), for bins with probabilities `right`. The diagonal is not valid."""

        def residuals(by_place: np.ndarray) -> np.ndarray:
            of_right, of_answered = by_place[:-1].reshape(2, len(right), -1)
            return np.asarray(of_right - right[:, None] * of_answered)

        half = residuals(residuals(self.products).T)
        # An item that a whole booklet answered has the row of 1 for its `answered`.
        for span, always in zip(self.booklets.spans, self.booklets.always, strict=True):
            counts = np.zeros((len(self.products), self.places.shape[1]))
            np.put_along_axis(counts, self.places[span], self.counts[span], axis=0)
            persons = self.counts[span][self.booklets.n_varying(span)]
            constants = self.class_bins.membership * (right * always[item_of])
            half += (constants.T * (persons / 2) - residuals(counts)) @ constants
        return half + half.T


@cache
def _pairs(count: int) -> np.ndarray:
    return np.array(np.triu_indices(count, 1))
