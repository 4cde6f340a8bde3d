"""Persons' covariates and groups."""

import re
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from simstudy.data.names import listing
from simstudy.data.scoring import canonical
from simstudy.data.sheets import numbers
from simstudy.data.table import MISSING, Table
from simstudy.errors import InputError

MAX_LEVELS = 12
BASELINES = ("control", "ctrl", "comparison", "bau", "no", "none")
GROUPED_DIGITS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def person_values(
    name: str, parts: Sequence[tuple[Table, int, np.ndarray]], ids: Sequence[object]
) -> np.ndarray:
    """One text per person, from (table, column, each row's person). Some rows may be blank."""
    values = np.full(len(ids), "", dtype=object)
    spelling: dict[str, str] = {}
    for table, column, persons in parts:
        codes, distinct = pd.factorize(table.body.cells[:, column])
        words = [
            "" if word.casefold() in MISSING else spelling.setdefault(canonical(word), word)
            for word in table.body.words[distinct]
        ]
        here = np.array(words, dtype=object)[codes]
        rows = np.flatnonzero(here != "")
        new = rows[values[persons[rows]] == ""][::-1]
        values[persons[new]] = here[new]
        for row in rows[values[persons[rows]] != here[rows]][:1]:
            raise table.error(
                row,
                column,
                f"'{here[row]}' differs from the '{values[persons[row]]}' that person "
                f"'{ids[persons[row]]}' has elsewhere. A covariate has one value per person.",
            )
    for person in np.flatnonzero(values == "")[:1]:
        raise InputError(
            f"{parts[0][0].name}: '{name}' is missing for {np.sum(values == '')} persons, first "
            f"for '{ids[person]}'. Fill it in, remove those persons, or leave the column out."
        )
    return values


def design(
    values: Mapping[str, np.ndarray],
    missing_codes: Collection[str],
    levels: Mapping[str, list[str]],
) -> tuple[dict[str, np.ndarray], dict[str, list[str]]]:
    """Numeric columns, with an indicator for each level of a text but the first; and the levels.

    Levels that are passed in are kept, so that new persons are coded as the fitted ones were.
    """
    columns, levels = {}, dict(levels)
    for name, words in values.items():
        codes, distinct = pd.factorize(words)
        numeric = numbers(distinct)
        if name not in levels and np.isfinite(numeric)[codes].mean() > 0.5:
            _check_numbers(name, distinct, numeric, missing_codes)
            columns[name] = numeric[codes]
            continue
        if name not in levels:
            levels[name] = _levels(name, distinct)
        spelled = np.array([canonical(word) for word in distinct], dtype=object)
        for word in distinct[~np.isin(spelled, [canonical(level) for level in levels[name]])]:
            raise InputError(f"covariate '{name}': '{word}' is none of {listing(levels[name])}.")
        for level in levels[name][1:]:
            columns[f"{name}={level}"] = (spelled == canonical(level))[codes].astype(float)
    return columns, levels


def _levels(name: str, distinct: np.ndarray) -> list[str]:
    if not 1 < len(distinct) <= MAX_LEVELS:
        raise InputError(
            f"covariate '{name}' has {len(distinct)} different texts ({listing(distinct, 4)}). "
            f"It needs numbers, or from 2 to {MAX_LEVELS} categories."
        )
    return sorted(distinct, key=lambda word: (word.casefold() not in BASELINES, word.casefold()))


def _check_numbers(
    name: str, words: np.ndarray, values: np.ndarray, missing_codes: Collection[str]
) -> None:
    for word in words[~np.isfinite(values)]:
        raise InputError(f"covariate '{name}': '{word}' is not a number, as the others are.")
    commas = [word for word in words if "," in word]
    if commas and all(GROUPED_DIGITS.fullmatch(word) for word in commas):
        raise InputError(
            f"covariate '{name}': the comma in '{commas[0]}' could mark decimals or thousands. "
            "Save the column with a decimal point and no thousands mark."
        )
    coded = np.array([canonical(word) in missing_codes for word in words])
    if coded.any() and not coded.all():
        low, high = values[~coded].min(), values[~coded].max()
        # A 9 among school years is a year; a 99 among them is the code.
        for word in words[coded & ((values > 2 * high - low) | (values < 2 * low - high))]:
            raise InputError(
                f"covariate '{name}' holds the missing code {word}. Fill it in, remove those "
                "persons, or leave the column out."
            )
