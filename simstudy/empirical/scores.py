"""`simstudy.score`: new persons under a saved fit, with nothing estimated again."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.cdm.estimation.search import one_thread
from simstudy.cdm.foundations.observations import Observations
from simstudy.cdm.inference.posteriors import classify
from simstudy.data import Dataset, read_responses
from simstudy.data.names import listing, tokens
from simstudy.data.q_matrix.steps import with_steps
from simstudy.empirical.keywords import Column, for_reading, with_spelling_hints
from simstudy.empirical.persons import Persons
from simstudy.errors import InputError
from simstudy.methods.from_fit import model_at_saved_values, read_saved


@with_spelling_hints
def score(
    fit: str | Path,
    responses: Any,
    *,
    covariates: Any = None,
    occasion: Any = None,
    trust: bool = False,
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
    """Classify new persons under a saved fit. Nothing is estimated again.

    Parameters
    ----------
    fit : path
        A folder that `simstudy fit` or `save` wrote.
    responses
        As in `simstudy.fit`, and so are the keywords for reading, from `id` on.
    covariates : column names, DataFrame or array, optional
        By default, the columns that are named as the fit's covariates.
    occasion : str or number, optional
        For a longitudinal fit and one occasion's responses: which occasion they are.
    trust : bool
        Whether to import the class that a fit of someone's own model names.

    Returns
    -------
    Persons
        With the DataFrames `mastery` and `profiles`.
    """
    saved = read_saved(Path(fit).expanduser(), trust)
    return score_saved(saved, responses, covariates, occasion, for_reading(locals()))


def score_saved(
    saved: Mapping[str, Any],
    responses: Any,
    covariates: Any,
    occasion: Any,
    reading: Mapping[str, Any],
) -> Persons:
    design = saved["generate"]
    model, x = model_at_saved_values(design)
    data = _read(design, model.setting.steps, responses, covariates, reading)
    given = data.responses.reshape(len(data.responses), -1, model.setting.as_given.n_items)
    places = list(range(given.shape[1]))
    if model.n_occasions > 1 or any(row.occasion for row in model.setting.rows):
        places = _occasion_indices(data, saved["occasions"], occasion)
    elif len(places) != model.setting.n_occasions:
        model, x = model_at_saved_values({**design, "times": places, "items_given": None})
    scores = np.full((len(given), model.setting.n_occasions, given.shape[2]), np.nan)
    scores[:, places] = given
    names = model.setting.covariate_names
    if absent := [name for name in names if name not in data.covariate_names]:
        raise InputError(f"covariates: the saved model needs {listing(absent)}. Give them by name.")
    values = None
    if names and data.covariates is not None:
        values = data.covariates[:, [data.covariate_names.index(name) for name in names]]
    with one_thread():
        sample = model.sample(Observations(scores, values))
        return Persons(model, x, sample, classify(model, x, sample), data, places)


def _read(
    design: Mapping[str, Any],
    steps: np.ndarray | None,
    responses: Any,
    covariates: Any,
    reading: Any,
) -> Dataset:
    q_matrix = pd.DataFrame(design["q_matrix"], design["item_names"], design["attribute_names"])
    q_matrix.attrs["labels"] = "names"  # it needs no interpreting
    known = design["covariates"]
    levels = {name: spec["levels"] for name, spec in known.items() if "levels" in spec}
    if covariates is None and known and not isinstance(responses, np.ndarray):
        covariates = list(known)
    q_matrix, forms = with_steps(q_matrix, steps), design.get("items_given") or ()
    return read_responses(responses, q_matrix, covariates, levels, forms=forms, **reading)


def _occasion_indices(data: Dataset, occasions: list[Any], only: Any) -> list[int]:
    """Where the responses' occasions are among the fit's."""
    own = data.occasions or [only]
    place = {tokens(str(name)): at for at, name in enumerate(occasions)}
    places = [place.get(tokens(str(name)), -1) for name in own]
    if -1 not in places:
        return places
    # As many under other names pair off in order, but "post" is never the fit's "pre".
    clash = isinstance(own[0], str) and any(at not in (-1, t) for t, at in enumerate(places))
    if len(own) == len(occasions) and not clash:
        return list(range(len(own)))
    advice = "Name them alike" if data.occasions else "Say which this is, as occasion=NAME"
    raise InputError(f"occasion: the saved fit has the occasions {listing(occasions)}. {advice}.")
