"""The generator's `weights` and `nested_in` for samples like the one that was fitted.

A fit has no parameter for its classes. Their SDs are those at which simulated classes differ as
much as the real ones: in their mean scores, and in their gains from first occasion to last.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from simstudy.cdm.attributes.nest_effects import NestEffects
from simstudy.cdm.fitted import Fitted
from simstudy.methods.population import MAX_NEST_SD, MAX_WEIGHT_SD

N_SIMULATED, SIMULATED_SIZE = 200, 20
TRIED_SDS = np.array([0.3, 0.6, 1.0, 1.5, 2.5, MAX_NEST_SD])


def sampling_keys(fitted: Fitted) -> dict[str, Any]:
    observations = fitted.observations
    keys: dict[str, Any] = {}
    if (weights := observations.weights) is not None:
        sd = np.sqrt(np.log1p(weights.var() / weights.mean() ** 2))  # the same effective sample
        keys["weights"] = {"sd": round(min(sd, MAX_WEIGHT_SD), 3)}
    if observations.nests is not None:
        size = round(fitted.n_persons / observations.n_units)
        keys["nested_in"] = {"size": size, **_nest_sds(fitted), "marginal": True}
    return keys


def is_per_class(fitted: Fitted, columns: np.ndarray) -> bool:
    """Whether all the members of each class agree in these (persons, ...) values."""
    if (nests := fitted.observations.nests) is None:
        return False
    _, first, own = np.unique(nests, return_index=True, return_inverse=True)
    return bool((columns == columns[first][own]).all())


def _nest_sds(fitted: Fitted) -> dict[str, float]:
    model, observations = fitted.model, fitted.observations
    x_items, x_attributes = model.split(fitted.x)
    unanswered = ~fitted.answered.any(axis=0)
    nests = np.arange(N_SIMULATED).repeat(SIMULATED_SIZE)

    def simulated(intercept_sd: float, growth_sd: float = 0.0) -> np.ndarray:
        rng = np.random.default_rng(0)
        covariates = rng.choice(observations.covariate_rows, len(nests))
        standard = rng.standard_normal((N_SIMULATED, 2))
        standard = (standard - standard.mean(axis=0)) / standard.std(axis=0, ddof=1)
        effects = NestEffects(np.array([intercept_sd, growth_sd]), standard[nests])
        profiles = model.attributes.simulate_by_rank(
            x_attributes, covariates[:, model.on_attributes], effects, rng
        )
        profiles = profiles.repeat(model.setting.n_occasions // profiles.shape[1], axis=1)
        correct = model.items.simulate(x_items, profiles, covariates, rng)
        return _between_sds(np.where(unanswered, np.nan, correct), covariates, nests)

    level, gain = _between_sds(fitted.responses, observations.covariate_rows, observations.units)
    sds = {"intercept_sd": _matching(lambda sd: simulated(sd)[0], level)}
    someone = observations.covariate_rows[:1, model.on_attributes]
    if model.attributes.simulate(x_attributes, someone, np.random.default_rng(0)).shape[1] > 1:
        duration = float(np.ptp(model.setting.times))
        found = _matching(lambda sd: simulated(sds["intercept_sd"], sd / duration)[1], gain)
        sds["growth_sd"] = min(found / duration, MAX_NEST_SD)
    return {name: float(f"{sd:.3g}") for name, sd in sds.items()}


def _matching(spread: Callable[[float], float], observed: float) -> float:
    """The SD at which the rising function `spread` reaches what was observed."""
    sds, spreads = [0.0], [spread(0.0)]
    for sd in TRIED_SDS:
        if spreads[-1] >= observed:
            break
        sds.append(sd)
        spreads.append(max(spread(sd), spreads[-1]))
    return float(np.interp(observed, spreads, sds))


def _between_sds(responses: np.ndarray, covariates: np.ndarray, nests: np.ndarray) -> np.ndarray:
    """Of the nests' levels and of their gains, beyond what the covariates explain."""
    masked = np.ma.masked_invalid(responses)
    scores = (masked - masked.mean(axis=0)).mean(axis=2)
    found = []
    for values in scores.mean(axis=1), scores[:, -1] - scores[:, 0]:
        known = ~np.ma.getmaskarray(values)
        design = np.column_stack([np.ones(known.sum()), covariates[known]])
        residuals = values.compressed() - design @ np.linalg.lstsq(design, values.compressed())[0]
        # The mean product of two classmates' residuals.
        sums, sizes = np.bincount(nests[known], residuals), np.bincount(nests[known])
        found.append((sums @ sums - residuals @ residuals) / max(sizes @ (sizes - 1), 1))
    return np.sqrt(np.maximum(found, 0))
