"""Responses arranged for the E-step.

Equal rows are pooled. Persons with equal covariates form a stratum, which shares one prior. Strata
of about equal size form a panel, and a panel is cut into rectangular blocks that fit the cache.
Within a stratum the rows of a booklet lie together, and make a segment of their block.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from simstudy.cdm.foundations.booklets import Booklets, booklets_in
from simstudy.cdm.foundations.observations import Observations
from simstudy.cdm.foundations.profiles import distinct_rows, packed

BLOCK_CELLS = 100_000  # the largest array of a block, in numbers
FEWEST_ROWS = 128  # matrix products are slow on fewer


class Segment(NamedTuple):
    """Consecutive rows of one booklet."""

    rows: slice  # among a block's T·G·n
    span: slice  # the booklet's, in `Booklets.stack`
    design: np.ndarray  # (span, rows)
    transposed: np.ndarray  # a copy, since products with a transposed view are slower


class Answers:
    """A block's responses, as the E-step's products take them."""

    def __init__(self, flags: np.ndarray, booklet_of: np.ndarray, booklets: Booklets) -> None:
        """`flags` are the whole design, transposed: (T·G·n, 2·items + 2)."""
        self._flags, self._booklet_of, self._booklets = flags, booklet_of, booklets
        self.n_rows = len(flags)
        self._segments: dict[Booklets, list[Segment]] = {}

    def segments(self, booklets: Booklets) -> list[Segment]:
        """For the sample's booklets, or for those of some of its items."""
        if booklets not in self._segments:
            changes = (self._booklet_of[1:] != self._booklet_of[:-1]).nonzero()[0] + 1
            self._segments[booklets] = found = []
            for start, stop in pairwise([0, *changes.tolist(), self.n_rows]):
                span = booklets.spans[self._booklet_of[start]]
                flags = self._flags[start:stop].T[booklets.stack[span]]
                design = flags.astype(np.float32, order="C")
                found.append(Segment(slice(start, stop), span, design, design.T.copy()))
        return self._segments[booklets]

    @cached_property
    def design(self) -> np.ndarray:
        if self._booklets.complete:
            return self.segments(self._booklets)[0].design
        return self._flags[:, :-2].T.astype(np.float32, order="C")


class Rows(NamedTuple):
    """A block: `n` pooled rows from each of a panel's G strata."""

    answers: Answers
    weights: np.ndarray  # (G, n): persons in each row, by their sampling weights; 0 for padding
    pooled: np.ndarray  # (G, n): the number of the pooled row

    @property
    def design(self) -> np.ndarray:
        """(features, T·G·n) for all items: right answers, then 1 or which items were answered."""
        return self.answers.design


class Panel(NamedTuple):
    covariates: np.ndarray  # (G, covariates)
    sizes: np.ndarray  # (G,) persons
    blocks: list[Rows]


@dataclass(frozen=True)
class Sample:
    observations: Observations  # with a response for each row of the item table
    panels: list[Panel]
    row_of: np.ndarray  # each input row's pooled row
    n_rows: int
    complete: bool
    proportion_correct: np.ndarray  # (items,)
    booklets: Booklets

    @cached_property
    def n_strata(self) -> int:
        return sum(len(panel.sizes) for panel in self.panels)


def added(total: np.ndarray | None, part: np.ndarray) -> np.ndarray:
    """A running total over blocks, kept in double precision."""
    return part if total is None else np.add(total, part, dtype=float)


def arrange(
    observations: Observations, n_occasions: int, row_cost: int, stratum_cost: int
) -> Sample:
    """In rows of one occasion, or of all. The costs are array cells per row and per stratum."""
    whole = observations.responses.shape[1] == n_occasions
    given = observations if whole else observations.by_occasion()
    responses, covariates = given.responses, given.covariate_rows
    right, answered = given.right, given.answered
    complete, (n_persons, _, n_items) = bool(answered.all()), responses.shape
    keys = [packed(right.reshape(n_persons, -1))]
    if complete:
        booklets = Booklets(answered[0, :1], answered[0, :1])
        booklet_of = np.zeros((n_persons, n_occasions), dtype=np.intp)
    else:
        booklets, booklet_of = booklets_in(answered.reshape(-1, n_items), row_cost // n_occasions)
        booklet_of = booklet_of.reshape(n_persons, -1)
        keys = [booklet_of, packed(answered.reshape(n_persons, -1)), *keys]
    if covariates.shape[1]:
        first, stratum = distinct_rows(covariates)
        keys.insert(0, stratum[:, None])
    else:
        first, stratum = np.zeros(1, dtype=np.intp), np.zeros(n_persons, dtype=np.intp)
    person, row_of = distinct_rows(np.concatenate(keys, axis=1))
    weights = np.bincount(row_of, given.weights).astype(float)
    constants = np.zeros((n_persons, n_occasions, 2), dtype=bool)
    constants[..., 0] = True
    flags = np.concatenate([right, answered, constants], axis=2).swapaxes(0, 1)

    def block(pooled: np.ndarray, real: np.ndarray) -> Rows:
        persons = person[pooled.ravel()]
        own = flags[:, persons].reshape(-1, flags.shape[2])
        answers = Answers(own, booklet_of[persons].T.ravel(), booklets)
        return Rows(answers, weights[pooled] * real, pooled)

    lengths = np.bincount(stratum[person])
    starts = lengths.cumsum() - lengths
    panels = []
    for strata in _panels(lengths, row_cost, stratum_cost):
        blocks = [block(*cut) for cut in _cuts(starts[strata], lengths[strata], row_cost)]
        sizes = sum(rows.weights.sum(axis=1) for rows in blocks)
        panels.append(Panel(covariates[first[strata]], np.asarray(sizes), blocks))
    proportions = _proportions(panels, booklets, n_occasions)
    return Sample(observations, panels, row_of, len(person), complete, proportions, booklets)


def _panels(lengths: np.ndarray, row_cost: int, stratum_cost: int) -> Iterator[np.ndarray]:
    """Runs of strata that fit the cache together, and that padding wastes little on."""
    order = (-lengths).argsort(kind="stable")
    descending = -lengths[order]
    start = 0
    while start < len(order):
        alike = int(descending.searchsorted(0.7 * descending[start], side="right"))
        cost = stratum_cost + row_cost * min(FEWEST_ROWS, -descending[start])
        stop = min(alike, start + max(1, 4 * BLOCK_CELLS // cost))
        yield order[start:stop]
        start = stop


def _cuts(
    starts: np.ndarray, lengths: np.ndarray, row_cost: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each block of a panel, (G, n): its pooled rows, and which of them are not padding."""
    longest = int(lengths[0])
    count = -(-longest // max(FEWEST_ROWS, BLOCK_CELLS // (row_cost * len(starts))))
    for number in range(count):
        place = np.arange(longest * number // count, longest * (number + 1) // count)
        yield starts[:, None] + np.minimum(place, lengths[:, None] - 1), place < lengths[:, None]


def _proportions(panels: list[Panel], booklets: Booklets, n_occasions: int) -> np.ndarray:
    counts = np.zeros(len(booklets.stack))
    for block in (block for panel in panels for block in panel.blocks):
        weights = np.concatenate([block.weights] * n_occasions, axis=None, dtype=np.float32)
        for rows, span, design, _ in block.answers.segments(booklets):
            counts[span] += design @ weights[rows]
    booklets.share_constants(counts)
    totals = np.bincount(booklets.stack, counts, 2 * booklets.n_items)
    n_items = booklets.n_items
    right, answered = totals[:n_items], totals[n_items : 2 * n_items]
    return np.divide(right, answered, out=np.full(n_items, 0.5), where=answered > 0)
