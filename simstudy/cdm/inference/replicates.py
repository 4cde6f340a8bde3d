"""New responses from a fitted model, for the same persons."""

from dataclasses import replace

import numpy as np

from simstudy.cdm.foundations.observations import Observations
from simstudy.cdm.model import Model


def replicate(
    model: Model, x: np.ndarray, observations: Observations, rng: np.random.Generator
) -> Observations:
    """Scores on the items as they were given. Covariates stay, and so does what was missing."""
    (x_items, x_attributes), covariates = model.split(x), observations.covariate_rows
    own = covariates[:, model.on_attributes]
    profiles = model.attributes.simulate(x_attributes, own, rng)
    while profiles.shape[1] < model.setting.n_occasions:  # then they are independent draws
        profiles = np.hstack([profiles, model.attributes.simulate(x_attributes, own, rng)])
    correct = model.items.simulate(x_items, profiles, covariates, rng)
    drawn = replace(observations, responses=(rng.random(correct.shape) < correct).astype(float))
    if model.setting.layout:
        drawn = model.setting.layout.collapse(drawn)
    drawn.responses[~observations.answered] = np.nan
    return drawn
