"""A fit saved as the keys of a generating design, which can simulate and can score new persons.

The file holds named values on the scales that users write, never the estimator's own vector, so it
does not depend on how a release holds its parameters.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from simstudy.cdm.attributes.base import AttributeModel
from simstudy.cdm.fitted import Fitted
from simstudy.cdm.foundations.facets import MAX_GROUPS
from simstudy.cdm.foundations.profiles import (
    distinct_rows,
)
from simstudy.cdm.foundations.setting import MAX_OCCASIONS
from simstudy.cdm.foundations.steps import listed
from simstudy.cdm.foundations.values import Values
from simstudy.cdm.model import Model
from simstudy.errors import InputError, checked, under
from simstudy.methods import item_rows, model_parts
from simstudy.methods.design import Design, GeneratorOptions
from simstudy.methods.distributions import Covariates
from simstudy.methods.fit_options import FitOptions, ModelOptions
from simstudy.methods.saved_sampling import is_per_class, sampling_keys
from simstudy.methods.trust import check_has_no_reference, check_names_no_code, is_given

FILE = "fit.json"
FORMAT = 1


def saved_form(
    fitted: Fitted,
    options: FitOptions,
    levels: Mapping[str, list[str]],
    occasions: Sequence[Any] | None,
) -> dict[str, Any]:
    """The content of the file. `levels` are those of the covariates that were given as text."""
    setting, covariates = fitted.model.setting.as_given, _covariates(fitted, levels)
    generate = {
        "n_persons": fitted.n_persons,
        "q_matrix": setting.q_matrix.tolist(),
        "item_names": list(setting.item_names),
        "attribute_names": list(setting.attribute_names),
        "times": setting.times.tolist(),
        "covariates": covariates,
        "items": _items(fitted, options.items),
        "attributes": _attributes(fitted, options.attributes, Covariates(covariates)),
        **sampling_keys(fitted),
    }
    if setting.steps is not None:
        generate["steps"] = dict(zip(setting.item_names, listed(setting.steps), strict=True))
    given = np.asarray(fitted.observations.answered.any(axis=0))
    if not given.all():
        generate["items_given"] = [np.array(setting.item_names)[row].tolist() for row in given]
    fit = {key: getattr(options, key) for key in ModelOptions.model_fields}
    fit["covariates"] = list(fitted.model.attributes.setting.covariate_names)
    form = {"format": FORMAT, "occasions": occasions, "fit": fit, "generate": generate}
    return cast(dict[str, Any], json.loads(json.dumps(form, default=_plain)))


def _plain(value: Any) -> Any:
    if isinstance(value, type):
        return {"_target_": f"{value.__module__}.{value.__qualname__}"}
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _covariates(fitted: Fitted, levels: Mapping[str, list[str]]) -> dict[str, Any]:
    """A distribution like each covariate's own."""
    setting, weights = fitted.model.setting, fitted.observations.weights
    found: dict[str, Any] = {}
    columns = dict(zip(setting.covariate_names, setting.covariates.T, strict=True))

    def per(values: np.ndarray) -> dict[str, str]:
        return {"per": "class"} if is_per_class(fitted, values) else {}

    for name, own in levels.items():
        coded = [f"{name}={level}" for level in own[1:]]
        if coded[0] in columns:
            flags = np.column_stack([columns.pop(column) for column in coded])
            p = np.average(flags, 0, weights).tolist()
            found[name] = {
                "kind": "categorical",
                "levels": own,
                "p": [1 - sum(p), *p],
                **per(flags),
            }
    for name, column in columns.items():
        values, place = np.unique(column, return_inverse=True)
        mean = np.average(column, 0, weights)
        if values.tolist() == [0, 1]:
            found[name] = {"kind": "binary", "p": mean}
        elif len(values) <= MAX_GROUPS:
            sizes = np.bincount(place, weights)
            found[name] = {"kind": "discrete", "values": values, "p": sizes / sizes.sum()}
        else:
            sd = np.sqrt(np.cov(column, aweights=weights))
            found[name] = {"kind": "normal", "mean": mean, "sd": sd}
        found[name] |= per(column)
    return found


def _items(fitted: Fitted, spec: Any) -> dict[str, Any]:
    values = fitted.model.items.to_values(fitted.model.split(fitted.x)[0])
    kind, options = model_parts.kind_and_keys(spec)
    if (setting := fitted.model.setting).layout:
        names = item_rows.plain_names(setting)
        values["probability"] = dict(zip(names, values["probability"].values(), strict=True))
    if differ := item_rows.entries(options.get("differ")):
        values["differ"] = differ if len(differ) > 1 else differ[0]
    return {"kind": kind, **values}


def _attributes(fitted: Fitted, spec: Any, covariates: Covariates) -> dict[str, Any]:
    kind, options = model_parts.kind_and_keys(spec)
    part, rows = fitted.model.attributes, covariates.examples()
    strata = rows[distinct_rows(rows)[0]] if covariates.names else rows
    own = [covariates.names.index(name) for name in part.setting.covariate_names]
    generating = model_parts.attribute_class(kind, fitting=True).generating
    keys = {k: v for k, v in options.items() if k not in (*generating, "covariates")}
    return {"kind": kind, **keys, **part.to_values(fitted.model.split(fitted.x)[1], strata[:, own])}


def read_saved(folder: Path, trust: Any = False, for_study: bool = False) -> dict[str, Any]:
    """Without `trust`, a fit that would make its reader run something is refused."""
    path = folder if folder.is_file() else folder / FILE
    try:
        saved = dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        why = getattr(error, "strerror", None) or error
        raise InputError(
            f"cannot read the saved fit {path}: {why}. Name a folder that `simstudy fit` wrote."
        ) from None
    has_sections = all(isinstance(saved.get(key), dict) for key in ("fit", "generate"))
    if not (has_sections and {"format", "occasions"} <= saved.keys()):
        raise InputError(f"{path} is not a saved fit. Name a folder that `simstudy fit` wrote.")
    if saved["format"] != FORMAT:
        raise InputError(f"{path} was written by a later release. Update simstudy.")
    if not is_given(trust):
        check_names_no_code(saved, path)
        if for_study:
            check_has_no_reference(saved, path)
    return saved


def expand(keys: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """A generator's keys with `from_fit` written out. The other keys change the saved ones."""
    changes = dict(keys)
    path = folder / Path(str(changes.pop("from_fit"))).expanduser()
    trust = is_given(changes.pop("trust", False))
    with under("from_fit"):
        saved = read_saved(path, trust, for_study=True)["generate"]
    if changes.keys() & {"n_occasions", "times"}:
        times = changes.get("times")
        count = len(times) if isinstance(times, list | tuple) else changes.get("n_occasions")
        if count != len(saved["times"]):
            saved = _for_other_occasions(saved, changes)
    if "q_matrix" in changes:
        saved.pop("steps", None)
    if "n_classes" in changes:
        del saved["n_persons"]
    items = changes.get("items")
    if isinstance(items, Mapping) and items.keys() & {"guess", "slip", "f", "d"}:
        del saved["items"]["probability"]
    return dict(_merged(saved, changes))


def _for_other_occasions(saved: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Growth is per unit of the saved times, so another number of occasions keeps their spacing."""
    if "items_given" in saved and "items_given" not in changes:
        raise InputError(
            "the saved fit has other items at each occasion. List those of the new occasions, or "
            "give null for all items at each.",
            key="items_given",
        )
    kept = {key: saved[key] for key in saved.keys() - {"times", "items_given"}}
    times, count = saved["times"], changes.get("n_occasions")
    if changes.get("times") is not None or not isinstance(count, int) or len(times) == 1:
        return kept
    gaps = np.diff(times)
    if count > len(times) and not np.allclose(gaps, gaps[0]):
        raise InputError(f"the saved times are uneven, {times}. Give all {count}.", key="times")
    later = times[-1] + gaps[0] * np.arange(1, min(count, MAX_OCCASIONS + 1))
    return kept | {"times": [*times, *later.tolist()][:count]}


def _merged(saved: Any, change: Any) -> Any:
    """A mapping changes only the keys that it has, unless it is of another `kind`."""
    if not (isinstance(saved, Mapping) and isinstance(change, Mapping)):
        return change
    if change.get("kind", saved.get("kind")) != saved.get("kind"):
        return change
    return {**saved, **{key: _merged(saved.get(key), value) for key, value in change.items()}}


def estimator_keys(saved: Path, trust: Any) -> dict[str, Any]:
    """The keys under a study's `fit.NAME` that fit the saved model again."""
    return dict(read_saved(saved, trust, for_study=True)["fit"])


def model_at_saved_values(generate: Mapping[str, Any]) -> tuple[Model, np.ndarray]:
    options = checked(GeneratorOptions, generate)
    design = Design(options, options.q_matrix, lambda key, spec, count: np.full(count, np.nan))
    model = Model(design.items, cast(AttributeModel, design.attributes))
    values = Values(design.values["attributes"].given)  # again, as the model may merge profiles
    x = np.concatenate([design.x_items, model.attributes.parameters(values)])
    return model.refined(x[None]), x
