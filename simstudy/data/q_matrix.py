"""Q-matrices, from files, DataFrames or rows.

The result's `attrs["labels"]` says how the source labelled its items: "names", "numbers" or "none".
"""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.data.sheets import (
    SUM,
    Sheet,
    counts_up,
    from_frame,
    from_rows,
    numbers,
    read_sheet,
)
from simstudy.errors import InputError

ITEM = re.compile(r"(items?|questions?)[\W_]*(id|name|no|number|\d+)?\W*", re.IGNORECASE)
ATTRIBUTE = re.compile(r"(attributes?|skills?)[\W_]*\d*", re.IGNORECASE)
MAX_ATTRIBUTES = 30


def read_q_matrix(
    source: Any, sheet: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """The Q-matrix as 0/1, with item names as the index and attribute names as the columns."""
    if isinstance(source, str | Path):
        return read_sheet(source, _interpret, sheet, "q_sheet", encoding)
    if isinstance(source, pd.DataFrame):
        if parts := plain_parts(source):
            return source if "labels" in source.attrs else _labelled("q_matrix", *parts)
        return _interpret(from_frame(source, "q_matrix"))
    if np.ndim(np.array(source, dtype=object)) != 2:
        raise InputError("q_matrix must be a file, a DataFrame, or equally long rows of 0 and 1.")
    values = np.asarray(source)
    if values.dtype.kind not in "biuf":
        return _interpret(from_rows(source, "q_matrix"))
    return _labelled("q_matrix", values, None, None)


def plain_parts(source: Any) -> tuple[np.ndarray, list[str], list[str]] | None:
    """The entries, items and attributes of an array or a DataFrame that needs no interpreting."""
    if isinstance(source, np.ndarray) and _is_q_matrix(source):
        n_items, n_attributes = source.shape
        return source.astype(int), default_names("item", n_items), default_names("A", n_attributes)
    if not isinstance(source, pd.DataFrame) or not _is_q_matrix(values := source.to_numpy()):
        return None
    items, attributes = source.index.tolist(), source.columns.tolist()
    named = _are_names(items) and _are_names(attributes)
    if "labels" in source.attrs or (named and not _is_transposed(values, items, attributes)):
        return values.astype(int), items, attributes
    return None


def _are_names(labels: list[Any]) -> bool:
    words = all(isinstance(label, str) and label and not label.isdecimal() for label in labels)
    return words and len(set(labels)) == len(labels) and not SUM.fullmatch(labels[-1])


def _is_q_matrix(values: np.ndarray) -> bool:
    if values.ndim != 2 or values.dtype.kind not in "biuf" or not values.size:
        return False
    ones = values == 1
    return bool((ones | (values == 0)).all() and ones.any(axis=0).all() and ones.any(axis=1).all())


def default_names(stem: str, count: int) -> list[str]:
    return [f"{stem}{position}" for position in range(1, count + 1)]


def _interpret(sheet: Sheet) -> pd.DataFrame:
    values = numbers(sheet.words)[sheet.cells]
    filled, binary = sheet.cells > 0, (values == 0) | (values == 1)
    first = _first_row(sheet, values, filled, binary)
    rows = np.arange(first, len(values))
    # Section headings and footnotes fill a single cell; so does an item left without attributes.
    lone = (filled[rows].sum(axis=1) == 1) & ~binary[rows].any(axis=1)
    rows = rows[~(lone & [" " in "".join(sheet.text(row)) for row in rows] & ~_like(sheet, rows))]
    header = _header(sheet, first, rows)
    columns, label_columns = _columns(sheet, header, rows, values)
    items = _labels(sheet, header, rows, label_columns)
    attributes = None if header is None or not any(header[columns]) else header[columns]

    _check_no_gaps(sheet, rows)
    matrix = np.where(filled, values, 0)[np.ix_(rows, columns)]
    keep_rows = _without_sum(sheet.name, matrix.T, items, "row")
    keep = _without_sum(sheet.name, matrix[keep_rows], attributes, "column")
    rows, columns, matrix = rows[keep_rows], columns[keep], matrix[np.ix_(keep_rows, keep)]
    items = None if items is None else items[keep_rows]
    attributes = None if attributes is None else attributes[keep]
    _check_cells(sheet, header, rows, columns, matrix)
    if _is_transposed(matrix, items, attributes):
        matrix, items, attributes = matrix.T, attributes, items
    return _labelled(sheet.name, matrix, items, attributes)


def _check_no_gaps(sheet: Sheet, rows: np.ndarray) -> None:
    if sheet.spaced and sheet.widths is not None:
        widths = sheet.widths[rows]
        entries = (numbers(sheet.words) >= 0)[sheet.cells[rows]].sum(axis=1)
        for row in rows[(widths < widths.max()) & (entries < entries.max())][:1]:
            problem = "the line is short, and spaces do not show which entry is blank. Write its 0."
            raise sheet.error(row, None, problem)


def _like(sheet: Sheet, rows: np.ndarray) -> np.ndarray:
    """Which rows begin as another does, but for the digits: "Item 7" does, a footnote does not."""
    starts = [re.sub(r"\d+", "", next(filter(None, sheet.text(row)), "")) for row in rows]
    return pd.Index(starts).duplicated(keep=False)


def _first_row(sheet: Sheet, values: np.ndarray, filled: np.ndarray, binary: np.ndarray) -> int:
    scored = 2 * binary.sum(axis=0) >= np.maximum(filled.sum(axis=0) - 2, 1)
    for row in range(sheet.headed, len(values)):
        numeric = values[row][~np.isnan(values[row])]
        is_header = counts_up(numeric) and (row == 0 or len(numeric) > 2)
        n_binary = binary[row, scored].sum()
        if n_binary and 2 * n_binary >= filled[row, scored].sum() and not is_header:
            return 1 if sheet.headed else row
    raise InputError(
        f"{sheet.name} holds no Q-matrix: a row per item and a column per attribute, with 1 where "
        "the item needs the attribute and 0 or a blank elsewhere."
    )


def _header(sheet: Sheet, first: int, rows: np.ndarray) -> np.ndarray | None:
    """The nearest row above the entries that is too full to be a title."""
    used = sheet.cells[rows].any(axis=0)
    for row in range(first - 1, -1, -1):
        header = sheet.text(row)
        n_names = np.count_nonzero(header[used] != "")
        if sheet.headed or n_names > used.sum() / 2:
            # R writes no field above its row names.
            short = sheet.widths is not None and (sheet.widths[rows] == sheet.widths[row] + 1).all()
            return np.roll(header, 1) if short and used[-1] else header
    return None


def _columns(
    sheet: Sheet, header: np.ndarray | None, rows: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, list[int]]:
    """The columns of entries, and those that might label the rows."""
    entries: list[int] = []
    labels: list[int] = []
    has_zeros = (values[rows, 1:] == 0).any()
    for column in range(values.shape[1]):
        words = sheet.text(rows, column)
        here, words = values[rows, column][words != ""], words[words != ""]
        if not len(words):
            if header is not None and header[column] and not has_zeros:
                entries.append(column)
            continue
        distinct = len(set(words)) == len(rows) and not np.isin(here, (0, 1)).all()
        is_text = np.isnan(here).mean() > 0.5 and max(map(len, words)) > 1
        is_numbering = not entries and np.mean(here > 1) > 0.5 and len(set(words)) > len(rows) / 2
        (labels if is_text or is_numbering or (distinct and not entries) else entries).append(
            column
        )
    if not entries:
        raise InputError(f"{sheet.name} holds no Q-matrix: no column is made of 0 and 1.")
    return np.array(entries), labels


def _labels(
    sheet: Sheet, header: np.ndarray | None, rows: np.ndarray, columns: list[int]
) -> np.ndarray | None:
    def rank(column: int) -> tuple[bool, ...]:
        words = sheet.text(rows, column)
        called_item = header is not None and bool(ITEM.fullmatch(header[column]))
        is_prose = np.mean([word.count(" ") for word in words]) > 2
        return not called_item, len(set(words)) < len(words), is_prose, counts_up(numbers(words))

    columns = [c for c in columns if np.count_nonzero(sheet.cells[rows, c]) > len(rows) / 2]
    return sheet.text(rows, min(columns, key=rank)) if columns else None


def _without_sum(name: str, matrix: np.ndarray, names: np.ndarray | None, what: str) -> np.ndarray:
    """Which columns are not a sum of the others."""
    keep = np.ones(matrix.shape[1], dtype=bool)
    if names is not None:
        # No sum is 0, so a column of 0 and 1 that is called "count" is the skill of counting.
        is_entries = np.array([set(column) == {0, 1} for column in matrix.T], dtype=bool)
        keep &= is_entries | [not SUM.fullmatch(label) for label in names]
    if not keep.all() or len(keep) < 3:
        return keep
    for column in (-1, 0):
        if (2 * matrix[:, column] == matrix.sum(axis=1)).all():
            if matrix[:, column].max() > 1 or (names is not None and not names[column]):
                keep[column] = False
                break
            if names is None and what == "column" and len(matrix) > len(keep):
                raise InputError(
                    f"{name}: the {'last' if column else 'first'} column is all 1 and could be a "
                    "sum or an attribute. Remove it, or add a header that names the attributes."
                )
    return keep


def _check_cells(
    sheet: Sheet,
    header: np.ndarray | None,
    rows: np.ndarray,
    columns: np.ndarray,
    matrix: np.ndarray,
) -> None:
    words = sheet.words[sheet.cells[np.ix_(rows, columns)]]
    blank = words == ""
    # A blank means 0 only in a file that writes no 0: otherwise it is an entry left out.
    bad = ~np.isin(matrix, (0, 1)) | (blank & ((matrix == 0) & ~blank).any())
    if bad.any():
        row, column = np.argwhere(bad)[0]
        title = "" if header is None else header[columns[column]]
        found = f"'{words[row, column]}' is" if words[row, column] else "a blank among zeros is"
        raise sheet.error(
            rows[row],
            f"'{title}'" if title else str(columns[column] + 1),
            f"{found} not a Q-matrix entry. Write 1 if the item needs the attribute, else 0. "
            "Remove a row or column that holds anything else.",
        )


def _is_transposed(matrix: np.ndarray, rows: Any, columns: Any) -> bool:
    def named(labels: Any, pattern: re.Pattern[str]) -> bool:
        return labels is not None and all(pattern.fullmatch(label) for label in labels)

    if named(rows, ITEM) or named(columns, ATTRIBUTE):
        return False
    return named(columns, ITEM) or named(rows, ATTRIBUTE) or matrix.shape[1] > matrix.shape[0]


def _names(name: str, labels: np.ndarray | None, stem: str, count: int) -> tuple[list[str], str]:
    if labels is None or list(labels) == [str(position) for position in range(count)]:
        return default_names(stem, count), "none"
    what = "item" if stem == "item" else "attribute"
    seen: set[str] = set()
    for position, label in enumerate(labels, 1):
        if not label or label in seen:
            fault = f"repeats the name '{label}'" if label else "has no name"
            raise InputError(f"{name}: {what} {position} {fault}. Give each a name of its own.")
        seen.add(label)
    if all(label.isdecimal() for label in labels):
        return [f"{stem}{label}" for label in labels], "numbers"
    return list(labels), "names"


def _labelled(name: str, matrix: np.ndarray, items: Any, attributes: Any) -> pd.DataFrame:
    item_names, labels = _names(name, items, "item", matrix.shape[0])
    attribute_names, _ = _names(name, attributes, "A", matrix.shape[1])
    if not matrix.size or len(attribute_names) > MAX_ATTRIBUTES:
        raise InputError(
            f"{name} has {len(item_names)} items and {len(attribute_names)} attributes, which is "
            "no Q-matrix. The responses come first and the Q-matrix second."
        )
    for item, attribute in np.argwhere(~np.isin(matrix, (0, 1)))[:1]:
        raise InputError(
            f"{name}: the entry of '{item_names[item]}' for '{attribute_names[attribute]}' is "
            f"{matrix[item, attribute]}. Write 1 if the item needs the attribute, else 0."
        )
    for item in np.flatnonzero(~matrix.any(axis=1))[:1]:
        raise InputError(
            f"{name}: item '{item_names[item]}' needs no attribute. Give it one, or remove its row."
        )
    for attribute in np.flatnonzero(~matrix.any(axis=0))[:1]:
        raise InputError(
            f"{name}: no item measures attribute '{attribute_names[attribute]}'. Give it an item, "
            "or remove its column."
        )
    frame = pd.DataFrame(matrix.astype(int), pd.Index(item_names, name="item"), attribute_names)
    frame.attrs["labels"] = labels
    return frame
