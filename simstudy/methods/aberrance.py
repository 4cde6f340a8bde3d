"""Aberrant persons, whose answers to some items have nothing to do with their attributes."""

from typing import Annotated

import numpy as np
from pydantic import Field

from simstudy.cdm.foundations.layout import ItemLayout
from simstudy.methods.distributions import Probability
from simstudy.methods.options import Options


class Aberrance(Options):
    share: Annotated[float, Field(ge=0, lt=1)]  # of persons
    item_share: Annotated[float, Field(gt=0, le=1)] = 1.0  # of such a person's responses
    correct: Probability = 0.5  # the chance that such a response is right

    def disturb(
        self, correct: np.ndarray, layout: ItemLayout | None, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """New (persons, occasions, rows) chances of being right, and flags for the aberrant.

        A fraction of a person is rounded at random, so that small samples too average the share.
        """
        count, fraction = divmod(round(self.share * len(correct), 9), 1)
        if fraction:
            count += rng.random() < fraction
        aberrant = rng.permutation(len(correct)) < count
        affected = aberrant[:, None, None] & (rng.random(correct.shape) < self.item_share)
        if layout:  # an item is hit as a whole, with all its steps
            affected = affected[..., layout.items]
        return np.where(affected, self.correct, correct), aberrant
