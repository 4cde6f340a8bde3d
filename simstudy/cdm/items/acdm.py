import numpy as np

from simstudy.cdm.items.base import ItemModel, interactions


class Acdm(ItemModel):
    """P = intercept + main effects."""

    def design(self, patterns: np.ndarray) -> dict[str, np.ndarray]:
        return interactions(patterns, order=1)
