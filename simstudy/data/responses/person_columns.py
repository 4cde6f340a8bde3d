"""The columns that describe persons, such as covariates, from whichever tables have them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from simstudy.data import sampling
from simstudy.data.names import is_pattern, listing
from simstudy.data.options import ReadOptions
from simstudy.data.responses.persons import person_values
from simstudy.data.responses.table import Table
from simstudy.errors import InputError


class PersonTable(NamedTuple):
    table: Table
    persons: np.ndarray  # each row's
    id_column: int | None


def read_columns(
    option: str,
    names: list[Any],
    tables: list[PersonTable],
    ids: Sequence[Any],
    options: ReadOptions,
) -> dict[Any, pd.Series]:
    """Each person's values, by column. What a pattern finds again is not taken twice."""
    likeliest = tables[0 if options.covariate_file is None else -1].table  # to quote in a refusal
    values: dict[Any, pd.Series] = {}
    taken = {place for name in names if not is_pattern(name) for place in _places(name, tables)}
    for given in names:
        titles = [title for own in tables for title in own.table.spelt_out([given], own.id_column)]
        if option in sampling.OPTIONS:  # these take one column
            titles = [given]
        if not titles:
            raise InputError(
                f"no column of {listing(own.table.name for own in tables)} fits '{given}'. "
                f"{likeliest.name} has {listing(filter(None, likeliest.header), 12)}.",
                key=option,
            )
        for name in dict.fromkeys(titles):
            if not (places := _places(name, tables)):
                likeliest.column(option, name)  # refuses, and lists the columns
            if name == given or not taken.issuperset(places):
                taken.update(places)
                found = [(tables[t].table, column, tables[t].persons) for t, column in places]
                values[name] = person_values(name, found, ids, may_lack=bool(options.drop_missing))
    return values


def _places(name: Any, tables: list[PersonTable]) -> list[tuple[int, int]]:
    """The number of each table that has this column, and the column's."""
    return [(t, c) for t, own in enumerate(tables) for c in own.table.present([name]).values()]
