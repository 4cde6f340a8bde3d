import numpy as np

from simstudy.cdm.items.dina import Dina


class Dino(Dina):
    """P = guess, or 1 − slip with any of the required attributes."""

    def gate(self, patterns: np.ndarray) -> np.ndarray:
        return patterns.max(axis=1)

    @property
    def meaning(self) -> str:
        return "disjunctive"
