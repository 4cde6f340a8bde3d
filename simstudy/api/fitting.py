"""`simstudy.fit`: one model fitted to one data set."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simstudy.cdm.fitted import Fitted
from simstudy.methods.fitting import FitOptions, fit_data
from simstudy.methods.options import checked
from simstudy.study.contracts import Data


class Fit:
    """A fitted model. Standard errors and classifications are computed when first asked for."""

    def __init__(self, fitted: Fitted, options: FitOptions) -> None:
        self.fitted, self.options = fitted, options
        self.log_likelihood = fitted.maximum.log_likelihood
        self.n_parameters = fitted.model.n_parameters
        self.converged = fitted.maximum.converged
        self.aic, self.bic = fitted.aic, fitted.bic

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """A row for each reported parameter: block, parameter, estimate, se, boundary."""
        blocks, names, values, boundary = self.fitted.estimates
        errors = self.fitted.standard_errors(self.options.information)
        return pd.DataFrame(
            {
                "block": blocks,
                "parameter": names,
                "estimate": values,
                "se": errors,
                "boundary": boundary,
            }
        )

    @cached_property
    def mastery(self) -> pd.DataFrame:
        """Mastery probabilities: a row for each person (and occasion), a column for each attribute."""
        mastery = self.fitted.classification.mastery
        index = pd.MultiIndex.from_product(
            map(range, mastery.shape[:2]), names=["person", "occasion"]
        )
        return pd.DataFrame(
            mastery.reshape(len(index), -1),
            index if mastery.shape[1] > 1 else index.droplevel("occasion"),
            list(self.fitted.model.setting.attribute_names),
        )


def fit(
    responses: Any, q_matrix: Any, *, covariates: Any = None, seed: int = 0, **options: Any
) -> Fit:
    """Fits a cognitive diagnosis model. `options` are the fields of `FitOptions`."""
    chosen = checked(FitOptions, options)
    if covariates is not None:
        covariates = np.asarray(covariates, dtype=float).reshape(len(covariates), -1)
    data = Data(np.asarray(responses, dtype=float), np.asarray(q_matrix), covariates)
    return Fit(fit_data(data, chosen, np.random.default_rng(seed)), chosen)
