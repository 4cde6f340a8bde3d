"""A table of persons beside the responses, joined to them by ID."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.data.cells import as_text, loose_id
from simstudy.data.formats.files import read_sheet
from simstudy.data.names import listing
from simstudy.data.options import ReadOptions, as_list
from simstudy.data.responses.person_columns import PersonTable
from simstudy.data.responses.records import Records
from simstudy.data.responses.rows import SEARCHED_ROWS, aligned
from simstudy.data.responses.table import Table
from simstudy.data.sheets import Sheet, from_frame
from simstudy.errors import InputError

KEY = "covariate_file"


def read_covariate_file(
    options: ReadOptions, responses: Records, ids: Sequence[Any], wanted: list[Any]
) -> tuple[PersonTable, str]:
    """The rows of persons who have responses, and a note. The options name the `wanted` columns."""
    if responses.id_column is None:
        raise InputError(f"{responses.table.name} needs IDs to join it. Give id=COLUMN.", key=KEY)
    if not wanted:
        raise InputError("name the columns to take from it, as covariates=A,B.", key=KEY)
    titles = as_list(options.id) or [responses.table.header[responses.id_column]]

    def interpret(sheet: Sheet) -> tuple[PersonTable, str]:
        table, column = _with_ids(sheet, titles)
        if not table.present(table.spelt_out(wanted, column)):
            raise InputError(
                f"{sheet.name} has none of the columns {listing(wanted)}. It has "
                f"{listing(filter(None, table.header), 12)}.",
                key=KEY,
            )
        return _joined(table, column, ids)

    if isinstance(source := options.covariate_file, pd.DataFrame):
        return interpret(from_frame(source, KEY))
    return read_sheet(
        source, interpret, options.covariate_sheet, "covariate_sheet", options.encoding
    )


def _with_ids(sheet: Sheet, titles: list[Any]) -> tuple[Table, int]:
    """The header is the first row that names the IDs, as the responses do or in a usual way."""
    names = [title for title in titles if title and not as_text(title).isdecimal()]
    for row in range(min(len(sheet.cells) - 1, SEARCHED_ROWS)):
        table = Table(sheet.take(slice(row + 1, None)), list(sheet.text(row)))
        is_named = len(table.present(names)) == len(titles)
        if not is_named and (len(titles) > 1 or table.role("id", None) is None):
            continue
        if np.count_nonzero(sheet.cells[row]) > 1:
            table = aligned(table, sheet, row, is_header=True)
            table, name = table.with_one_id(names if is_named else None)
            if (column := table.role("id", name)) is not None:
                return table, column
    raise InputError(
        f"{sheet.name} has no column {listing(names) or 'id'} to join it to the responses. Give "
        "the IDs the same title in both.",
        key=KEY,
    )


def _joined(table: Table, column: int, ids: Sequence[Any]) -> tuple[PersonTable, str]:
    """An ID that differs only in case or leading zeros counts, where that leaves no doubt."""
    words, known = table.words(column), pd.Index(list(map(as_text, ids)))
    persons = known.get_indexer(words)
    loose = pd.Series(np.arange(len(known)), known.map(loose_id))
    loose = loose[~loose.index.duplicated(keep=False) & ~known.isin(words)]
    rest = np.flatnonzero((persons < 0) & (words != ""))
    persons[rest] = loose.reindex(list(map(loose_id, words[rest])), fill_value=-1)
    if not (found := persons >= 0).any():
        raise InputError(
            f"none of the IDs in {table.name} ({listing(words, 3)}) is among those of the "
            f"responses ({listing(known, 3)}). Write them alike.",
            key=KEY,
        )
    note = f"Joined by ID: {table.name}, with {len(set(persons[found])):,} of the persons"
    if not found.all():
        note += f". Its {np.sum(~found):,} other rows have no responses, and are left out"
    return PersonTable(replace(table, body=table.body.take(found)), persons[found], column), note
