from typing import Any

import numpy as np

from simstudy.cdm.attributes.base import AttributeModel, Backward, Prior
from simstudy.cdm.foundations.links import Precision


class Repeated:
    """A cross-sectional model drawn afresh at each occasion, for items that link occasions."""

    over_time = True
    models_change = False
    single_precision = False

    def __init__(self, model: AttributeModel) -> None:
        self._model = model

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_model"), name)

    def merged(self, bins: Any) -> "Repeated":
        """The model that it repeats was merged already."""
        return self

    def refined(self, x: np.ndarray) -> "Repeated":
        finer = self._model.refined(x)
        return self if finer is self._model else Repeated(finer)

    def prior(self, x: np.ndarray, covariates: np.ndarray, dtype: Precision) -> Prior:
        return _Prior(self._model.prior(x, covariates, dtype), self._model.setting.n_occasions)


class _Prior:
    def __init__(self, prior: Prior, n_occasions: int) -> None:
        self._prior, self._n_occasions = prior, n_occasions

    def marginalise(self, likelihood: np.ndarray) -> tuple[np.ndarray, Backward]:
        passes = [self._prior.marginalise(occasion[None]) for occasion in likelihood]
        joint = np.prod([marginal for marginal, _ in passes], axis=0)

        def backward(scale: np.ndarray) -> None:
            for marginal, one_occasion in passes:
                one_occasion(scale * joint / marginal)

        return joint.copy(), backward

    def gradient(self) -> np.ndarray:
        return self._prior.gradient()

    def information(self, sizes: np.ndarray) -> np.ndarray:
        return self._prior.information(sizes * self._n_occasions)
