"""S-X² (Orlando & Thissen 2000): right answers at each sum score, observed against expected.

A person's expected answer is E = P(right | their sum score, the items that they answered, their
covariates). Over groups of persons with equal scores, S-X² = Σ (Σ (x − E))² / Σ E(1 − E), which is
the published statistic when everyone has the same items and covariates.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simstudy.cdm.diagnostics.unavailable import Unavailable
from simstudy.cdm.fitted import Fitted
from simstudy.cdm.foundations.links import FLOOR
from simstudy.cdm.foundations.profiles import all_profiles, distinct_rows
from simstudy.cdm.inference.posteriors import profile_probabilities

FEWEST_EXPECTED = 1.0  # right answers, and wrong ones, in a group
MAX_WORK = 1e11  # multiplications; about half a minute
MAX_CELLS = 2e7  # profiles × bins
CHUNK_CELLS = 2**19
RAREST_SCORE = 1e-10  # rounding errors would swamp what follows from a score that is less likely


class Residuals(NamedTuple):
    """One item's, for each group of scores, in standard deviations. Their squares sum to S-X²."""

    item: int
    values: np.ndarray  # (groups,)
    slopes: np.ndarray  # (groups, its bins): of the expected answers, by its probabilities


def residuals(fitted: Fitted) -> Iterator[Residuals]:
    """For each occasion and item."""
    item_of = fitted.model.items.item_of
    for occasion in range(fitted.model.setting.n_occasions):
        sums, slopes = _by_score(fitted, occasion)
        for item, (right, expected, wrong, variance) in enumerate(sums.transpose(2, 0, 1)):
            if starts := _group_starts(expected.tolist(), wrong.tolist()):
                sd = np.sqrt(np.add.reduceat(variance, starts).clip(FEWEST_EXPECTED / 2))
                own = np.add.reduceat(slopes[:, item_of == item], starts) / sd[:, None]
                yield Residuals(item, np.add.reduceat(right - expected, starts) / sd, own)


def _by_score(fitted: Fitted, occasion: int) -> tuple[np.ndarray, np.ndarray]:
    """Sums over the persons with each score, without those who have all right or all wrong.

    (4, scores, items) of right answers, expected right and wrong ones, and their variance; and
    (scores, bins) of the slopes.
    """
    model, covariates = fitted.model, fitted.observations.covariate_rows
    right, answered = fitted.responses[:, occasion] == 1, fitted.answered[:, occasion]
    scores, lengths = right.sum(axis=1), answered.sum(axis=1)
    mixed = np.flatnonzero((scores > 0) & (scores < lengths))
    sums = np.zeros((4, lengths.max() + 1, model.setting.n_items))
    slopes = np.zeros((lengths.max() + 1, model.items.n_bins))
    if not len(mixed):
        return sums, slopes
    # Tests of different lengths are grouped by the share right.
    groups = np.rint(scores / lengths.clip(1) * np.median(lengths[mixed])).astype(int)
    np.add.at(sums[0], groups[mixed], right[mixed].astype(float))
    keys = np.column_stack([np.packbits(answered, axis=1), scores, covariates])
    first, kind = distinct_rows(keys[mixed])
    counts, n_profiles = np.bincount(kind), 2**model.setting.n_attributes
    _check_work(fitted, len(first), lengths.max())
    step = max(1, CHUNK_CELLS // max(n_profiles, model.items.n_bins))
    for chunk in (slice(start, start + step) for start in range(0, len(first), step)):
        some = mixed[first[chunk]]
        rows, stratum = distinct_rows(np.column_stack([0 * some, covariates[some]]))
        shares = profile_probabilities(model, fitted.x[None], covariates[some[rows]])[0]
        shares = shares[stratum, occasion % model.n_occasions]
        expected, by_bin = given_score(fitted, shares, answered[some], scores[some])
        members = (groups[some] == np.arange(len(slopes))[:, None]) * counts[chunk].astype(float)
        wrong = answered[some] - expected
        sums[1:] += members @ np.array([expected, wrong, expected * wrong])
        slopes += members @ by_bin
    return sums, slopes


def given_score(
    fitted: Fitted, shares: np.ndarray, answered: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """P(right | score) as (persons, items), and its slopes (persons, bins); 0 if not answered.

    `shares` is (persons, profiles). The score's distribution is the inverse Fourier transform of
    Π (1 − P + P·ω). That gives what Lord and Wingersky's recursion does, but an item is left out
    by a division, and each frequency is a few matrix products.
    """
    items = fitted.model.items
    correct = items.bin_probabilities(fitted.model.split(fitted.x[None])[0])[0]
    correct, item_of = correct.clip(FLOOR, 1 - FLOOR), items.item_of
    bins = items.bins(all_profiles(items.setting.n_attributes))
    member = (bins[:, item_of] == np.arange(items.n_bins)).T.astype(float)
    first, pattern = distinct_rows(np.packbits(answered, axis=1))
    patterns = answered[first].astype(float)
    size = int(answered.sum(axis=1).max() + 1) | 1  # odd, so that no factor is 0
    # The chances of the score; and of a bin with the other items giving that score, or one less.
    marginal, rest = np.zeros(len(scores)), np.zeros((2, items.n_bins, len(scores)))
    for frequency in range(size // 2 + 1):  # the others are their conjugates
        angle = 2j * np.pi * frequency / size
        factors = 1 - correct + correct * np.exp(angle)
        logs = np.ascontiguousarray(np.log(factors)[bins].T).view(float)
        terms = np.exp((patterns @ logs).view(complex))[pattern] * shares
        terms *= (np.exp(-angle * scores) * (2 if frequency else 1) / size)[:, None]
        marginal += terms.real.sum(axis=1)
        by_bin = (member @ np.ascontiguousarray(terms.T).view(float)).view(complex)
        by_bin *= 1 / factors[:, None]
        rest[0] += by_bin.real
        rest[1] += (by_bin * np.exp(angle)).real
    same, less = rest.mT * (answered[:, item_of] / marginal.clip(RAREST_SCORE)[:, None])
    expected = (less * correct) @ (item_of[:, None] == np.arange(answered.shape[1]))
    expected, rare = expected.clip(0, 1), marginal < RAREST_SCORE
    expected[rare] = (answered * (scores / answered.sum(axis=1))[:, None])[rare]
    return expected, less + expected[:, item_of] * (same - less)


def _group_starts(right: list[float], wrong: list[float]) -> list[int]:
    """A score with too few expected answers joins the next; what is left joins the last group."""
    starts, n_right, n_wrong = [0], 0.0, 0.0
    for score, (more_right, more_wrong) in enumerate(zip(right, wrong, strict=True)):
        n_right, n_wrong = n_right + more_right, n_wrong + more_wrong
        if min(n_right, n_wrong) >= FEWEST_EXPECTED:
            starts.append(score + 1)
            n_right = n_wrong = 0.0
    return starts[:-1]


def _check_work(fitted: Fitted, n_kinds: int, length: int) -> None:
    """A complex exponential costs about as much as 200 multiplications in a matrix product."""
    setting = fitted.model.setting
    per_kind = (200 + fitted.model.items.n_bins) * int(length) << setting.n_attributes
    work = setting.n_occasions * (n_kinds + int(length)) * per_kind
    if work > MAX_WORK or fitted.model.items.n_bins << setting.n_attributes > MAX_CELLS:
        raise Unavailable(
            f"it would take too long for {2**setting.n_attributes:,} profiles and {n_kinds:,} "
            "combinations of score, items answered and covariates"
        )
