"""A test's items as one parameter vector.

An item with a free probability for each bin is held as angles, P = sin²(x). There
the complete-data information is constant and P = 0 or 1 is an ordinary maximum, so estimates on a
boundary converge as fast as any. Other items are held as effects on their link's scale.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.cdm.foundations.geometry import Limits
from simstudy.cdm.foundations.links import EDGE
from simstudy.cdm.foundations.profiles import profile_index
from simstudy.cdm.foundations.setting import Setting
from simstudy.cdm.items.base import Form, ItemModel
from simstudy.errors import InputError

MAX_ATTRIBUTES_PER_ITEM = 10
# Of one response. Uncapped, a probability at 0 or 1 could never leave.
MOST_EXPECTED, MOST_OBSERVED = 50.0, 1e4
CLEARLY_WORSE = 0.02  # in the proportion correct


class Family(NamedTuple):
    """The items of one model with the same number of attributes and the same possible patterns."""

    model: ItemModel
    form: Form
    items: np.ndarray
    attributes: np.ndarray  # (items, k)
    bins: slice  # in the vector of bin probabilities
    where: slice  # in the parameter vector

    def by_item(self, bins: np.ndarray) -> np.ndarray:
        """(..., all bins) -> (..., this family's items, their bins)."""
        return bins[..., self.bins].reshape(*bins.shape[:-1], len(self.items), -1)

    def by_pattern(self, bins: np.ndarray) -> np.ndarray:
        return self.by_item(bins)[..., self.form.bin_of]


class ItemBank:
    def __init__(
        self,
        setting: Setting,
        models: Sequence[type[ItemModel]],
        monotone: bool = False,
        profiles: np.ndarray | None = None,
    ) -> None:
        """`profiles` (any, attributes) are those that can occur, if not all can."""
        self.setting = setting
        self.monotone, self.profiles = monotone, profiles
        self.families = list(_families(setting, models, profiles))
        self.linear = [family for family in self.families if not family.form.saturated]
        self.size = self.families[-1].where.stop
        self.n_bins = self.families[-1].bins.stop
        self.n_angles = self.linear[0].where.start if self.linear else self.size
        self.item_of = np.concatenate([f.items.repeat(len(f.form.level)) for f in self.families])
        self.level = np.concatenate([f.form.level for f in self.families for _ in f.items])
        self.limits = [limits for f in self.families if (limits := _limits(f, monotone))]
        self.labels: dict[tuple, tuple[np.ndarray, list[str]]] = {}  # of the blocks reported so far

    def bins(self, profiles: np.ndarray) -> np.ndarray:
        """(profiles, items): the bin that each profile falls in at each item."""
        bins = np.empty((len(profiles), self.setting.n_items), dtype=np.intp)
        for f in self.families:
            first = np.arange(f.bins.start, f.bins.stop, len(f.form.level))
            bins[:, f.items] = first + f.form.bin_of[profile_index(profiles[:, f.attributes])]
        return bins

    def response(self, x: np.ndarray, floor: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's probability (batch, bins), and its derivative by angle or predictor.

        The probabilities are squeezed to lie `floor` inside 0 and 1.
        """
        tangent = np.tan(x[:, : self.n_angles])  # far quicker than a sine and a cosine
        double = 2.0 / (1.0 + tangent * tangent)  # of P(wrong)
        probabilities, slopes = [(1 - floor) + (floor - 0.5) * double], [tangent * double]
        if not self.linear:
            return probabilities[0], slopes[0]
        for f in self.linear:
            predictor = x[:, f.where].reshape(-1, f.form.design.shape[1]) @ f.form.design.T
            probability, slope = f.model.link.response(predictor.reshape(len(x), -1))
            probabilities.append(floor + (1 - 2 * floor) * probability)
            slopes.append(slope)
        probability = np.maximum(np.concatenate(probabilities, axis=1), floor)
        return np.minimum(probability, 1 - floor), np.concatenate(slopes, axis=1)

    def chain(self, by_predictor: np.ndarray) -> np.ndarray:
        """Derivatives by each bin's angle or predictor -> derivatives by the parameters."""
        if not self.linear:
            return by_predictor
        effects = [f.by_item(by_predictor) @ f.form.design for f in self.linear]
        flat = [effect.reshape(len(by_predictor), -1) for effect in effects]
        return np.concatenate([by_predictor[:, : self.n_angles], *flat], axis=1)

    def information(
        self, correct: np.ndarray, total: np.ndarray, right: np.ndarray, slope: np.ndarray
    ) -> list[np.ndarray]:
        """Complete-data information, from each bin's expected counts and its probability.

        Near 0 and 1 a few contrary responses make the likelihood far steeper than expected.
        """
        pieces = [4 * total[:, : self.n_angles] + 0.1]
        if self.linear:
            squares, wrong, size = slope * slope, 1 - right, total + 0.025
            expected = size * np.minimum(squares / (right * wrong), MOST_EXPECTED)
            observed = squares * (correct / right**2 + (total - correct) / wrong**2)
            weight = np.maximum(expected, np.minimum(observed, MOST_OBSERVED * size))
            for f in self.linear:
                pieces.append((f.by_item(weight)[:, :, None] * f.form.design.T) @ f.form.design)
        return pieces

    def match(self, probabilities: np.ndarray) -> np.ndarray:
        """The parameters that come nearest to (batch, bins) probabilities."""
        parts = [np.arcsin(np.sqrt(probabilities[:, : self.n_angles]))]
        for f in self.linear:
            effects = f.model.link.scale(f.by_item(probabilities)) @ f.form.solve.T
            parts.append(effects.reshape(len(probabilities), -1))
        return np.concatenate(parts, axis=1)

    def starts(self, rng: np.random.Generator, count: int, correct: np.ndarray) -> np.ndarray:
        """Starts around each item's proportion correct. The first is not random."""
        low, high = np.full((2, count, len(correct)), 0.45)
        level = self.level[None].repeat(count, axis=0)
        if count > 1:
            low[1:], high[1:] = rng.uniform(0.1, 0.9, (2, count - 1, len(correct)))
            level[1:] **= np.exp(rng.normal(0, 1.2, (count - 1, self.n_bins)))
        correct = 0.01 + 0.98 * correct
        low, high = (correct * low)[:, self.item_of], (1 - (1 - correct) * high)[:, self.item_of]
        return self.match(low + (high - low) * level)

    def edge_offsets(self, x: np.ndarray) -> np.ndarray:
        """Each angle's signed distance from probability 0 or 1; infinite for other parameters."""
        offsets = (x + np.pi / 4) % (np.pi / 2) - np.pi / 4
        offsets[:, self.n_angles :] = np.inf
        return offsets

    def extreme(self, x: np.ndarray) -> np.ndarray:
        """(bins,) whether the probability is 0 or 1."""
        return np.abs(self.response(x[None])[0][0] - 0.5) > 0.5 - EDGE

    def held(self, x: np.ndarray) -> np.ndarray:
        """Directions in which the estimate is at a boundary, as rows."""
        bins = np.flatnonzero(self.extreme(x))
        rows = [limit.active(x) for limit in self.limits]
        if len(bins):
            rows.append(self.chain((bins[:, None] == np.arange(self.n_bins)).astype(float)))
        return np.vstack([np.zeros((0, self.size)), *rows])

    @cached_property
    def _gains(self) -> np.ndarray:
        gains = np.zeros((self.n_bins, self.setting.n_attributes))
        for f in self.families:
            bins = f.by_item(np.arange(self.n_bins))
            gains[bins[:, :, None], f.attributes[:, None, :]] = f.form.gains
        return gains

    def reversed_attributes(self, x: np.ndarray) -> np.ndarray:
        """(batch, attributes): where masters do worse than others, over all the items."""
        return self.response(x)[0] @ self._gains < -1e-6

    def contrary_share(self, correct: np.ndarray, total: np.ndarray) -> float:
        """From each bin's expected right answers and answers; see `Items.contrary_share`."""
        sums = np.zeros((2, 2, *self.setting.q_matrix.shape))
        for by_side, side in zip(sums, (self._gains > 1e-9, self._gains < -1e-9), strict=True):
            for by_item, counts in zip(by_side, (correct, total), strict=True):
                np.add.at(by_item, self.item_of, side * counts[:, None])
        masters, others = sums[:, 0] / np.where(sums[:, 1] > 0, sums[:, 1], np.nan)
        return float((masters < others - CLEARLY_WORSE).sum() / self.setting.q_matrix.sum())

    def flipped(self, x: np.ndarray, flips: np.ndarray) -> np.ndarray:
        """Relabels the flagged attributes in every item whose model allows it."""
        probabilities = self.response(x[None])[0][0]
        for f in self.families:
            patterns = np.arange(len(f.form.bin_of))
            swapped = patterns ^ profile_index(flips[f.attributes])[:, None]
            table = np.take_along_axis(f.by_pattern(probabilities), swapped, axis=1)
            bins = table[:, f.form.representatives]
            allowed = (bins[:, f.form.bin_of] == table).all(axis=1)
            f.by_item(probabilities)[allowed] = bins[allowed]
        return self.match(probabilities[None])[0]


def _families(
    setting: Setting, models: Sequence[type[ItemModel]], profiles: np.ndarray | None
) -> Iterator[Family]:
    """Saturated families come first, so that all angles are one slice."""
    members: dict[tuple[type[ItemModel], int, tuple[int, ...]], list[int]] = {}
    for item, key in enumerate(zip(models, setting.q_matrix.sum(axis=1).tolist(), strict=True)):
        if key[1] > MAX_ATTRIBUTES_PER_ITEM:
            raise InputError(
                f"{setting.item_names[item]} needs {key[1]} attributes. "
                f"An item may need at most {MAX_ATTRIBUTES_PER_ITEM}.",
                key="q_matrix",
            )
        impossible = () if profiles is None else _absent(profiles[:, setting.q_matrix[item] == 1])
        members.setdefault((*key, impossible), []).append(item)
    first_bin = parameter = 0
    forms = {key: key[0].form(*key[1:]) for key in members}
    for model, k, impossible in sorted(members, key=lambda key: (not forms[key].saturated, key[1])):
        form, items = forms[model, k, impossible], np.array(members[model, k, impossible])
        attributes = np.nonzero(setting.q_matrix[items])[1].reshape(-1, k)
        bins = slice(first_bin, first_bin + len(items) * form.design.shape[0])
        where = slice(parameter, parameter + len(items) * form.design.shape[1])
        yield Family(model(), form, items, attributes, bins, where)
        first_bin, parameter = bins.stop, where.stop


def _absent(patterns: np.ndarray) -> tuple[int, ...]:
    """The numbers of the patterns that are not among these."""
    return tuple(np.setdiff1d(np.arange(2 ** patterns.shape[1]), profile_index(patterns)).tolist())


def _limits(family: Family, monotone: bool) -> Limits | None:
    form, link = family.form, family.model.link
    if form.saturated and not monotone:
        return None
    if form.saturated:
        design, low, high = np.eye(len(form.design)), 1e-4, np.pi / 2 - 1e-4
    else:
        design, low, high = form.design, link.low, link.high
    lowest, highest, steps = design, design, design[:0]
    if monotone:  # every bin then lies between those of no mastery and full mastery
        lowest, highest = design[form.bin_of[:1]], design[form.bin_of[-1:]]
        steps = np.unique(form.steps @ design, axis=0)
    bounds = np.repeat([low, -high, 0], [len(lowest), len(highest), len(steps)])
    return Limits(family.where, np.vstack([lowest, -highest, steps]), bounds)
