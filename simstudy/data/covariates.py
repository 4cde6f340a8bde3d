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
GROUPED_DIGITS = re.compile(r"-?[1-9]\d{0,2}[,.]\d{3}")
DECIMAL_COMMA = re.compile(r"-?\d+,\d+")


def person_values(
    name: str, parts: Sequence[tuple[Table, int, np.ndarray]], ids: Sequence[object]
) -> np.ndarray:
    """One text per person, from (table, column, each row's person). Some rows may be blank."""
    values = np.full(len(ids), "", dtype=object)
    spelling: dict[str, str] = {}
    for table, column, persons in parts:
        codes, distinct = pd.factorize(table.body.cells[:, column])
        pointed = _in_thousands(table.body.words[distinct], ".")
        if pointed and any(map(DECIMAL_COMMA.fullmatch, table.body.words)):
            raise _unclear_mark(name, pointed[0])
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


def _in_thousands(words: np.ndarray, mark: str) -> list[str]:
    """The words with this mark, if it could set off thousands in all of them."""
    marked = [word for word in words if mark in word and word not in MISSING]
    return marked if all(map(GROUPED_DIGITS.fullmatch, marked)) else []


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
        spelled = np.array([canonical(word) for word in distinct], dtype=object)
        coded = np.isin(spelled, list(missing_codes))
        if name not in levels and np.isfinite(numeric)[codes].mean() > 0.5:
            _check_numbers(name, distinct, numeric, coded)
            columns[name] = numeric[codes]
            continue
        # An M that marks a missing response is still a sex.
        _refuse_codes(name, distinct[coded & [len(w) > 1 or not w.isalpha() for w in spelled]])
        if name not in levels:
            levels[name] = _levels(name, distinct)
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
    return sorted(distinct, key=lambda word: (canonical(word) not in BASELINES, word.casefold()))


def _check_numbers(name: str, words: np.ndarray, values: np.ndarray, coded: np.ndarray) -> None:
    for word in words[~np.isfinite(values)]:
        raise InputError(f"covariate '{name}': '{word}' is not a number, as the others are.")
    for word in _in_thousands(words, ","):
        raise _unclear_mark(name, word)
    if coded.any() and not coded.all():
        low, high = values[~coded].min(), values[~coded].max()
        # A 9 among school years is a year; a 99 among them is the code.
        _refuse_codes(name, words[coded & ((values > 2 * high - low) | (values < 2 * low - high))])


def _unclear_mark(name: str, word: str) -> InputError:
    return InputError(
        f"covariate '{name}': the mark in '{word}' could be for decimals or thousands. Save the "
        "file with decimal points and no thousands marks."
    )


def _refuse_codes(name: str, codes: np.ndarray) -> None:
    for code in codes:
        raise InputError(
            f"covariate '{name}' holds the missing code {code}. Fill it in, remove those "
            "persons, or leave the column out."
        )
