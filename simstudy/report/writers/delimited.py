"""CSV: one file for each table, at full precision."""

import re
from collections.abc import Mapping
from io import BytesIO

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from simstudy.report.document import Document, Number, Table
from simstudy.report.grid import labels, stub_levels
from simstudy.report.style import Picture

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*(e[+-]?\d+)?$)")


def files(document: Document, pictures: Mapping[str, Picture]) -> dict[str, str]:
    return {
        f"{table.name}.csv": csv_text(unpacked(table) if table.data is None else table.data)
        for table in document.all(Table)
    }


def csv_text(frame: pd.DataFrame) -> str:
    return csv_bytes(frame).decode()


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """The frame without its index. Text that a spreadsheet would run gets an apostrophe."""
    names = [_inert(str(name)) for name in frame.columns]
    columns = [_column(frame.iloc[:, position]) for position in range(len(names))]
    # Arrow writes floats ten times as fast as pandas does.
    content = BytesIO()
    pyarrow.csv.write_csv(pa.table(columns, names=names), content)
    return content.getvalue()


def _column(column: pd.Series) -> pa.Array:
    column = column.infer_objects()
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column, from_pandas=True)
    codes, distinct = pd.factorize(column)
    texts = pa.array([_inert(str(cell)) for cell in distinct], pa.string())
    return texts.take(pa.array(codes, mask=codes < 0))


def _inert(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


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
