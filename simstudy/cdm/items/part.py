"""The item part of a model: all that the rest of the code may ask of items.

A bin is a set of one item's attribute patterns that share a probability. Bins are numbered
through the whole test. Methods take one parameter vector, or a batch (S, size) where they say so.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from simstudy.cdm.foundations.links import Precision
from simstudy.cdm.foundations.profiles import (
    all_profiles,
    customary_order,
    profile_index,
    profile_labels,
)
from simstudy.cdm.foundations.sample import Sample
from simstudy.cdm.foundations.setting import Setting
from simstudy.cdm.foundations.values import Block, Values
from simstudy.cdm.items import scales
from simstudy.cdm.items.bank import Family, ItemBank
from simstudy.cdm.items.fixed_items import fixed_values
from simstudy.cdm.items.likelihood import ClassBins, ItemLikelihood


class Patterns(NamedTuple):
    """Every pattern of every item, by item and then in the customary order."""

    items: np.ndarray
    labels: np.ndarray  # such as "10", over the item's own attributes
    bins: np.ndarray
    possible: np.ndarray  # False where a hierarchy rules the pattern out


class Items:
    """A bank of items. Its parameters lead the vector; a subclass may add its own after them."""

    n_nodes = 1
    covariate_names: Sequence[str] = ()
    plain = True  # whether a probability depends on the profile alone
    over_time = False  # whether it ties a person's occasions together
    rate_blocks: Sequence[str] = ()  # per unit of time; with `over_time`, the rest are at time 0
    residual_sd = 0.0  # of an error term in the logits
    fixed_values: np.ndarray | None = None  # (size,), with NaN for what is estimated

    def __init__(self, bank: ItemBank) -> None:
        self._bank, self.setting = bank, bank.setting
        self.size, self.limits, self.monotone = bank.size, bank.limits, bank.monotone
        self.n_bins, self.item_of = bank.n_bins, bank.item_of  # each bin's item
        self.n_angles = bank.n_angles  # the leading parameters, each one bin's probability

    # Probabilities. With person effects, they are those at covariates and effects of 0.

    def bins(self, profiles: np.ndarray) -> np.ndarray:
        """(profiles, items): the bin that each profile falls in at each item."""
        return self._bank.bins(profiles)

    def patterns(self) -> Patterns:
        by_item = {}
        for family in self._bank.families:
            k = family.attributes.shape[1]
            order = customary_order(k)
            labels, possible = np.array(profile_labels(k))[order], family.form.possible[order]
            bins = family.by_pattern(np.arange(self.n_bins))[:, order]
            for item, own in zip(family.items.tolist(), bins, strict=True):
                by_item[item] = self.item_of[own], labels, own, possible
        columns = zip(*(by_item[item] for item in sorted(by_item)), strict=True)
        return Patterns._make(map(np.concatenate, columns))

    def bin_probabilities(self, x: np.ndarray) -> np.ndarray:
        """P(correct) as (S, bins), for a batch."""
        return self._bank.response(x)[0]

    def probabilities(self, x: np.ndarray, profiles: np.ndarray) -> np.ndarray:
        """P(correct) as (profiles, items)."""
        return np.asarray(self.bin_probabilities(x[None])[0][self.bins(profiles)])

    def by_parameters(self, x: np.ndarray, by_probability: np.ndarray) -> np.ndarray:
        """Derivatives (any, bins) -> (any, size), each column up to a factor that is never 0."""
        return self._bank.chain(by_probability * self._slopes(x))

    def by_effects(self, x: np.ndarray, by_probability: np.ndarray) -> np.ndarray:
        """Derivatives (any, bins) -> those by each item's effects, in the items' order."""
        by_predictor = by_probability * self._slopes(x)
        effects: dict[int, np.ndarray] = {}
        for family in self._bank.families:
            own = family.by_item(by_predictor).swapaxes(0, 1) @ family.form.design
            effects |= dict(zip(family.items.tolist(), own, strict=True))
        return np.hstack([effects[item] for item in sorted(effects)])

    @property
    def parameter_items(self) -> np.ndarray:
        """The item of each of the leading parameters, which belong to one item each."""
        families = self._bank.families
        sizes = ((f.where.stop - f.where.start) // len(f.items) for f in families)
        return np.concatenate([f.items.repeat(n) for f, n in zip(families, sizes, strict=True)])

    def _slopes(self, x: np.ndarray) -> np.ndarray:
        slopes: np.ndarray = self._bank.response(x[None])[1][0]
        slopes[: self.n_angles] = 1  # by the probability itself, which moves at 0 and 1 too
        return slopes

    # The likelihood, and simulation.

    def likelihood(
        self, x: np.ndarray, class_bins: ClassBins, sample: Sample, dtype: Precision
    ) -> ItemLikelihood:
        """For a batch."""
        return ItemLikelihood(self._bank, x, class_bins, sample, dtype)

    def refined(self, x: np.ndarray) -> "Items":
        """These items with quadrature fine enough for the batch `x`; `self` if it already is."""
        return self

    def simulate(
        self, x: np.ndarray, profiles: np.ndarray, covariates: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """P(correct) as (persons, occasions, items), with any person effects drawn."""
        index = profile_index(profiles)
        drawn = np.bincount(index.ravel(), minlength=2 ** profiles.shape[-1]) > 0
        correct = self.probabilities(x, all_profiles(profiles.shape[-1])[drawn])
        return np.asarray(correct[(drawn.cumsum() - 1)[index]])

    # Starts.

    def starts(self, rng: np.random.Generator, count: int, correct: np.ndarray) -> np.ndarray:
        """(count, size), around each item's proportion correct. The first is not random."""
        return self.extended(self._bank.starts(rng, count, correct))

    def matching(self, bin_probabilities: np.ndarray) -> np.ndarray:
        """(S, size): the parameters that come nearest to (S, bins) probabilities."""
        return self.extended(self._bank.match(bin_probabilities))

    def nearest(self, probabilities: np.ndarray) -> np.ndarray:
        """A start near (2^K, items) probabilities, which any item model may have given."""
        bins = self.bins(all_profiles(self.setting.n_attributes))
        weights = np.ones(bins.shape)
        if self._bank.profiles is not None:  # the others count only where a bin has nothing else
            weights[profile_index(self._bank.profiles)] = 1e9
        sums = np.bincount(bins.ravel(), (weights * probabilities).ravel())
        means = sums / np.bincount(bins.ravel(), weights.ravel())
        return self.matching(means.clip(0.005, 0.995)[None])[0]

    def simplified(self) -> "Items":
        """These items without person effects, in which starts are cheap to compare."""
        return self

    def extended(self, x: np.ndarray) -> np.ndarray:
        """A batch of starts for these items, from one for the `simplified` items."""
        return x

    # Relabelling attributes.

    def reversed_attributes(self, x: np.ndarray) -> np.ndarray:
        """(attributes,): where masters do worse than others, over all the items."""
        return self._bank.reversed_attributes(x[None])[0]

    def contrary_share(self, correct: np.ndarray, total: np.ndarray) -> float:
        """The share of the Q-matrix's entries at which the attribute's masters are right less
        often than others, from each bin's expected numbers of right answers and of answers."""
        return self._bank.contrary_share(correct, total)

    def flipped(self, x: np.ndarray, flips: np.ndarray) -> np.ndarray:
        """Relabels the flagged attributes in every item whose model allows it."""
        return np.concatenate([self._bank.flipped(x, flips), x[self._bank.size :]])

    # Boundaries.

    def extreme(self, x: np.ndarray) -> np.ndarray:
        """(bins,) whether the probability is 0 or 1."""
        return self._bank.extreme(x)

    def off_boundary(self, x: np.ndarray, margin: float) -> np.ndarray:
        """`x` with each probability about `margin` or more from 0 and 1."""
        inside = self.bin_probabilities(x[None]).clip(margin, 1 - margin)
        return np.concatenate([self._bank.match(inside)[0], x[self._bank.size :]])

    def edge_offsets(self, x: np.ndarray) -> np.ndarray:
        """For a batch: signed distances from where a parameter's gradient vanishes by symmetry."""
        return self._bank.edge_offsets(x)

    def held(self, x: np.ndarray) -> np.ndarray:
        """Directions, as rows, in which `x` is at a boundary."""
        return self._bank.held(x)

    # Rows that are fixed, copied or shifted.

    def fix(self, bin_probabilities: np.ndarray) -> None:
        """Holds the parameters that these determine. NaN leaves a probability free."""
        own = fixed_values(self._bank, bin_probabilities)
        self.fixed_values = np.pad(own, (0, self.size - len(own)), constant_values=np.nan)

    def places(self) -> list[np.ndarray]:
        """Each item's own parameters, by their places in the vector."""
        found: dict[int, np.ndarray] = {}
        for family in self._bank.families:
            own = np.arange(self.size)[family.where].reshape(len(family.items), -1)
            found |= dict(zip(family.items.tolist(), own, strict=True))
        return [found[item] for item in range(len(found))]

    def copied(self, setting: Setting, sources: np.ndarray) -> tuple["Items", np.ndarray]:
        """Items whose rows copy these `sources`, and the source of each of their parameters."""
        bank = self._bank
        models = {item: type(f.model) for f in bank.families for item in f.items.tolist()}
        items = self._with_bank(
            ItemBank(setting, [models[row] for row in sources], bank.monotone, bank.profiles)
        )
        index, places = np.arange(self.size - items.size, self.size), self.places()
        index[np.concatenate(items.places())] = np.concatenate([places[row] for row in sources])
        if self.fixed_values is not None:
            items.fixed_values = self.fixed_values[index]
        return items, index

    def _with_bank(self, bank: ItemBank) -> "Items":
        return Items(bank)

    def shifted(self, x: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """`x` with each item made easier by so many logits."""
        return np.concatenate([scales.shifted(self._bank, x, logits), x[self._bank.size :]])

    # Named values.

    def parameters(self, values: Values) -> np.ndarray:
        """The parameter vector for the values that a user gives."""
        return scales.parameters(self._bank, values)

    def to_values(self, x: np.ndarray) -> dict[str, Any]:
        """The inverse of `parameters`."""
        patterns = self.patterns()
        correct = self.bin_probabilities(x[None])[0][patterns.bins]
        names = enumerate(self.setting.item_names)
        return {"probability": {name: correct[patterns.items == item] for item, name in names}}

    def report(self, x: np.ndarray) -> list[Block]:
        """Named parameters for a batch."""
        return scales.report(self._bank, x)

    def truth(self, x: np.ndarray) -> list[Block]:
        """All that a fitted model's report might be compared with."""
        return scales.truth(self._bank, x)

    def meanings(self) -> dict[str, str]:
        """For blocks whose names other models use for something else."""
        return scales.meanings(self._bank)

    def nested_in(self, general: "Items") -> bool:
        """Whether these items are certainly a special case of others with the same Q-matrix."""
        own, other = (
            {item: family for family in part._bank.families for item in family.items}
            for part in (self, general)
        )
        return (
            set(self.covariate_names) <= set(general.covariate_names)
            and not (self.over_time or general.over_time)
            and self.monotone >= general.monotone
            and all(_nested(own[item], other[item]) for item in own)
        )


def _nested(special: Family, general: Family) -> bool:
    own, other = special.form, general.form
    if other.saturated:  # the special case must not split any of its bins
        return bool(
            (own.bin_of[other.representatives[other.bin_of]] == own.bin_of)[own.possible].all()
        )
    both = np.hstack([own.design[own.bin_of], other.design[other.bin_of]])
    within = bool(np.linalg.matrix_rank(both) == len(other.terms))
    return within and special.model.link == general.model.link
