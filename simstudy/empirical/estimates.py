"""A fit's estimates as tidy DataFrames, with standard errors by the delta method."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from simstudy.cdm.estimation.search import one_thread
from simstudy.cdm.fitted import Fitted
from simstudy.cdm.foundations.profiles import all_profiles, profile_labels
from simstudy.cdm.inference import implied_shares
from simstudy.cdm.inference.covariance import Kind
from simstudy.cdm.inference.posteriors import classification_quality
from simstudy.data import Dataset
from simstudy.data.cells import as_text
from simstudy.intervals import critical_value

EVERYONE = "all"


def reach(fitted: Fitted, errors: pd.Series) -> pd.Series:
    """Half the width of 95% intervals."""
    return critical_value(0.95, fitted.observations.df) * errors


def parameters(fitted: Fitted, kind: Kind) -> pd.DataFrame:
    blocks, names, values, boundary = fitted.estimates
    columns = {"block": blocks, "parameter": names, "estimate": values}
    return pd.DataFrame(columns | {"se": fitted.standard_errors(kind), "boundary": boundary})


def owners(parameters: pd.DataFrame, names: Sequence[str]) -> list[str | None]:
    """Which of these attributes or items each parameter belongs to, as `add` in `gain[add,t1]`."""
    known = set(names)

    def owner(parameter: str) -> str | None:
        target = parameter.partition("[")[2][:-1]
        while target and target not in known:  # a name may hold commas itself
            target = target.rpartition(",")[0]
        return target or None

    return list(map(owner, parameters["parameter"]))


def standard_errors(fitted: Fitted, jacobian: np.ndarray, kind: Kind) -> np.ndarray:
    """Of the quantities whose derivatives are `jacobian`, (..., parameters)."""
    with one_thread():
        flat = fitted.inference.standard_errors(jacobian.reshape(-1, jacobian.shape[-1]), kind)
    return flat.reshape(jacobian.shape[:-1])


def item_probabilities(fitted: Fitted, kind: Kind) -> pd.DataFrame:
    """By item and pattern of its attributes; `gain` is over the pattern with none of them."""
    part, x = fitted.model.items, fitted.model.split(fitted.x)[0]
    items, labels, groups, possible = part.patterns()
    lowest = groups[np.searchsorted(items, items)]
    values, extreme = part.bin_probabilities(x[None])[0], part.extreme(x)
    errors = np.full((2, len(groups)), np.nan)
    if not fitted.inference.unavailable:
        slopes = fitted.inference.jacobian(part.bin_probabilities)
        errors = standard_errors(
            fitted, np.array([slopes[groups], slopes[groups] - slopes[lowest]]), kind
        )
    table = pd.DataFrame(
        {
            "item": np.array(part.setting.item_names, dtype=object)[items],
            "pattern": labels,
            "probability": values[groups],
            "se": np.where(extreme[groups], np.nan, errors[0]),
            "gain": values[groups] - values[lowest],
            "gain_se": np.where(extreme[groups] | extreme[lowest], np.nan, errors[1]),
        }
    )
    table.loc[~possible, "probability":] = np.nan
    return table


def items(fitted: Fitted, probabilities: pd.DataFrame) -> pd.DataFrame:
    setting, responses = fitted.model.setting, fitted.responses
    last = probabilities.drop_duplicates("item", keep="last")
    answered = (responses == responses).sum(axis=(0, 1))
    right, tried = (
        np.average(flags.sum(axis=1), 0, fitted.observations.weights)
        for flags in (responses == 1, responses == responses)
    )
    names = np.array(setting.attribute_names)
    columns = {
        "attributes": [", ".join(names[row == 1]) for row in setting.q_matrix],
        "n_answered": answered,
        "correct": right / np.where(answered, tried, np.nan),
        "discrimination": last["gain"].to_numpy(),
        "discrimination_se": last["gain_se"].to_numpy(),
    }
    return pd.DataFrame(columns, pd.Index(setting.item_names, name="item"))


def _weights(fitted: Fitted, members: np.ndarray) -> np.ndarray | None:
    return None if (weights := fitted.observations.weights) is None else weights[members]


def _shares(
    fitted: Fitted, members: np.ndarray, sums: np.ndarray, kind: Kind
) -> dict[str, np.ndarray]:
    """The members' implied shares times (2^K, n) `sums`, and the change since the first occasion.

    Each array is (occasions, n).
    """
    covariates = None if fitted.covariates is None else fitted.covariates[members]
    shares = partial(implied_shares.occasion_shares, weights=_weights(fitted, members))
    values = shares(fitted.model, fitted.x[None], covariates)[0] @ sums
    errors = np.full((2, *values.shape), np.nan)
    if not fitted.inference.unavailable:
        model, x = fitted.inference.model, fitted.inference.x
        slopes = np.zeros((model.size, *values.shape))
        with one_thread():
            slopes[model.items.size :] = implied_shares.by_attribute_parameters(
                model, x, lambda x: shares(model, x, covariates, few=True) @ sums
            )
        both = np.array([slopes, slopes - slopes[:, :1]])
        errors = standard_errors(fitted, np.moveaxis(both, 1, -1), kind)
    return {"value": values, "se": errors[0], "change": values - values[0], "change_se": errors[1]}


def person_groups(fitted: Fitted, data: Dataset) -> Iterator[tuple[str, np.ndarray, bool]]:
    """Each group's label, its members, and whether the model tells it from the others."""
    yield EVERYONE, np.ones(len(data.responses), dtype=bool), True
    modelled = fitted.model.attributes.setting.covariate_names
    for name, labels in data.groups.items():
        codes, distinct = pd.factorize(labels, sort=True)
        for code, label in enumerate(distinct):
            known = data.covariate_columns(name)[0] in modelled
            yield f"{name} = {data.level_text(name, as_text(label))}", codes == code, known


def _by_occasion(
    data: Dataset, name: str, labels: list[str], **columns: np.ndarray
) -> pd.DataFrame:
    """From (occasions, labels) arrays."""
    index = pd.MultiIndex.from_product([data.occasions or [0], labels], names=["occasion", name])
    frame = pd.DataFrame({key: np.ravel(v) for key, v in columns.items()}, index).reset_index()
    repeated = ["occasion", "change", "change_se"]
    return frame if data.occasions else frame.drop(columns=repeated, errors="ignore")


def _unidentified(fitted: Fitted, block: str, labels: list[str]) -> np.ndarray:
    """Flags for the labels whose value, in any group, depends on how a class is split."""
    names = fitted.model.attributes.unidentified(fitted.model.split(fitted.x)[1])
    own = pd.DataFrame({"parameter": [name for name in names if name.startswith(f"{block}[")]})
    return pd.Index(labels).isin(owners(own, labels))


def prevalence(fitted: Fitted, data: Dataset, kind: Kind) -> pd.DataFrame:
    names, frames = list(fitted.model.setting.attribute_names), []
    for group, members, modelled in person_groups(fitted, data):
        mean = np.average(fitted.classification.mastery[members], 0, _weights(fitted, members))
        found = dict.fromkeys(("value", "se", "change", "change_se"), np.full(mean.shape, np.nan))
        if modelled:
            found = _shares(fitted, members, all_profiles(len(names)), kind)
            found["se"][:, _unidentified(fitted, "prevalence", names)] = np.nan
        frame = _by_occasion(data, "attribute", names, **found, mean_mastery=mean)
        frame.insert(0, "group", group)
        frames.append(frame.rename(columns={"value": "prevalence"}).assign(n=members.sum()))
    return pd.concat(frames, ignore_index=True)


def class_shares(fitted: Fitted, data: Dataset, kind: Kind) -> pd.DataFrame:
    labels = profile_labels(fitted.model.setting.n_attributes)
    shares = implied_shares.occasion_shares(
        fitted.model, fitted.x[None], fitted.covariates, weights=fitted.observations.weights
    )[0]
    errors = np.full(shares.shape, np.nan)
    if len(labels) <= 1024:
        errors = _shares(fitted, np.arange(len(data.responses)), np.eye(len(labels)), kind)["se"]
        errors[(errors < 1e-6) | _unidentified(fitted, "class_probability", labels)] = np.nan
    counts = [np.bincount(own, minlength=len(labels)) for own in fitted.classification.likeliest.T]
    return _by_occasion(data, "profile", labels, share=shares, se=errors, n_map=np.array(counts))


def classification(fitted: Fitted, data: Dataset) -> pd.DataFrame:
    from simstudy.cdm.diagnostics.reliability import by_occasion  # brings in scipy.special

    pc, gain = classification_quality(fitted.classification)
    index = pd.Index([*fitted.model.setting.attribute_names, "profile"], name="target")
    columns = {"pc": pc, "lambda": gain}
    columns |= {name: pooled for name, (pooled,) in by_occasion(fitted, pooled=True).items()}
    if len(occasions := data.occasions or ()) > 1:
        for name, values in by_occasion(fitted, pooled=False).items():
            columns |= {f"{name}[{t}]": own for t, own in zip(occasions, values, strict=True)}
    return pd.DataFrame(columns, index)
