"""The bootstrap of a fit's parameters, and the likelihood-ratio test between two fits."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from simstudy.cdm.diagnostics.unavailable import Unavailable, require_simple_sample
from simstudy.cdm.fitted import Fitted
from simstudy.cdm.inference.nested_models import degrees_of_freedom
from simstudy.empirical.results import FitResults
from simstudy.errors import InputError, checked
from simstudy.intervals import critical_value
from simstudy.methods import bootstrap
from simstudy.methods.bootstrap import Refit, Resampling
from simstudy.methods.fit_options import MAX_STARTS
from simstudy.methods.hypothesis_tests import nesting_of
from simstudy.study.settings import Settings, Whole

if TYPE_CHECKING:
    from simstudy.empirical.replicates import Workers

MAX_REPLICATIONS = 100_000
MAX_VALUES = 2e8  # replications × parameters, all of which are held
TIE = 0.01  # of χ²: on a boundary, many samples give 0 to within the accuracy of a fit
TABLES = ("class_probability", "initial_probability", "transition_probability")


class BootstrapOptions(Settings):
    replications: Annotated[Whole, Field(ge=2, le=MAX_REPLICATIONS)] = 200
    kind: Resampling = "nonparametric"
    level: Annotated[float, Field(gt=0, lt=1)] = 0.95
    starts: Annotated[Whole, Field(ge=1, le=MAX_STARTS)] | None = None
    seed: Annotated[Whole, Field(ge=0)] = 0
    progress: bool = True

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> "BootstrapOptions":
        return checked(cls, {k: v for k, v in arguments.items() if k in cls.model_fields})


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """From `Fit.bootstrap`.

    Attributes
    ----------
    parameters : DataFrame
        A row for each reported parameter: its `estimate`, the bootstrap's `se` and `bias`, the
        percentile interval from `low` to `high`, and whether the estimate is on a `boundary`.
    replicates : DataFrame
        A row for each sample whose fit converged, and a column for each parameter.
    kind : str
    level : float
    n_left_out : int
        The samples whose fit failed or did not converge.
    """

    parameters: pd.DataFrame = field(repr=False)
    replicates: pd.DataFrame = field(repr=False)
    kind: str
    level: float
    n_left_out: int


@dataclass(frozen=True, eq=False)
class LikelihoodRatioTest:
    """From `Fit.likelihood_ratio`.

    Attributes
    ----------
    statistic : float
        Twice the difference in log-likelihood.
    df : int
    p, p_mcse : float
        By the bootstrap if there was one, with its Monte Carlo error; otherwise by χ².
    boundary : bool
        Whether the special case lies on a boundary, or the general fit has empty classes. The
        statistic is then not χ².
    replicates : ndarray
        The statistic in each bootstrap sample whose fits converged.
    """

    statistic: float
    df: int
    p: float
    p_mcse: float
    boundary: bool
    replicates: np.ndarray = field(repr=False)


def _require_simple_sample(fit: FitResults, what: str, remedy: str) -> None:
    try:
        require_simple_sample(fit.fitted.observations, what)
    except Unavailable as reason:
        raise InputError(f"{reason}. {remedy}") from None


def _replicates(
    workers: "Workers", estimator: Any, names: list[str], options: BootstrapOptions
) -> pd.DataFrame:
    count = options.replications
    numbers, values = workers.replicates(estimator, names, count, options.seed, options.progress)
    if len(numbers) < count:
        warnings.warn(
            f"{count - len(numbers):,} of {count:,} bootstrap samples are left out, since a fit "
            "failed or did not converge.",
            stacklevel=4,
        )
    return pd.DataFrame(values, pd.Index(numbers, name="replication"), names)


def of_parameters(fit: FitResults, options: BootstrapOptions, workers: "Workers") -> Bootstrap:
    fitted = fit.fitted
    blocks, names, values, boundary = fitted.estimates
    if options.kind == "parametric":
        _require_simple_sample(fit, "the parametric bootstrap", "Use the nonparametric one.")
    if options.replications > (most := int(MAX_VALUES // len(names))):
        raise InputError(f"with {len(names):,} parameters, use at most {most:,}.", "replications")
    estimator = bootstrap.Parameters(Refit.of(fitted, options.starts or 1), options.kind)
    replicates = _replicates(workers, estimator, names, options)
    # G units resample with a variance that is (G − 1)/G of the true one (Hesterberg 2015).
    df, drawn = fitted.observations.df, replicates.to_numpy()
    widening = np.sqrt(1 + 1 / df)
    tail = NormalDist().cdf(-widening * critical_value(options.level, df))
    with np.errstate(invalid="ignore"):
        low, high = np.quantile(drawn, [tail, 1 - tail], axis=0, method="weibull")
        found = {"se": widening * drawn.std(axis=0, ddof=1), "bias": drawn.mean(axis=0) - values}
    # What the data do not identify stays near its start, and so would look precise.
    unknown = fitted.fixed | (check.unidentified if (check := fitted.identification) else False)
    found = {
        k: np.where(unknown, np.nan, v) for k, v in (found | {"low": low, "high": high}).items()
    }
    columns = {"block": blocks, "parameter": names, "estimate": values}
    parameters = pd.DataFrame(columns | found | {"boundary": boundary})
    n_left_out = options.replications - len(replicates)
    return Bootstrap(parameters, replicates, options.kind, options.level, n_left_out)


def if_nested(special: Fitted, general: Fitted) -> LikelihoodRatioTest | None:
    """The χ² test for two fits of one simple sample, if the first is a special case."""
    from scipy.special import chdtrc  # slow to import

    where = nesting_of(special.model, general.model)
    if not where or special.prior_weight != general.prior_weight:
        return None
    chi2 = 2 * (general.maximum.log_likelihood - special.maximum.log_likelihood)
    df = degrees_of_freedom(special.model, general.model)
    boundary = where == "boundary" or _has_empty_class(general)
    p = float(chdtrc(df, max(chi2, 0)))
    return LikelihoodRatioTest(chi2, df, p, 0.0, boundary, np.zeros(0))


def _has_empty_class(fitted: Fitted) -> bool:
    """Or an empty transition. Under a prior, that is one with less than half a person."""
    blocks, _, values, boundary = fitted.estimates
    empty = boundary | (values * fitted.n_persons < 0.5)
    return bool((empty & np.isin(blocks, TABLES) & ~fitted.fixed).any())


def by_chi2(special: FitResults, general: FitResults) -> LikelihoodRatioTest:
    """Refuses fits that such a test cannot compare."""
    if not isinstance(general, FitResults):
        raise InputError(f"give the general model's Fit, not {general!r:.60}.", key="against")
    for fit in special, general:
        _require_simple_sample(fit, "a likelihood-ratio test", "Use a Wald test.")
    own, other = special.fitted, general.fitted
    if not _same_data(special, general):
        raise InputError("the two fits are of different data. Fit both to the same persons.")
    if own.prior_weight != other.prior_weight:
        raise InputError("the two fits have different priors. Give both the same `method`.")
    if not (test := if_nested(own, other)):
        raise InputError(
            "the other model is the special case. Call its likelihood_ratio, with this one."
            if nesting_of(other.model, own.model)
            else "this model is not nested in the other, as far as can be shown. Compare them by "
            "AIC or BIC."
        )
    if test.statistic < -10 * TIE:
        warnings.warn("the general model missed its maximum. Give it more starts.", stacklevel=3)
    return test


def _same_data(special: FitResults, general: FitResults) -> bool:
    own, other = (
        dict(zip(f.model.setting.covariate_names, f.observations.covariate_rows.T, strict=True))
        for f in (special.fitted, general.fitted)
    )
    pairs = [(own[name], other[name]) for name in own.keys() & other.keys()]
    pairs.append((special.fitted.observations.responses, general.fitted.observations.responses))
    return all(np.array_equal(*pair, equal_nan=True) for pair in pairs)


def by_bootstrap(
    special: FitResults, general: FitResults, options: BootstrapOptions, workers: "Workers"
) -> LikelihoodRatioTest:
    """The general model searches as it did in the data: its estimates may be far from the null."""
    test = by_chi2(special, general)
    estimator = bootstrap.LikelihoodRatio(
        Refit.of(special.fitted, options.starts or 1),
        replace(Refit.of(general.fitted, options.starts or general.options.starts), start=None),
    )
    drawn = _replicates(workers, estimator, ["chi2"], options)["chi2"].to_numpy()
    p = float((1 + (drawn.clip(0) >= test.statistic - TIE).sum()) / (1 + len(drawn)))
    mcse = float(np.sqrt(p * (1 - p) / len(drawn)))
    return LikelihoodRatioTest(test.statistic, test.df, p, mcse, test.boundary, drawn)
