"""One bootstrap replication, as the steps of a study, so that any cluster can run it."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from simstudy.cdm.fitted import Fitted, fit_model
from simstudy.cdm.foundations.observations import Observations
from simstudy.cdm.inference.replicates import replicate
from simstudy.cdm.model import Model
from simstudy.study.contracts import Estimate

Resampling = Literal["nonparametric", "parametric"]


def no_data(rng: np.random.Generator) -> tuple[None, None]:
    """The generator. The estimator draws the sample itself, since it holds the observations."""
    return None, None


@dataclass(frozen=True)
class Refit:
    """What a worker needs of a fit."""

    model: Model
    x: np.ndarray
    start: np.ndarray | None  # None for the usual starting values
    observations: Observations
    prior_weight: float
    n_starts: int | None

    @classmethod
    def of(cls, fitted: Fitted, n_starts: int | None) -> "Refit":
        """It starts from the estimates, but for those that no step could move, as an SD of 0."""
        model, start = fitted.model, fitted.x.copy()
        part, own = model.attributes, model.split(start)[1]
        stuck = np.isinf(part.edge_offsets(own[None])[0])
        if stuck.any():  # for class shares none is, and `held` would be classes × classes
            stuck &= part.held(own).any(axis=0)
            own[stuck] = part.starts(np.random.default_rng(0), 1)[0, stuck]
        return cls(model, fitted.x, start, fitted.observations, fitted.prior_weight, n_starts)

    def to(self, observations: Observations, rng: np.random.Generator) -> Fitted:
        return fit_model(
            self.model, observations, rng, self.n_starts, self.prior_weight, self.start
        )

    def simulated(self, rng: np.random.Generator) -> Observations:
        return replicate(self.model, self.x, self.observations, rng)


@dataclass(frozen=True)
class Parameters:
    """An estimator: the reported parameters in a bootstrap sample."""

    refit: Refit
    kind: Resampling

    def __call__(self, data: Any, rng: np.random.Generator) -> Estimate:
        refit, parametric = self.refit, self.kind == "parametric"
        fitted = refit.to(
            refit.simulated(rng) if parametric else refit.observations.resampled(rng), rng
        )
        _, names, values, _ = fitted.estimates
        found = dict(zip(names, values.tolist(), strict=True))
        return Estimate(found, converged=fitted.maximum.converged)


@dataclass(frozen=True)
class LikelihoodRatio:
    """An estimator: the statistic, in responses drawn from the special case."""

    special: Refit
    general: Refit

    def __call__(self, data: Any, rng: np.random.Generator) -> Estimate:
        responses = self.special.simulated(rng).responses
        special, general = (
            refit.to(replace(refit.observations, responses=responses), rng).maximum
            for refit in (self.special, self.general)
        )
        chi2 = 2 * (general.log_likelihood - special.log_likelihood)
        return Estimate({"chi2": chi2}, converged=special.converged and general.converged)
