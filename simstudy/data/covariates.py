"""Persons' covariates and groups.

Text, labelled codes and numbers with two values are categories, each compared with a baseline.
Other numbers are a scale. A column of 0 and 1 already is such a comparison, and keeps its name.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.data.cells import MISSING, as_text, canonical, loose_id, numbers
from simstudy.data.dataset import Dataset
from simstudy.data.names import listing
from simstudy.data.options import ReadOptions, as_list
from simstudy.data.q_matrix.labels import default_names
from simstudy.errors import InputError

MAX_LEVELS = 12
BASELINES = ("control", "ctrl", "comparison", "bau", "no", "none")
GROUPED_DIGITS = re.compile(r"-?[1-9]\d{0,2}[,.]\d{3}")


def with_covariates(
    dataset: Dataset,
    covariates: Any,
    groups: Mapping[str, Any],
    options: ReadOptions,
    levels: Mapping[str, list[str]] | None,
) -> Dataset:
    """Add covariates from an array, a DataFrame or a mapping. Those with few values are groups."""
    given = {} if covariates is None else as_columns(covariates, dataset)
    if not given and not groups:
        return dataset
    codes = {canonical(code) for code in as_list(options.missing)}
    columns: dict[str, np.ndarray] = {}
    found: dict[str, list[str]] = {}
    labels = {name: value_labels(column) for name, column in {**groups, **given}.items()}
    groups = {name: np.asarray(column) for name, column in groups.items()}
    for name, values in groups.items():
        check_group(name, values)
    for name, column in given.items():
        values = np.asarray(column)
        if values.shape != (len(dataset.responses),) or pd.isna(values).any():
            raise InputError(
                f"covariate '{name}' needs one value for each of the {len(dataset.responses)} "
                f"persons; it has {np.sum(~pd.isna(values))}. drop_missing=true leaves out those "
                "who lack it."
            )
        coded, its_levels = design(name, values, labels[name], codes, levels)
        columns |= coded
        if its_levels:
            found[name] = its_levels
        if len(pd.unique(values)) <= MAX_LEVELS:
            groups = {name: values} | groups
    matrix = np.column_stack(list(columns.values())) if columns else None
    return replace(
        dataset,
        covariates=matrix,
        covariate_names=list(columns),
        levels=found,
        value_labels=labels,
        groups=groups,
    )


def as_columns(covariates: Any, dataset: Dataset) -> dict[str, Any]:
    if isinstance(covariates, pd.Series):
        covariates = covariates.to_frame(covariates.name or "z1")
    if isinstance(covariates, pd.DataFrame | Mapping):
        return {str(name): in_order_of(dataset.ids, values) for name, values in covariates.items()}
    if isinstance(covariates, pd.Categorical):
        return {"z1": covariates}
    matrix = np.asarray(covariates)
    if matrix.ndim not in (1, 2) or len(matrix) != len(dataset.responses):
        raise InputError(
            f"covariates must be (persons, covariates) with {len(dataset.responses)} rows, or the "
            "names of columns in a response file or DataFrame."
        )
    matrix = matrix.reshape(len(matrix), -1)
    return dict(zip(default_names("z", matrix.shape[1]), matrix.T, strict=True))


def in_order_of(ids: Sequence[Any], values: Any, key: str = "covariates") -> Any:
    """A Series is paired by ID if its index holds IDs, and by position if it only numbers rows."""
    if not isinstance(values, pd.Series) or isinstance(ids, range):
        return values
    index = values.index
    only_counts = isinstance(index, pd.RangeIndex) and index.start == 0 and not index.name
    if index.equals(pd.Index(ids)) or (only_counts and not isinstance(ids, pd.Index)):
        return values
    for spelling in (as_text, loose_id):
        own, wanted = (pd.Index(list(map(spelling, labels))) for labels in (index, ids))
        found = wanted.isin(own)
        if found.all() and own.is_unique and not only_counts:
            return values.iloc[own.get_indexer(wanted)]
    if found.all():
        fault = "is in another order than the responses' index" if only_counts else "repeats an ID"
    elif found.any() and (index.name or index.dtype.kind not in "iu"):
        fault = f"holds the persons' IDs, but lacks {listing(np.asarray(ids)[~found], 3)}"
    else:
        return values
    raise InputError(
        f"the index {fault}. Give the values the persons' index in their order, or give an "
        "array if the rows are in that order already.",
        key=key,
    )


def value_labels(values: Any) -> dict[str, str]:
    """Each code's label, in their order: SPSS's value labels, or a pandas column's categories."""
    if isinstance(kind := getattr(values, "dtype", None), pd.CategoricalDtype):
        return {word: word for word in map(as_text, kind.categories)}
    return dict(values.attrs.get("labels", {})) if isinstance(values, pd.Series) else {}


def check_group(name: str, values: np.ndarray) -> None:
    """A report prints each group's name beside its results."""
    alone = np.count_nonzero(~pd.Series(values).duplicated(keep=False))
    if alone > max(1, len(values) / 2):
        raise InputError(
            f"{alone} of the {len(values)} persons have a value of '{name}' to themselves, "
            "so the report would name them. Give a column such as the class or the school. "
            "Each person's results are in mastery.csv.",
            key="group",
        )


def in_thousands(words: np.ndarray, mark: str) -> list[str]:
    """The words with this mark, if it could set off thousands in all of them."""
    marked = [word for word in words if mark in word and word not in MISSING]
    return marked if all(map(GROUPED_DIGITS.fullmatch, marked)) else []


def design(
    name: str,
    values: np.ndarray,
    labels: Mapping[str, str],
    missing_codes: Collection[str],
    saved_levels: Mapping[str, list[str]] | None,
) -> tuple[dict[str, np.ndarray], list[str] | None]:
    """A covariate's numeric columns; and its categories, baseline first, unless it is a scale.

    With `saved_levels`, new persons are coded as the fitted ones were, whichever values they have.
    """
    levels = (saved_levels or {}).get(name)
    is_numeric = values.dtype.kind in "biuf" and np.isfinite(values).all()
    codes, found = pd.factorize(values.astype(float) if is_numeric else values)
    is_plain = is_numeric and (len(found) > MAX_LEVELS or set(found.tolist()) == {0, 1})
    if is_plain and not (levels or missing_codes):
        return {name: values.astype(float)}, None
    words = np.array(list(map(as_text, found)), dtype=object)
    merged, spelled = pd.factorize(np.array(list(map(canonical, words)), dtype=object))
    codes, distinct = merged[codes], words[np.unique(merged, return_index=True)[1]]
    numeric = numbers(distinct)
    _refuse_codes(name, np.array([f"'{w}'" for w in distinct if w.casefold() in MISSING]))
    coded = np.isin(spelled, list(missing_codes))
    if levels is None and np.isfinite(numeric)[codes].mean() > 0.5:
        _check_numbers(name, distinct, numeric, coded)
        if saved_levels is not None or not _are_categories(numeric, labels):
            return {name: numeric[codes]}, None
        levels = _levels(name, [as_text(value) for value in np.unique(numeric)], labels)
    else:
        _refuse_codes(name, distinct[_codes_among_texts(spelled, coded)])
        levels = levels or _levels(name, sorted(distinct, key=str.casefold), labels)
    known = [canonical(level) for level in levels]
    for position in np.flatnonzero(~np.isin(spelled, known)):
        word = distinct[position]
        spelled[position] = canonical(labels.get(word, word))  # the fit may have had the labels
        if spelled[position] not in known:
            raise InputError(f"covariate '{name}': '{word}' is none of {listing(levels)}.")
    columns = {
        f"{name}={level}": (spelled == canonical(level))[codes].astype(float)
        for level in levels[1:]
    }
    return columns, levels


def _are_categories(numeric: np.ndarray, labels: Mapping[str, str]) -> bool:
    """A scale may have labels for some of its values, such as its ends."""
    values = set(numeric)
    if values == {0, 1} or not 1 < len(values) <= MAX_LEVELS:
        return False
    return len(values) == 2 or all(as_text(value) in labels for value in values)


def _levels(name: str, words: list[str], labels: Mapping[str, str]) -> list[str]:
    """The baseline is one that is called a control, or else the first."""
    if not 1 < len(words) <= MAX_LEVELS:
        raise InputError(
            f"covariate '{name}' has {len(words)} different texts ({listing(words, 4)}). "
            f"It needs numbers, or from 2 to {MAX_LEVELS} categories."
        )
    if all(word in labels for word in words):
        words = [word for word in labels if word in words]
    return sorted(words, key=lambda word: canonical(labels.get(word, word)) not in BASELINES)


def _check_numbers(name: str, words: np.ndarray, values: np.ndarray, coded: np.ndarray) -> None:
    for word in words[~np.isfinite(values)]:
        raise InputError(f"covariate '{name}': '{word}' is not a number, as the others are.")
    for word in in_thousands(words, ","):
        raise unclear_mark(name, word)
    _refuse_codes(name, words[_codes_among_numbers(values, coded)])


def _codes_among_numbers(values: np.ndarray, coded: np.ndarray) -> np.ndarray:
    """A 9 among school years is a year; a 99 among them is the code."""
    if not len(others := values[~coded & np.isfinite(values)]):
        return np.zeros_like(coded)
    low, high = others.min(), others.max()
    return coded & ~((values <= 2 * high - low) & (values >= 2 * low - high))


def _codes_among_texts(words: np.ndarray, coded: np.ndarray) -> np.ndarray:
    """An M that marks a missing response is still a sex."""
    return coded & [len(word) > 1 or not word.isalpha() for word in words]


def are_missing(column: Any, options: ReadOptions) -> np.ndarray:
    """Which persons have a blank, or a code of `missing=` that cannot be a value."""
    codes, found = pd.factorize(np.asarray(column, dtype=object), use_na_sentinel=False)
    words = np.array(list(map(canonical, found)), dtype=object)
    blank, numeric = np.isin(words, list(MISSING)), numbers(words)
    coded = np.isin(words, [canonical(code) for code in as_list(options.missing)])
    if 2 * np.isfinite(numeric)[codes].sum() > np.sum(~blank[codes]):
        return (blank | _codes_among_numbers(numeric, coded))[codes]
    return (blank | _codes_among_texts(words, coded))[codes]


def unclear_mark(name: str, word: str) -> InputError:
    return InputError(
        f"covariate '{name}': the mark in '{word}' could be for decimals or thousands. Save the "
        "file with decimal points and no thousands marks."
    )


def _refuse_codes(name: str, codes: np.ndarray) -> None:
    for code in codes:
        raise InputError(
            f"covariate '{name}' holds the missing code {code}. Fill it in, or leave those "
            "persons out with drop_missing=true."
        )
