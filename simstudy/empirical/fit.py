"""`simstudy.fit`: one model fitted to one data set."""

import warnings
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from simstudy.cdm.inference.covariance import Kind
from simstudy.cdm.inference.hypotheses import parse
from simstudy.cdm.inference.wald import WaldTest
from simstudy.data import read_responses
from simstudy.empirical import bootstrap as resampling
from simstudy.empirical import hypotheses
from simstudy.empirical.bootstrap import Bootstrap, BootstrapOptions, LikelihoodRatioTest
from simstudy.empirical.comparison import Comparison
from simstudy.empirical.keywords import Column, for_fitting, for_reading, with_spelling_hints
from simstudy.empirical.persons import Persons
from simstudy.empirical.results import FitResults
from simstudy.empirical.scores import score_saved
from simstudy.errors import InputError, checked
from simstudy.methods.fit_options import FitOptions
from simstudy.methods.grouping import with_groups
from simstudy.methods.partial_credit import is_sequential


class Fit(FitResults):
    """A fitted model, from `simstudy.fit`. Most results are computed when first asked for.

    Attributes
    ----------
    log_likelihood, deviance, aic, bic, caic, sabic : float
        Relative fit.
    m2, m2_df, m2_p, rmsea, rmsea_low, rmsea_high, srmsr : float
        Absolute fit. `statistics` has both kinds, and `unavailable` says why one is NaN.
    n_parameters, n_persons : int
        The free parameters, and the persons with at least one response.
    converged : bool
    search : named tuple
        How well the maximum was confirmed: n_starts, n_climbed, n_at_best, lead, n_set_aside.
    cautions : list of str
        What to know before trusting the estimates.
    parameters, effects, items, item_probabilities, prevalence, class_shares : DataFrame
        Estimates with their standard errors.
    mastery, profiles, classification : DataFrame
        Each person's mastery probabilities and profiles, and how accurate these are.
    item_fit, pair_fit, person_fit, reliability : DataFrame
        What misfits, and how far classifications can be trusted. `item_models()` tests simpler
        models for each item, and `statistic` computes your own.
    data : Dataset
        What was read; see `data.describe()`.
    """

    def covariance(self, parameters: str | Sequence[str]) -> pd.DataFrame:
        """The covariance matrix of the estimates, from the fit's `information`.

        Parameters
        ----------
        parameters : str or list of str
            Blocks and parameters, such as "growth" or "guess[item1]".

        Returns
        -------
        DataFrame
            NaN in the row and column of what has no standard error.
        """
        return hypotheses.covariance(self, parameters)

    def wald(self, hypothesis: str | Sequence[str]) -> WaldTest:
        """A joint Wald test.

        Parameters
        ----------
        hypothesis : str or list of str
            Blocks and parameters that are all 0, or equations such as "growth[A1] = growth[A2]".

        Returns
        -------
        WaldTest
            With `statistic`, `df` and `p`.
        """
        test = self.fitted.wald(
            parse(hypothesis, self.fitted.estimates.names), self.options.information
        )
        if not test.df:
            raise InputError(f"no Wald test of {hypothesis!r}: {test.caution}.")
        if test.caution:
            warnings.warn(f"Wald test of {hypothesis!r}: {test.caution}.", stacklevel=2)
        return test

    @with_spelling_hints
    def bootstrap(
        self,
        replications: int = 200,
        *,
        kind: Literal["nonparametric", "parametric"] = "nonparametric",
        level: float = 0.95,
        starts: int | None = None,
        seed: int = 0,
        cluster: Any = "local",
        progress: bool = True,
    ) -> Bootstrap:
        """Bootstrap errors and percentile intervals for every reported parameter.

        Parameters
        ----------
        replications : int
            The number of samples.
        kind : {"nonparametric", "parametric"}
            Resample the persons (whole classes, if nested), or draw responses from this fit.
        level : float
            Of the intervals.
        starts : int, optional
            For each sample. By default there is one: the estimates.
        seed : int
            The same seed gives the same numbers on any cluster.
        cluster : str, mapping, Cluster or distributed.Client
            Where the fits run, as in `simstudy.run`.
        progress : bool
            Show how far it has come.

        Returns
        -------
        Bootstrap
            With the DataFrames `parameters` and `replicates`.
        """
        options = BootstrapOptions.among(locals())
        from simstudy.empirical.replicates import serving  # slow to import

        with serving(cluster) as workers:
            return resampling.of_parameters(self, options, workers)

    @with_spelling_hints
    def likelihood_ratio(
        self,
        against: "Fit",
        *,
        bootstrap: int = 0,
        starts: int | None = None,
        seed: int = 0,
        cluster: Any = "local",
        progress: bool = True,
    ) -> LikelihoodRatioTest:
        """Test this model against a more general one, fitted to the same data.

        Parameters
        ----------
        against : Fit
            The model of which this is a special case.
        bootstrap : int
            The number of samples, drawn from this fit, that give the p-value. With 0, χ² does.
        starts, seed, cluster, progress
            As in `Fit.bootstrap`. By default the general model has as many starts as its fit had.

        Returns
        -------
        LikelihoodRatioTest
            With `statistic`, `df`, `p` and `boundary`.
        """
        test = resampling.by_chi2(self, against)
        if bootstrap:
            options = BootstrapOptions.among(locals() | {"replications": bootstrap})
            from simstudy.empirical.replicates import serving  # slow to import

            with serving(cluster) as workers:
                return resampling.by_bootstrap(self, against, options, workers)
        if test.boundary:
            warnings.warn(
                "the special case lies on a boundary, or the general fit has empty classes, so "
                "the statistic is not χ². For a valid p-value, add bootstrap=999.",
                stacklevel=2,
            )
        return test

    @with_spelling_hints
    def score(
        self,
        responses: Any,
        *,
        covariates: Any = None,
        occasion: Any = None,
        id: Column | list[str | int] = None,
        time: Column = None,
        item: Column = None,
        score: Column = None,
        item_columns: Any = None,
        ignore: Any = None,
        drop_items: Any = None,
        drop_occasions: Any = None,
        drop_missing: bool | None = None,
        covariate_file: Any = None,
        covariate_sheet: str | None = None,
        occasions: Any = None,
        times: Any = None,
        group: Any = None,
        weights: Any = None,
        nested_in: Any = None,
        missing: Any = None,
        wrong: Any = None,
        key: Any = None,
        sheet: str | None = None,
        q_sheet: str | None = None,
        encoding: str | None = None,
    ) -> Persons:
        """Classify new persons under this fit's estimates.

        Parameters
        ----------
        responses, covariates, occasion
            As in `simstudy.score`, and so are the keywords for reading, from `id` on.

        Returns
        -------
        Persons
            With the DataFrames `mastery` and `profiles`.
        """
        return score_saved(self.saved_form, responses, covariates, occasion, for_reading(locals()))

    def save(self, out: str | Path, formats: Collection[str] = ("html",)) -> list[Path]:
        """Write the report, the CSV files, summary.json and the fit itself.

        Parameters
        ----------
        out, formats
            As in `Analysis.save`.

        Returns
        -------
        list of Path
            The files written.
        """
        from simstudy.empirical import folder  # slow to import

        return folder.save(Comparison.of_one(self), Path(out), formats)


@with_spelling_hints
def fit(
    responses: Any,
    q_matrix: Any,
    *,
    items: Any = "gdina",
    attributes: Any = "saturated",
    covariates: Any = None,
    method: Literal["ml", "pm"] = "ml",
    prior_weight: float = 1.0,
    starts: int | None = None,
    information: Kind = "observed",
    statistics: Any = None,
    dif: Any = None,
    seed: int = 0,
    id: Column | list[str | int] = None,
    time: Column = None,
    item: Column = None,
    score: Column = None,
    item_columns: Any = None,
    ignore: Any = None,
    drop_items: Any = None,
    drop_occasions: Any = None,
    drop_missing: bool | None = None,
    covariate_file: Any = None,
    covariate_sheet: str | None = None,
    occasions: Any = None,
    times: Any = None,
    group: Any = None,
    weights: Any = None,
    nested_in: Any = None,
    missing: Any = None,
    wrong: Any = None,
    key: Any = None,
    sheet: str | None = None,
    q_sheet: str | None = None,
    encoding: str | None = None,
) -> Fit:
    """Fit a cognitive diagnosis model.

    Parameters
    ----------
    responses : path, DataFrame or array
        Scores or missing; an array is (persons, items) or (persons, occasions, items). A list or
        dict of files or DataFrames has one for each occasion.
    q_matrix : path, DataFrame or array
        (items, attributes), with 1 where the item needs the attribute. A list or dict has one
        for each occasion. For partial credit it has a row for each `item` and `step`.
    items : str, list, dict or class
        The item model, such as "dina", or one for each item. A dict has `kind` and its options.
        The table of `Fit.item_models`, or its file, gives each item its chosen model.
    attributes : str, dict or class
        The attributes' distribution, such as "higher_order_2pl", or a dict as for `items`.
    covariates : column names, DataFrame or array, optional
        The persons' covariates. A name may be a pattern such as "home_*".
    method : {"ml", "pm"}
        Maximum likelihood, or the posterior mode.
    prior_weight : float
        The strength of the prior under "pm".
    starts : int, optional
        The number of starting values. By default 3, and up to 500 if they end at different maxima.
        A number above 10 only adds to those.
    information : str
        The information matrix behind the standard errors.
    statistics : name, function, list or dict, optional
        Further statistics for the report, built-in or your own. A dict gives each name its
        options or its function, or False to leave a usual one out.
    dif : str, dict or False, optional
        A covariate, or "occasion", for the report's table of `Fit.dif`. False leaves out the quick
        check for drift that a repeated test gets by default.
    seed : int
        For the starting values.

    Returns
    -------
    Fit

    Other Parameters
    ----------------
    id, time, item, score : str or int, optional
        The columns of IDs and of occasions (False if there is none), and for a row per response
        those of the item and its score. An ID may be a list of columns.
    item_columns, ignore : list, "FIRST:LAST" or a pattern such as "pre_*", optional
        The items' columns in the Q-matrix's order, and columns to leave out.
    drop_items, drop_occasions : str or list, optional
        Items of the Q-matrix (also a range or a pattern) and occasions to leave out.
    drop_missing : bool, optional
        Leave out the persons who lack a covariate, group, weight or class.
    covariate_file, covariate_sheet : path or DataFrame, and str, optional
        A table of persons, joined by ID, with further columns for the other options to name.
    occasions, times : list, optional
        The occasions' names in order, and their places in time.
    group : str or list, optional
        Columns to report mean mastery by, without modelling them.
    weights, nested_in : str or array, optional
        The columns of sampling weights and of each person's class or school, or their values.
        Standard errors and tests then allow for them.
    missing, wrong : value or list, optional
        Further codes for no response, and for a wrong one.
    key : str, list or path, optional
        Each item's right option, where cells hold the chosen options.
    sheet, q_sheet, encoding : str, optional
        The sheets of the responses and the Q-matrix, and the code page of text and SPSS files.

    Examples
    --------
    >>> fit = simstudy.fit("pretest.xlsx", "q.csv", items="dina")
    >>> fit.bic, fit.items, fit.mastery
    """
    options = checked(FitOptions, for_fitting(locals()))
    covariates = with_groups(covariates, vars(options))
    reading = for_reading(locals())
    data = read_responses(responses, q_matrix, covariates, None, is_sequential(items), **reading)
    return Fit(data, options, seed)
