"""A longitudinal fit's prevalences in a study, with the truth from any generating model."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple, cast

import numpy as np

from simstudy.cdm.attributes.base import AttributeModel
from simstudy.cdm.diagnostics.prevalence import PrevalenceScale
from simstudy.cdm.estimation.search import one_thread
from simstudy.cdm.fitted import Fitted
from simstudy.cdm.model import Model
from simstudy.methods.design import Design
from simstudy.methods.fit_options import EstimatorOptions
from simstudy.study.contracts import Data, Truth


class Prevalences(NamedTuple):
    """By parameter name."""

    estimates: dict[str, float]
    errors: dict[str, float]
    true_values: dict[str, float | None]


def prevalences(
    fitted: Fitted, options: EstimatorOptions, data: Data, truth: Truth, columns: Mapping[int, int]
) -> Prevalences:
    """`data` is as generated, and `columns` pairs the fit's attributes with the generator's."""
    found = Prevalences({}, {}, {})
    if not (options.prevalence and fitted.model.attributes.models_change):
        return found
    scale = PrevalenceScale(fitted)
    names, design = scale.names(), truth.extra.get("design")
    with one_thread():
        estimates = scale.estimates()
        found.estimates.update(zip(names, estimates.ravel().tolist(), strict=True))
        if options.standard_errors:
            errors = scale.standard_errors(options.information)
            found.errors.update(zip(names, errors.tolist(), strict=True))
        if isinstance(design, Design) and design.attributes.over_time:
            true = scale.under(*_generating_model(design), data.covariates)[0]
            paired = np.full(estimates.shape, np.nan)
            # Rounding makes the effect of a treatment that has none exactly 0.
            paired[..., list(columns)] = true[..., list(columns.values())].round(12) + 0.0
            found.true_values.update(zip(names, paired.ravel().tolist(), strict=True))
    return found


@lru_cache(maxsize=8)
def _generating_model(design: Design) -> tuple[Model, np.ndarray]:
    x = np.concatenate([design.x_items, design.population.x_marginal])[None]
    return Model(design.items, cast(AttributeModel, design.attributes)).refined(x), x
