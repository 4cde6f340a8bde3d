"""CSV: one file for each table, at full precision."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from simstudy.report.document import Document, Number, Table
from simstudy.report.grid import labels, stub_levels
from simstudy.report.style import Picture

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*$)")


def files(document: Document, pictures: Mapping[str, Picture]) -> dict[str, str]:
    return {
        f"{table.name}.csv": csv_text(unpacked(table) if table.data is None else table.data)
        for table in document.all(Table)
    }


def csv_text(frame: pd.DataFrame) -> str:
    """The frame without its index. Text that a spreadsheet would run gets an apostrophe."""
    safe = frame.rename(columns=_inert)
    for position, kind in enumerate(frame.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            column = frame.iloc[:, position].astype(object)
            if any(_inert(cell) is not cell for cell in column.unique()):
                safe.isetitem(position, column.map(_inert))
    return safe.to_csv(index=False, lineterminator="\n")


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unpacked(table: Table) -> pd.DataFrame:
    """The table with one heading row, and each error in a column of its own."""
    frame = table.frame
    names = [frame.index.names[level] for level in stub_levels(frame)]
    columns = [frame.index.get_level_values(level).tolist() for level in stub_levels(frame)]
    for position, heading in enumerate(labels(frame.columns)):
        cells = frame.iloc[:, position].tolist()
        names.append(": ".join(filter(None, heading)))
        columns.append([cell.value if isinstance(cell, Number) else cell for cell in cells])
        errors = [cell.error if isinstance(cell, Number) else None for cell in cells]
        if any(error is not None for error in errors):
            names.append(f"{names[-1]} {table.error_name}")
            columns.append(errors)
    return pd.DataFrame(dict(enumerate(columns))).set_axis(names, axis=1)
