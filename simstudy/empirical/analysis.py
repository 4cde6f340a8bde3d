"""`simstudy.analyse`: several models fitted to one data set."""

import logging
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Literal

from simstudy.cdm.inference.covariance import Kind
from simstudy.criteria import CRITERIA
from simstudy.data import Dataset, read_responses
from simstudy.empirical import bootstrap as resampling
from simstudy.empirical.bootstrap import Bootstrap, BootstrapOptions
from simstudy.empirical.candidates import candidates
from simstudy.empirical.comparison import Comparison
from simstudy.empirical.fit import Fit
from simstudy.empirical.keywords import Column, for_fitting, for_reading, with_spelling_hints
from simstudy.errors import InputError, unknown
from simstudy.methods.grouping import with_groups
from simstudy.methods.partial_credit import is_sequential
from simstudy.report.document import Document


class Analysis(Comparison):
    """Several models fitted to one data set, from `simstudy.analyse`.

    Attributes
    ----------
    fits : dict of Fit
        By the models' names.
    chosen : str
        The name of the model that is reported in full, validated and saved.
    fit : Fit
        The chosen one.
    comparison, likelihood_ratio : DataFrame
        Each model's fit statistics, and a test for each that is a special case of another.
    """

    fits: Mapping[str, Fit]
    fit: Fit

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
        """Bootstrap the chosen fit, and each likelihood-ratio test that lies on a boundary.

        The report then shows both, and `likelihood_ratio` has the column `p_bootstrap`.

        Parameters
        ----------
        replications, kind, level, starts, seed, cluster, progress
            As in `Fit.bootstrap`.

        Returns
        -------
        Bootstrap
            Of the chosen fit.
        """
        options, tests = BootstrapOptions.among(locals()), self.likelihood_ratio
        from simstudy.empirical.replicates import serving  # slow to import

        with serving(cluster) as workers:
            self.bootstrapped = resampling.of_parameters(self.fit, options, workers)
            for row in tests.index[tests["boundary"].astype(bool)]:
                special, general = (
                    self.fits[name] for name in tests.loc[row, ["model", "against"]]
                )
                found = resampling.by_bootstrap(special, general, options, workers)
                tests.loc[row, "p_bootstrap"] = found.p
        return self.bootstrapped

    def document(self) -> Document:
        """The report in no format yet, to add to or to pass to `simstudy.write_document`."""
        from simstudy.empirical.report import outline  # slow to import

        return outline.document(self)

    def save(self, out: str | Path, formats: Collection[str] = ("html",)) -> list[Path]:
        """Write the report, the CSV files, summary.json and the chosen fit.

        Parameters
        ----------
        out : path
            The folder. Only unedited files of an earlier `save` are replaced, and never one that
            was read.
        formats : list of str
            The report's formats, among "html", "docx", "xlsx", "tex" and "md".

        Returns
        -------
        list of Path
            The files written.
        """
        from simstudy.empirical import folder  # slow to import

        return folder.save(self, Path(out), formats)


@with_spelling_hints
def analyse(
    responses: Any,
    q_matrix: Any,
    *,
    items: Any = None,
    attributes: Any = None,
    models: Mapping[str, Mapping[str, Any]] | None = None,
    choose: str | None = None,
    on_read: Callable[[Dataset], None] | None = None,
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
) -> Analysis:
    """Fit several models and compare them, as the command `simstudy fit` does.

    Parameters
    ----------
    responses, q_matrix
        As in `simstudy.fit`, and so are the keywords from `covariates` on.
    items, attributes : str, dict or list, optional
        One model or several, which are crossed. By default, the usual ones for such data.
    models : dict, optional
        Each model's own options by its name, among them the `covariates` that it uses.
    choose : str, optional
        The model to report in full: its name, or a criterion such as "bic". By default, the first.
    on_read : callable, optional
        Called with the data before anything is fitted.

    Returns
    -------
    Analysis
    """
    shared = for_fitting(locals())
    named = models.values() if isinstance(models, Mapping) else ()
    own = [shared, *(model for model in named if isinstance(model, Mapping))]
    covariates = with_groups(covariates, *own)
    sequential = is_sequential(*(model.get("items") for model in own))
    data = read_responses(
        responses, q_matrix, covariates, None, sequential, **for_reading(locals())
    )
    if on_read:
        on_read(data)
    wanted, fits, left_out = candidates(data, models, shared), {}, []
    if choose is not None and choose not in (*CRITERIA, *wanted):
        raise unknown("model", choose, [*CRITERIA, *wanted], key="choose")
    last = [name for name, model in wanted.items() if not model.too_costly][-1]
    for name, model in wanted.items():
        if model.too_costly and name != choose:
            left_out.append(
                f"{name} was left out to save time: {model.too_costly}. Name it to fit it."
            )
            continue
        logging.getLogger(__name__).info("fitting %s", name)
        try:
            fits[name] = Fit(data, model.options, seed, model.covariates)
        except InputError as error:
            if model.asked or name == choose or (not fits and name == last):
                whose = f"{name}: " * (model.asked and len(wanted) > 1)
                raise InputError(f"{whose}{error}") from None
            left_out.append(f"{name} was left out ({error})")
    return Analysis(fits, choose, left_out)
