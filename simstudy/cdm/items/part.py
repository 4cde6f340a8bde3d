"""The item part of a model."""

from collections.abc import Sequence

import numpy as np

from simstudy.cdm.items import scales
from simstudy.cdm.items.bank import ItemBank
from simstudy.cdm.items.likelihood import Cells, ItemLikelihood
from simstudy.cdm.links import Precision
from simstudy.cdm.profiles import all_profiles, profile_index
from simstudy.cdm.sample import Sample
from simstudy.cdm.values import Block, Values


class Items:
    """A bank of items. Its parameters lead the vector; a subclass may add its own after them."""

    n_nodes = 1
    covariate_names: Sequence[str] = ()
    plain = True  # whether a probability depends on the profile alone
    over_time = False  # whether it ties a person's occasions together

    def __init__(self, bank: ItemBank) -> None:
        self.bank = bank
        self.size = bank.size
        self.limits = bank.limits

    def likelihood(
        self, x: np.ndarray, cells: Cells, sample: Sample, dtype: Precision
    ) -> ItemLikelihood:
        return ItemLikelihood(self.bank, x, cells, sample, dtype)

    def refined(self, x: np.ndarray) -> "Items":
        """These items with quadrature fine enough for `x`; `self` if it already is."""
        return self

    def extended(self, x: np.ndarray) -> np.ndarray:
        """Starts for the whole part, from starts for the bank."""
        return x

    def held(self, x: np.ndarray) -> np.ndarray:
        return self.bank.held(x)

    def parameters(self, values: Values) -> np.ndarray:
        return scales.parameters(self.bank, values)

    def report(self, x: np.ndarray) -> list[Block]:
        return scales.report(self.bank, x)

    def truth(self, x: np.ndarray) -> list[Block]:
        return scales.truth(self.bank, x)

    def simulate(
        self, x: np.ndarray, profiles: np.ndarray, covariates: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """P(correct) as (persons, occasions, items), with any person effects drawn."""
        index = profile_index(profiles)
        drawn = np.bincount(index.ravel(), minlength=2 ** profiles.shape[-1]) > 0
        groups = self.bank.groups(all_profiles(profiles.shape[-1])[drawn])
        return self.bank.response(x[None])[0][0][groups][(drawn.cumsum() - 1)[index]]
