"""The search for the global maximum.

Starts are tried in rounds. While they end at one maximum, a few are enough. Otherwise each round
tries some far from all maxima so far, and some near the most promising.

A round depends only on the seed and the rounds before it, and the best maximum is only ever
replaced by a higher one. So a search with more starts contains every search with fewer.
"""

import logging
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from simstudy.blas import ThreadpoolController
from simstudy.cdm.estimation.climbs import SAME_MAXIMUM, climb
from simstudy.cdm.estimation.maxima import Maxima, Region
from simstudy.cdm.estimation.optimiser import Ascent
from simstudy.cdm.estimation.starts import Starts
from simstudy.cdm.foundations.sample import Sample
from simstudy.cdm.model import Model
from simstudy.errors import InputError

AGREEING = 3  # far starts that must reach one maximum
ROUND = 10  # starts, once they disagree
EXPLORING = 30  # until so many starts, half of a round's are far ones; then a fifth
# The most starts, and the most array cells in one E-step of them all: by default, and in a shaking.
BUDGET, SHAKING = (500, 40_000_000), (40, 200_000)
CONSTRAINED_COST = 2.5  # of a start with limits on the items, in free starts
SLOW_CLIMB = 80  # steps; on so flat a likelihood three starts can agree by chance
SPARSE_ERROR = 0.1  # the complete-data standard error of an item's angle with 25 persons

log = logging.getLogger(__name__)


class Confirmation(NamedTuple):
    """How well the search confirmed its maximum."""

    n_starts: int
    n_climbed: int  # starts that were run to a maximum
    n_at_best: int  # of those, how many reached this one
    lead: float  # over the next best maximum; NaN if there is none
    n_set_aside: int  # climbs that ended higher, where attributes had lost their meaning


class Maximum(NamedTuple):
    model: Model  # with quadrature fine enough for `x`
    x: np.ndarray
    log_likelihood: float
    converged: bool
    n_steps: int
    confirmation: Confirmation


@cache
def _threads() -> ThreadpoolController:
    # Once glibc has freed a block this large it reuses smaller ones (mallopt(3), M_MMAP_THRESHOLD).
    # Otherwise each temporary array is mapped afresh, and page faults take a quarter of the time.
    np.empty(30_000_000, dtype=np.uint8)
    return ThreadpoolController()


def one_thread() -> Any:
    """The products are too small to share out, and results must not depend on the thread count."""
    return _threads().limit(limits=1, user_api="blas")


def maximise(
    model: Model,
    sample: Sample,
    rng: np.random.Generator,
    n_starts: int | None = None,
    prior_weight: float = 0.0,
    first: np.ndarray | None = None,
) -> Maximum:
    """The best maximum of `n_starts` or more starts, rounded up to the end of a round.

    By default the data decide how many. More than ROUND only add to those, so that asking for many
    is never worse than asking for none. `first` is the first start if given: with one start, this
    climbs on from given estimates.
    """
    fewest = most = n_starts or 1
    if n_starts is None or n_starts > ROUND:
        least = EXPLORING if model.sparse else ROUND  # most classes are empty and cost nothing
        cost = CONSTRAINED_COST if model.items.limits else 1
        most = max(fewest, least, int(_affordable(model, sample, *BUDGET) / cost / ROUND) * ROUND)
    log.info("start 1 of at most %d", most)
    with np.errstate(all="ignore"):  # a trial step may overflow; it is then rejected
        search = Search(Starts(model, sample, rng), prior_weight, first)
        while search.n_starts < fewest or (search.n_starts < most and not search.is_over()):
            best = search.maxima.best.log_likelihood[0]
            log.info("%d of at most %d starts, log-likelihood %.2f", search.n_starts, most, best)
            search.next_round()
    end = search.maxima.best
    log_likelihood, converged = float(end.log_likelihood[0]), end.converged()[0]
    return Maximum(
        end.model, end.x[0], log_likelihood, converged, end.n_steps, search.confirmation()
    )


def _affordable(model: Model, sample: Sample, most: int, cells: int) -> int:
    """A number of starts. Small samples have more local maxima, and cheaper starts."""
    each = sample.n_rows * model.row_cost + sample.n_strata * model.attributes.costs[1]
    return min(cells // each, most)


class Search:
    def __init__(self, starts: Starts, prior_weight: float, first: np.ndarray | None) -> None:
        """Climbs from one start, and from more only if that breaks down."""
        self.starts, self.prior_weight, self.n_starts = starts, prior_weight, 0
        ends = self._climb(starts.fixed_and_random(1) if first is None else first[None])
        while not ends and self.n_starts < ROUND:
            ends = self._climb(starts.random(1))
        if not ends:
            raise InputError(
                f"the likelihood is not a finite number from any of {ROUND} starts. Check any "
                "fixed values and any model of your own."
            )
        self.maxima = Maxima(ends[0])
        self.is_flat = self.maxima.best.n_steps > SLOW_CLIMB
        self.n_far = 1  # far starts that were climbed
        self.n_at_last_gain = self.n_starts
        self.shaken_value = -np.inf  # of the last maximum that was shaken

    def next_round(self) -> None:
        if self.n_starts < AGREEING:
            self._run(self.starts.random(AGREEING - self.n_starts))
        elif self._has_settled() and self._needs_shaking():
            self._shake()
        elif self._has_settled() and self._n_far_at_best() >= AGREEING:
            self._screen()
        else:
            self._search_near_and_far()

    def is_over(self) -> bool:
        return self._has_settled() and not self._needs_shaking()

    def _has_settled(self) -> bool:
        """Whether the starts agree, or many have gained nothing: more, the rougher the data."""
        if self.is_flat and self.n_starts < EXPLORING:
            return False
        if self._n_far_at_best() >= max(AGREEING, 0.7 * self.n_far):
            return True
        spread = self.maxima.spread()
        return self.n_starts - self.n_at_last_gain >= 7 + spread * max(5, spread / 2)

    def _n_far_at_best(self) -> int:
        return sum(self.maxima.is_best(region.first_value) for region in self.maxima.regions)

    def _needs_shaking(self) -> bool:
        """Every start may miss a maximum that differs only in a probability of few persons."""
        best = self.maxima.best
        sparse = (best.metric.diagonal[0, : best.model.items.n_angles] > SPARSE_ERROR**2).any()
        return bool(sparse) and not self.maxima.is_best(self.shaken_value)

    def _shake(self) -> None:
        count = _affordable(self.starts.model, self.starts.sample, *SHAKING)
        count = max(5, count // 5 * 5) - self.n_starts % 5  # which keeps the total a round number
        self.shaken_value = self.maxima.value
        origin = max(self.maxima.regions, key=lambda region: region.value)
        self._run(self.starts.shaken(self.maxima.best, count), [origin] * count)

    def _screen(self) -> None:
        """Where starts agree, further ones only take a few steps, and their leader climbs."""
        total = 20 if self.n_starts < 20 else self.n_starts // 100 * 100 + 100
        self._run(self.starts.screened(total - self.n_starts))
        self.n_starts = total

    def _search_near_and_far(self) -> None:
        count = ROUND - self.n_starts % ROUND
        n_far = count // (2 if self.n_starts < EXPLORING else 5)
        origins = self.maxima.promising(count - n_far)
        near = np.array([region.x for region in origins])
        moves = self.starts.redrawn, self.starts.resampled, self.starts.reinterpreted
        for first, move in enumerate(moves[: len(near)]):
            near[first :: len(moves)] = move(near[first :: len(moves)])
        self._run(np.vstack([near, self.starts.settled(self.starts.random(n_far))]), origins)

    def _run(self, x: np.ndarray, origins: Sequence[Region] = ()) -> None:
        """Climbs from a batch, whose leading starts are near their `origins`."""
        maxima, before = self.maxima, self.maxima.value
        ends = self._climb(x, before)
        self.n_far += len(x) - len(origins)
        for place in sorted(ends, key=lambda place: -ends[place].value[0]):
            maxima.add(ends[place], origins[place] if place < len(origins) else None)
        if maxima.value - before > SAME_MAXIMUM and maxima.value - before > maxima.spread() / 20:
            self.n_at_last_gain = self.n_starts

    def _climb(self, x: np.ndarray, best: float = -np.inf) -> dict[int, Ascent]:
        self.n_starts += len(x)
        return climb(Ascent(self.starts.model, self.starts.sample, x, self.prior_weight), best)

    def confirmation(self) -> Confirmation:
        maxima = self.maxima
        lower = [value for value in maxima.values if not maxima.is_best(value)]
        return Confirmation(
            self.n_starts,
            len(maxima.values) + len(maxima.set_aside),
            len(maxima.values) - len(lower),
            maxima.value - max(lower, default=np.nan),
            sum(value > maxima.value + SAME_MAXIMUM for value in maxima.set_aside),
        )
