"""What one fitted model says of one data set."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from simstudy.cdm.diagnostics import STATISTICS
from simstudy.cdm.diagnostics.findings import Findings
from simstudy.cdm.diagnostics.q_validation import CUTOFF, LEVEL
from simstudy.cdm.diagnostics.unavailable import Unavailable
from simstudy.cdm.fitted import Fitted
from simstudy.cdm.foundations.facets import OCCASION
from simstudy.cdm.foundations.setting import covariate_columns
from simstudy.criteria import CRITERIA, information_criteria
from simstudy.data import Dataset
from simstudy.empirical import cautions, drift, effects, estimates
from simstudy.empirical.cautions import Caution
from simstudy.empirical.persons import Persons
from simstudy.empirical.q_validation import QValidation
from simstudy.empirical.replications import as_dataset
from simstudy.empirical.statistics import BuiltIn, frame
from simstudy.errors import InputError, under
from simstudy.methods import item_rows, saved_items
from simstudy.methods.fit_options import FitOptions
from simstudy.methods.fitting import fit_data, setting_of
from simstudy.methods.from_fit import saved_form
from simstudy.methods.model_parts import build_model, kind_and_keys
from simstudy.methods.statistics import Statistic, asked_for, by_name, statistic
from simstudy.study.contracts import Data
from simstudy.usercode.targets import TARGET

ABSOLUTE_FIT = ("m2", "m2_df", "m2_p", "rmsea", "rmsea_low", "rmsea_high", "srmsr")


def _statistic(name: str) -> property:
    def value(fit: "FitResults") -> float:
        if np.isnan(found := fit.statistics[name]):
            reason = fit.unavailable["srmsr" if name == "srmsr" else "m2"]
            warnings.warn(f"no {name}: {reason}", stacklevel=2)
        return found

    return property(value)


def _criterion(name: str) -> property:
    return property(lambda fit: fit.criteria[name])


class FitResults:
    """All of a `Fit` but scoring and saving: what the report is made from."""

    m2, m2_df, m2_p, rmsea, rmsea_low, rmsea_high, srmsr = map(_statistic, ABSOLUTE_FIT)
    deviance, aic, bic, caic, sabic = map(_criterion, ("deviance", *CRITERIA))

    def __init__(
        self, data: Dataset, options: FitOptions, seed: int, covariates: Sequence[str] | None = None
    ) -> None:
        """Fits with the named covariates of `data`, or with them all."""
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"{seed!r} will not do. Give a whole number from 0.", key="seed")
        asked_for(options)  # checks them
        arrays = _arrays(data, covariates)
        setting = replace(setting_of(arrays, options.times), categories=data.levels)
        items = _with_q_vectors(options.items, data)
        items = saved_items.written_in(items, setting, occasions=data.occasions or ())
        options = options.model_copy(update={"items": items})
        model = build_model(options.items, options.attributes, setting)
        self._hold(data, options, fit_data(arrays, options, np.random.default_rng(seed), model))

    @classmethod
    def of_replication(cls, data: Data, options: FitOptions, fitted: Fitted) -> Self:
        """A study's fit, as a user's measure gets it."""
        fit = cls.__new__(cls)
        fit._hold(as_dataset(data, fitted.model.setting), options, fitted)
        return fit

    def _hold(self, data: Dataset, options: FitOptions, fitted: Fitted) -> None:
        self.data, self.options, self.fitted = data, options, fitted
        self._findings: dict[str, Findings] = {}
        self.log_likelihood = fitted.maximum.log_likelihood
        self.converged, self.search = fitted.maximum.converged, fitted.maximum.confirmation
        self.n_parameters, self.n_persons = fitted.model.n_parameters, fitted.n_persons

    @cached_property
    def criteria(self) -> dict[str, float]:
        """With weights or nesting they count `effective_parameters`."""
        found = information_criteria(self.log_likelihood, self.effective_parameters, self.n_persons)
        return {"deviance": -2 * self.log_likelihood} | {k: float(v) for k, v in found.items()}

    @property
    def effective_parameters(self) -> float:
        """`n_parameters`, or with weights or nesting the sum of their design effects."""
        return self.fitted.effective_parameters

    def __repr__(self) -> str:
        return (
            f"Fit(items={self.options.items!r}, attributes={self.options.attributes!r}, "
            f"log_likelihood={self.log_likelihood:.3f}, n_parameters={self.n_parameters}, "
            f"converged={self.converged})"
        )

    def findings(self, asked: Statistic) -> Findings:
        """Computed once. Raises `Unavailable` where the statistic does not apply."""
        key = repr(asked)
        if key not in self._findings:
            self._findings[key] = asked.of(self.fitted)
        return self._findings[key]

    def statistic(self, which: str | Callable[..., Findings], /, **options: Any) -> pd.DataFrame:
        """The table of a built-in statistic, or of your own.

        Parameters
        ----------
        which : str or callable
            A name such as "item_fit", or a function of the fitted model that returns `Findings`.
        **options
            The statistic's own.

        Returns
        -------
        DataFrame
            Where part of it cannot be had, that is NaN and a warning says why.
        """
        ((name, spec),) = by_name(which).items()
        keys = options if spec is True else {TARGET: spec, **options}
        asked = statistic(name, keys, self.options.information)
        try:
            found = self.findings(asked)
        except Unavailable as reason:
            raise InputError(f"no {name}: {reason}.") from None
        for part, why in found.unavailable.items():
            warnings.warn(f"no {part}: {why}", stacklevel=2)
        return frame(found, self.data)

    @cached_property
    def _absolute_fit(self) -> Findings:
        return self.findings(statistic("fit_statistics"))

    @property
    def statistics(self) -> dict[str, float]:
        """Relative and absolute fit. What is NaN has its reason in `unavailable`."""
        found = {"log_likelihood": self.log_likelihood, "n_parameters": self.n_parameters}
        if self.fitted.observations.sampling:
            found["effective_parameters"] = self.effective_parameters
        return found | self.criteria | dict(self._absolute_fit.values)

    @property
    def unavailable(self) -> dict[str, str]:
        """For `m2`, `srmsr` and `se`: why, if it cannot be had."""
        reason = self.fitted.inference.unavailable
        reasons = {name.lower(): why for name, why in self._absolute_fit.unavailable.items()}
        if reason and self.fitted.observations.sampling:
            reasons |= dict.fromkeys(CRITERIA, "their correction needs the standard errors")
        return reasons | ({"se": reason} if reason else {})

    @cached_property
    def drift_check(self) -> Findings | str:
        """For a repeated test, what a test of item drift found; or why there was none."""
        try:
            asked = drift.check(self.options)
            return self.findings(asked) if asked else "dif is switched off"
        except Unavailable as reason:
            return str(reason)

    @cached_property
    def caution_details(self) -> list[Caution]:
        """Each caution's `text`, and what it is `about`."""
        if self.fitted.model.setting.n_occasions == 1 or isinstance(self.drift_check, str):
            return self.quick_cautions
        return [*self.quick_cautions, *drift.cautions(self.drift_check, self.fitted)]

    @cached_property
    def quick_cautions(self) -> list[Caution]:
        """Those that need no further fits."""
        fitted, data = self.fitted, self.data
        return [
            *cautions.on_estimation(fitted),
            *cautions.on_classes(fitted),
            *cautions.on_nests(fitted),
            *cautions.on_measurement(fitted, data),
            *cautions.on_measurement_in_groups(fitted, data),
            *cautions.on_discrimination(fitted, self.item_probabilities),
            *cautions.on_covariates_at_zero(fitted, data),
        ]

    @property
    def cautions(self) -> list[str]:
        """What to know before trusting the estimates."""
        return [caution.text for caution in self.caution_details]

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """A row for each reported parameter: block, parameter, estimate, se, boundary."""
        return estimates.parameters(self.fitted, self.options.information)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Growth and covariate effects, with intervals. Growth is that of the persons in `at`."""
        tidy = effects.effects(self.fitted, self.data, self.parameters, self.options.information)
        tidy.insert(2, "attribute", estimates.owners(tidy, self.data.attribute_names))
        return tidy.assign(caution=cautions.by_row(self.caution_details, tidy[["attribute"]]))

    @cached_property
    def item_probabilities(self) -> pd.DataFrame:
        """The probability of a right answer, for each item and pattern of its attributes."""
        return estimates.item_probabilities(self.fitted, self.options.information)

    @cached_property
    def items(self) -> pd.DataFrame:
        """A row for each item. Its discrimination is P(all its attributes) − P(none)."""
        tidy = estimates.items(self.fitted, self.item_probabilities)
        return tidy.assign(caution=cautions.by_row(self.caution_details, tidy.reset_index()))

    @cached_property
    def prevalence(self) -> pd.DataFrame:
        """By group, occasion and attribute: the model's share of masters, and the mean mastery."""
        tidy = estimates.prevalence(self.fitted, self.data, self.options.information)
        return tidy.assign(caution=cautions.by_row(self.caution_details, tidy))

    @cached_property
    def class_shares(self) -> pd.DataFrame:
        """By occasion and profile: the model's share, and how many have it as their MAP profile."""
        return estimates.class_shares(self.fitted, self.data, self.options.information)

    @cached_property
    def classification(self) -> pd.DataFrame:
        """P_c, λ, consistency and reliability, for each attribute and for the whole profile.

        With repeated tests these pool the occasions, and columns such as `pc[pre]` have each.
        """
        return estimates.classification(self.fitted, self.data)

    @cached_property
    def persons(self) -> Persons:
        fitted = self.fitted
        return Persons(fitted.model, fitted.x, fitted.sample, fitted.classification, self.data)

    @property
    def mastery(self) -> pd.DataFrame:
        """Mastery probabilities: a row for each person (and occasion), a column per attribute."""
        return self.persons.mastery

    @property
    def profiles(self) -> pd.DataFrame:
        """The EAP, MAP and MLE profiles, in the rows of `mastery`."""
        return self.persons.profiles

    def validate_q(self, cutoff: float = CUTOFF, level: float = LEVEL) -> QValidation:
        """Suggest changes to the Q-matrix, by PVAF and by stepwise Wald tests.

        Parameters
        ----------
        cutoff : float
            The share of an item's variance between profiles that its q-vector must account for.
        level : float
            The significance level of the Wald tests.

        Returns
        -------
        QValidation
            With the Q-matrices `wald` and `pvaf`, their `changes`, and the points of `mesa` plots.
        """
        for name, value in ("cutoff", cutoff), ("level", level):
            if not isinstance(value, float) or not 0 < value < 1:
                raise InputError(f"{value!r} will not do. Give a number between 0 and 1.", key=name)
        try:
            return QValidation(self.fitted, cutoff, level)
        except Unavailable as reason:
            raise InputError(f"no Q-matrix validation: {reason}.") from None

    @cached_property
    def saved_form(self) -> dict[str, Any]:
        return saved_form(self.fitted, self.options, self.data.levels, self.data.occasions)


for _name in STATISTICS:
    setattr(FitResults, _name, BuiltIn(_name))


def _with_q_vectors(items: Any, data: Dataset) -> Any:
    """An item whose attributes change between occasions differs by occasion."""
    if not data.q_by_occasion:
        return items
    with under("items"):
        kind, keys = kind_and_keys(items)
    own = {"by": OCCASION, "q_matrix": dict(data.q_by_occasion)}
    return {"kind": kind, **keys, "differ": [*item_rows.entries(keys.get("differ")), own]}


def _arrays(data: Dataset, covariates: Sequence[str] | None) -> Data:
    values, names = data.covariates, data.covariate_names
    if covariates is not None:
        columns = covariate_columns("covariates", covariates, names)
        values = values[:, columns] if columns and values is not None else None
        names = [names[column] for column in columns]
    times = None if data.times is None else data.times.tolist()
    labels = data.item_names, data.attribute_names, names
    sampling = data.weights, data.nested_in
    return Data(data.responses, data.q_matrix, values, *labels, times, *sampling, data.steps)
