"""The built-in estimator."""

import warnings
import zlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import simstudy
from simstudy.cdm.diagnostics.true_model import TrueModel
from simstudy.cdm.fitted import FEW_PERSONS_PER_CLASS, Fitted
from simstudy.cdm.foundations.facets import overlapping_rows
from simstudy.cdm.foundations.profiles import all_profiles
from simstudy.cdm.foundations.setting import covariate_columns
from simstudy.cdm.inference.posteriors import classification_quality
from simstudy.cdm.model import Model
from simstudy.errors import FitCaution, InputError, checked, under
from simstudy.methods import common_scale, diagnostics, pairing, partial_credit, true_values
from simstudy.methods.design import Design
from simstudy.methods.fit_options import EstimatorOptions, QMatrixOptions
from simstudy.methods.fitting import fit_data, model_for
from simstudy.methods.grouping import with_groups
from simstudy.methods.hypothesis_tests import wald_measures
from simstudy.methods.model_parts import kind_and_keys
from simstudy.methods.nonparametric import NonparametricOptions, classify, is_nonparametric
from simstudy.methods.q_matrices import with_wrong_entries
from simstudy.methods.statistics import asked_for
from simstudy.study.contracts import Data, Estimate, Truth

_OVERFITTED = (
    f"a saturated model with under {FEW_PERSONS_PER_CLASS} persons for each class fits noise, so "
    "its standard errors may be too small, its P_c and reliability too high, and its tests may "
    "reject too often"
)
_models: dict[str, Model] = {}


def estimate(
    data: Data,
    rng: np.random.Generator,
    truth: Truth,
    wald: Mapping[str, list[str]] | None = None,
    **keys: Any,
) -> Estimate:
    """One fit from checked keys; see `EstimatorOptions`. `wald` has the study's tests of it."""
    if is_nonparametric(keys):
        rule = checked(NonparametricOptions, keys)
        return classify(with_own_q_matrix(data, rule), rule, rng)
    options = checked(EstimatorOptions, keys)
    generated, (data, model) = data, prepared(data, options)
    first = _true_start(model, truth) if options.start_at_truth else None
    fitted = fit_data(data, options, rng, model, first)
    if fitted.has_few_persons_per_class:
        warnings.warn(_OVERFITTED, FitCaution, stacklevel=1)
    _, names, values, boundary = fitted.estimates
    errors = fitted.standard_errors(options.information) if options.standard_errors else None
    shape = (*np.shape(data.responses)[:-1], -1)
    found, setting = fitted.classification, model.setting.as_given
    columns = pairing.attribute_columns(
        setting.q_matrix, setting.attribute_names, generated, bool(options.attribute_names)
    )
    restated = true_values.restated(fitted, generated, truth, columns)
    shared = common_scale.prevalences(fitted, options, generated, truth, columns)
    measures = _measures(fitted)
    true = TrueModel(truth.parameters, truth.extra)
    if isinstance(design := truth.extra.get("design"), Design):
        measures |= true_values.item_recovery(fitted, design, columns)
        true = replace(true, items=design.items, x_items=design.x_items, columns=columns)
    measures |= diagnostics.measures(asked_for(options), fitted, true)
    measures |= wald_measures(fitted, wald or {}, options.information, truth, restated)
    return Estimate(
        parameters=dict(zip(names, values.tolist(), strict=True)) | shared.estimates,
        se={} if errors is None else dict(zip(names, errors.tolist(), strict=True)) | shared.errors,
        log_likelihood=fitted.maximum.log_likelihood,
        n_parameters=model.n_parameters,
        n_persons=fitted.n_persons,
        converged=fitted.maximum.converged,
        identified=_identified(fitted, options),
        boundary={names[index] for index in np.flatnonzero(boundary)},
        mastery=found.mastery.reshape(shape),
        profiles=all_profiles(setting.n_attributes)[found.likeliest].reshape(shape),
        measures=measures,
        meanings=model.meanings,
        true_values=restated | shared.true_values,
        effective_parameters=fitted.effective_parameters,
        se_df=fitted.observations.df,
        make_fit=lambda: simstudy.Fit.of_replication(data, options, fitted),
    )


def prepared(data: Data, options: EstimatorOptions) -> tuple[Data, Model]:
    """The data as this fit sees them, with its own Q-matrix and covariates; and its model."""
    data = partial_credit.from_responses(with_own_q_matrix(data, options), options.items)
    if options.missing_as_wrong:
        data = replace(data, responses=np.nan_to_num(data.responses))
    if not options.weights:
        data = replace(data, weights=None)
    if not options.nested_in:
        data = replace(data, nested_in=None)
    return _with_covariates(data, options)


def with_own_q_matrix(data: Data, options: QMatrixOptions) -> Data:
    if not (hasattr(data, "responses") and hasattr(data, "q_matrix")):
        raise InputError(
            "a built-in model needs a generator that returns simstudy.Data.", key="items"
        )
    data = replace(data, responses=np.asarray(data.responses, dtype=float))
    if options.q_matrix is not None:
        q_matrix, names = pairing.paired(
            options.q_matrix, options.item_names, options.attribute_names, data
        )
        steps = partial_credit.paired_steps(options, q_matrix, data)
        data = replace(data, q_matrix=q_matrix, attribute_names=names, steps=steps)
    if options.wrong_q:
        # Seeded by the responses, so that every model of a replication meets the same errors.
        rng = np.random.default_rng(zlib.crc32(np.packbits(data.responses == 1).tobytes()))
        if data.steps is not None:
            return partial_credit.with_wrong_steps(data, options.wrong_q, rng)
        data = replace(
            data, q_matrix=with_wrong_entries(np.array(data.q_matrix), options.wrong_q, rng)
        )
    return data


def _with_covariates(data: Data, options: EstimatorOptions) -> tuple[Data, Model]:
    """`covariates` act on the attributes; the items name their own."""
    values = np.zeros((len(data.responses), 0)) if data.covariates is None else data.covariates
    values = np.asarray(values, dtype=float).reshape(len(data.responses), -1)
    names = list(data.covariate_names or [f"z{z + 1}" for z in range(values.shape[1])])
    with under("items"):
        on_items = kind_and_keys(options.items)[1].get("covariates", [])
        columns = covariate_columns("covariates", on_items, names)
    with under("attributes"):
        kind, keys = kind_and_keys(options.attributes)
    on_attributes = keys.get("covariates", with_groups(options.covariates, vars(options)))
    wanted = with_groups(on_attributes, vars(options))
    columns = sorted({*columns, *covariate_columns("covariates", wanted, names)})
    if on_items:
        attributes = {**keys, "kind": kind, "covariates": on_attributes}
        options = options.model_copy(update={"attributes": attributes})
    chosen = [names[column] for column in columns]
    data = replace(data, covariates=values[:, columns] if columns else None, covariate_names=chosen)
    return data, _model(data, options)


def _model(data: Data, options: EstimatorOptions) -> Model:
    """Without covariates, one model serves every replication of a condition."""
    if data.covariates is not None:
        return model_for(data, options)
    test = np.asarray(data.q_matrix).tolist(), data.item_names, data.attribute_names, data.times
    shape = data.responses.shape[1:], np.asarray(data.steps).tolist()
    key = repr((options.items, options.attributes, options.times, shape, test))
    if key not in _models:
        if len(_models) >= 16:
            _models.clear()
        _models[key] = model_for(data, options)
    return _models[key]


def _true_start(model: Model, truth: Truth) -> np.ndarray:
    """The true values of the items, and of those attribute blocks that this model has too."""
    design = truth.extra.get("design")
    if (
        design is None
        or design.setting.as_given.q_matrix.shape != model.setting.as_given.q_matrix.shape
    ):
        raise InputError(
            "it needs the built-in generator and the same attributes.", key="start_at_truth"
        )
    profiles = all_profiles(model.setting.n_attributes)
    rows, true_rows = overlapping_rows(model.setting, design.setting)
    sources = true_rows[np.unique(rows, return_index=True)[1]]
    x_items = model.items.nearest(design.items.probabilities(design.x_items, profiles)[:, sources])
    x_attributes = model.attributes.starts(np.random.default_rng(0), 1)[0]
    return np.concatenate([x_items, model.attributes.nearest(truth.parameters, x_attributes)])


def _identified(fitted: Fitted, options: EstimatorOptions) -> bool | None:
    """The standard errors include the rank check. Its findings are stored as a warning."""
    if not (options.rank_check or options.standard_errors):
        return None
    if (found := fitted.identification) is None:
        warnings.warn(f"no standard errors: {fitted.inference.unavailable}", stacklevel=2)
        return None
    for flags, what in (found.unidentified, "not identified"), (found.weak, "weakly identified"):
        names = [fitted.estimates.names[index] for index in np.flatnonzero(flags)]
        if names and options.rank_check:
            more = f" and {len(names) - 10} more" if len(names) > 10 else ""
            warnings.warn(f"{what}: {', '.join(names[:10])}{more}", stacklevel=2)
    return found.rank == found.n_directions


def _measures(fitted: Fitted) -> dict[str, float]:
    targets = [*fitted.model.setting.attribute_names, "profile"]
    measures = {
        f"{name}[{target}]": value
        for name, values in zip(
            ("pc", "lambda"), classification_quality(fitted.classification), strict=True
        )
        for target, value in zip(targets, values.tolist(), strict=True)
    }
    measures["starts_at_best"] = fitted.maximum.confirmation.n_at_best
    return measures
