"""Several models' results for one data set, side by side."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import permutations

import numpy as np
import pandas as pd

from simstudy.cdm.diagnostics.unavailable import Unavailable, require_simple_sample
from simstudy.criteria import CRITERIA
from simstudy.empirical.bootstrap import Bootstrap, if_nested
from simstudy.empirical.candidates import model_name
from simstudy.empirical.q_validation import QValidation
from simstudy.empirical.results import FitResults
from simstudy.errors import InputError


class Comparison:
    """All of an `Analysis` but its report: what the report is made from."""

    def __init__(
        self,
        fits: Mapping[str, FitResults],
        choose: str | None = None,
        left_out: Sequence[str] = (),
    ) -> None:
        self.fits, self.left_out = fits, left_out
        self.criterion = choose if choose in CRITERIA and choose not in fits else None
        self.chosen = self.best(self.criterion) if self.criterion else choose or next(iter(fits))
        self.fit = self.fits[self.chosen]
        self.data = self.fit.data
        self.repeated = len(self.data.occasions or ()) > 1
        self.bootstrapped: Bootstrap | None = None  # of the chosen model, once asked for

    @classmethod
    def of_one(cls, fit: FitResults) -> "Comparison":
        names = fit.fitted.model.setting.covariate_names
        return cls({model_name(fit.options, names): fit})

    def __repr__(self) -> str:
        return f"Analysis(fits={list(self.fits)}, chosen={self.chosen!r})"

    def best(self, criterion: str) -> str:
        """The converged model with the lowest value, if any converged."""
        ranks = {
            name: (not fit.converged, np.nan_to_num(fit.criteria[criterion], nan=np.inf))
            for name, fit in self.fits.items()
        }
        return min(ranks, key=ranks.__getitem__)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """A row of fit statistics for each model."""
        rows = [fit.statistics | {"converged": fit.converged} for fit in self.fits.values()]
        return pd.DataFrame(rows, pd.Index(list(self.fits), name="model"))

    @cached_property
    def why_no_likelihood_ratio(self) -> str | None:
        try:
            require_simple_sample(self.fit.fitted.observations, "their χ² distribution")
        except Unavailable as reason:
            return str(reason)
        return None

    @cached_property
    def likelihood_ratio(self) -> pd.DataFrame:
        """A test for each model that is a special case of another, unless none is valid."""
        rows, pairs = [], permutations(self.fits.items(), 2)
        for (name, special), (other, general) in () if self.why_no_likelihood_ratio else pairs:
            if test := if_nested(special.fitted, general.fitted):
                rows.append((name, other, test.statistic, test.df, test.p, test.boundary))
        return pd.DataFrame(rows, columns=["model", "against", "chi2", "df", "p", "boundary"])

    @cached_property
    def validation(self) -> QValidation | str:
        """The chosen model's Q-matrix validation, or why there is none."""
        try:
            return self.fit.validate_q()
        except InputError as reason:
            return str(reason)
