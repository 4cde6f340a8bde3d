import numpy as np

from simstudy.cdm.items.base import ItemModel, interactions


class Gdina(ItemModel):
    """P = intercept + main effects + every interaction: a free probability for each pattern."""

    def design(self, patterns: np.ndarray) -> dict[str, np.ndarray]:
        return interactions(patterns, order=patterns.shape[1])
