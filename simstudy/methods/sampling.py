"""A data set's sampling weights and nesting, checked and put as a fit takes them."""

from dataclasses import replace

import numpy as np

from simstudy.cdm.foundations.observations import Observations
from simstudy.errors import InputError
from simstudy.study.contracts import Data

MIN_NESTS = 5
MAX_WEIGHT_RATIO = 1e9  # the search works in single precision


def with_sampling(observations: Observations, data: Data) -> Observations:
    """The weights are scaled to sum to N, the number of persons with a response."""
    if (given := getattr(data, "weights", None)) is not None:
        weights = _by_person("weights", given, observations).astype(float)
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError("each must be a number above 0. Correct them.", key="weights")
        if weights.max() > MAX_WEIGHT_RATIO * weights.min():
            raise InputError(
                f"they run from {weights.min():g} to {weights.max():g}, and the largest may be at "
                f"most {MAX_WEIGHT_RATIO:,.0f} times the smallest. Check the column.",
                key="weights",
            )
        answered = observations.answered.any(axis=(1, 2))
        observations = replace(observations, weights=weights / weights[answered].mean())
    if (given := getattr(data, "nested_in", None)) is not None:
        nests = np.unique(_by_person("nested_in", given, observations), return_inverse=True)[1]
        observations = replace(observations, nests=nests)
        check_enough_nests(observations.n_units)
    return observations


def check_enough_nests(count: int) -> None:
    if count < MIN_NESTS:
        raise InputError(
            f"standard errors that allow for nesting need at least {MIN_NESTS} classes or "
            f"schools with responses, and there are {count}. With so few, compare them as "
            "categories of a covariate.",
            key="nested_in",
        )


def _by_person(key: str, given: np.ndarray, observations: Observations) -> np.ndarray:
    if (values := np.asarray(given)).shape != (len(observations),):
        raise InputError(
            f"the shape is {values.shape}. Give one value for each of the {len(observations)} "
            "persons.",
            key=key,
        )
    return values
