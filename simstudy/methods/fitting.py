"""Fitting arrays, as `simstudy.fit` and a study's built-in estimator both do."""

from collections.abc import Sequence

import numpy as np

from simstudy.cdm.fitted import Fitted, fit_model
from simstudy.cdm.foundations.observations import Observations
from simstudy.cdm.foundations.setting import Setting, make_setting
from simstudy.cdm.foundations.steps import n_steps
from simstudy.cdm.model import Model
from simstudy.errors import InputError
from simstudy.methods.design import check_size
from simstudy.methods.fit_options import FitOptions
from simstudy.methods.model_parts import build_model
from simstudy.methods.sampling import with_sampling
from simstudy.study.contracts import Data

MAX_WORK = 2e10  # rows × the cells of each; one E-step then takes about a minute


def setting_of(data: Data, times: Sequence[float] | None = None) -> Setting:
    return make_setting(
        data.q_matrix,
        data.responses.shape[1] if data.responses.ndim == 3 else 1,
        data.covariates,
        times=data.times if times is None else times,
        item_names=data.item_names,
        attribute_names=data.attribute_names,
        covariate_names=data.covariate_names,
    ).with_steps(data.steps)


def model_for(data: Data, options: FitOptions) -> Model:
    return build_model(options.items, options.attributes, setting_of(data, options.times))


def check_work(model: Model, n_persons: int) -> None:
    if model.setting.layout:
        check_size(model.setting, n_persons)
    per_person = model.row_cost * model.setting.n_occasions // model.n_occasions
    if n_persons * per_person > MAX_WORK:
        raise InputError(
            f"this model takes at most {int(MAX_WORK // per_person):,} persons, not "
            f"{n_persons:,}. Use fewer persons or attributes.",
            key="n_persons",
        )


def fit_data(
    data: Data,
    options: FitOptions,
    rng: np.random.Generator,
    model: Model | None = None,
    first: np.ndarray | None = None,
) -> Fitted:
    """Fits with every covariate in `data`. `first` is a start for `model`, if both are given."""
    model = model or model_for(data, options)
    responses = _by_occasion(data.responses, model.setting.as_given)
    check_work(model, len(responses))
    observations = Observations(responses, _checked_covariates(model.setting, len(responses)))
    _check_scores(observations, model.setting.as_given)
    observations = with_sampling(observations, data)
    return fit_model(model, observations, rng, options.starts, options.weight, first)


def _by_occasion(responses: np.ndarray, setting: Setting) -> np.ndarray:
    """(persons, occasions, items)."""
    if responses.ndim not in (2, 3) or responses.shape[-1] != setting.n_items or not len(responses):
        raise InputError(
            f"the shape is {responses.shape}, and the Q-matrix has {setting.n_items} "
            "items. Give (persons, items) or (persons, occasions, items).",
            key="responses",
        )
    return responses.reshape(len(responses), -1, setting.n_items)


def _check_scores(observations: Observations, setting: Setting) -> None:
    responses = observations.responses
    valid = observations.right | (responses == 0)
    highest = np.ones(setting.n_items, int) if setting.steps is None else n_steps(setting.steps)
    for score in range(2, highest.max() + 1):
        valid |= (responses == score) & (score <= highest)
    if (wrong := valid != observations.answered).any():
        person, occasion, item = np.argwhere(wrong)[0]
        raise InputError(
            f"row {person + 1}, {setting.item_names[item]} is "
            f"{responses[person, occasion, item]:g}. Use a score from 0 to {highest[item]}, or NaN "
            "for missing.",
            key="responses",
        )
    if not valid.any():
        raise InputError("every response is missing. Check how they were read.", key="responses")


def _checked_covariates(setting: Setting, n_persons: int) -> np.ndarray | None:
    covariates, names = setting.covariates, setting.covariate_names
    if not names:
        return None
    if len(covariates) != n_persons:
        raise InputError(
            f"{len(covariates)} rows for {n_persons} persons. Give one each.", key="covariates"
        )
    if not (finite := np.isfinite(covariates)).all():
        person, column = np.argwhere(~finite)[0]
        raise InputError(
            f"{names[column]} is missing in row {person + 1}. Fill it in, or leave the "
            "person or the covariate out.",
            key="covariates",
        )
    centred = covariates - covariates.mean(axis=0)
    own = np.abs(np.diagonal(np.linalg.qr(centred, mode="r")))
    redundant = own <= 1e-9 * np.linalg.norm(covariates, axis=0)[: len(own)]
    if redundant.any():
        raise InputError(
            f"{names[redundant.argmax()]} is constant or follows from the others, so "
            "its effect cannot be estimated. Leave it out.",
            key="covariates",
        )
    return covariates
