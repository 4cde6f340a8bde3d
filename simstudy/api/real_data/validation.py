"""What Q-matrix validation suggests, by name."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.cdm.estimation import one_thread
from simstudy.cdm.fitted import Fitted
from simstudy.cdm.profiles import profile_index, profile_labels
from simstudy.cdm.q_validation import Evidence


@dataclass(frozen=True)
class QValidation:
    """Suggestions only: pass `wald` or `pvaf`, edited as you see fit, to a new fit."""

    given: pd.DataFrame
    wald: pd.DataFrame
    pvaf: pd.DataFrame
    by_vector: np.ndarray  # (items, 2^K): the PVAF of every q-vector
    best: np.ndarray  # (items, K): the best q-vector of each size
    cutoff: float
    level: float

    @classmethod
    def of(cls, fitted: Fitted, cutoff: float, level: float) -> "QValidation":
        setting = fitted.model.setting
        with one_thread():
            evidence = Evidence.of(fitted)
            matrices = setting.q_matrix, evidence.by_wald(cutoff, level), evidence.by_pvaf(cutoff)
        items, attributes = pd.Index(setting.item_names, name="item"), list(setting.attribute_names)
        given, wald, pvaf = (pd.DataFrame(matrix, items, attributes) for matrix in matrices)
        return cls(given, wald, pvaf, evidence.pvaf, evidence.mesa, cutoff, level)

    @property
    def changes(self) -> pd.DataFrame:
        """A row for each item that a method would change."""
        names, rows = self.given.columns, list[tuple[Any, ...]]()
        for method, suggested in ("wald", self.wald), ("pvaf", self.pvaf):
            pairs = zip(
                self.given.index,
                self.given.to_numpy(),
                suggested.to_numpy(),
                self.by_vector,
                strict=True,
            )
            rows += [
                (
                    method,
                    item,
                    ", ".join(names[new > old]),
                    ", ".join(names[new < old]),
                    *pvaf[profile_index(np.array([old, new]))],
                )
                for item, old, new, pvaf in pairs
                if (old != new).any()
            ]
        columns = ["method", "item", "add", "drop", "pvaf_given", "pvaf_suggested"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def mesa(self) -> pd.DataFrame:
        """By item and rising PVAF: the best q-vector of each size, the given and the suggested."""
        labels, rows = profile_labels(self.given.shape[1]), []
        marked = [profile_index(q.to_numpy()) for q in (self.given, self.wald, self.pvaf)]
        for j, (item, pvaf) in enumerate(zip(self.given.index, self.by_vector, strict=True)):
            own = [vectors[j] for vectors in marked]
            for vector in sorted({*self.best[j], *own}, key=pvaf.__getitem__):
                rows.append((item, labels[vector], pvaf[vector], *np.equal(own, vector)))
        return pd.DataFrame(
            rows, columns=["item", "q_vector", "pvaf", "given", "by_wald", "by_pvaf"]
        )
