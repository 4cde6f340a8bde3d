"""Any supported file, or a DataFrame, as a grid of text cells that remember their place."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from simstudy.errors import InputError

T = TypeVar("T")

MAX_CELLS = 100_000_000
WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
SEPARATORS = "\t;,| "
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
Q_SHEET = re.compile(r"q([\W_]?mat(rix)?)?", re.IGNORECASE)
SUM = re.compile(r"(row|col|column)?[ _.]?(sums?|totals?|count)\W*|σ|合计|总计", re.IGNORECASE)
ESCAPED = ("'=", "'+", "'-", "'@")  # how a CSV file keeps a spreadsheet from running text
INVISIBLE = " \t\r\n\u00a0\u3000\u200b\ufeff\x1a"


@dataclass(frozen=True)
class Sheet:
    """Cells are indices into `words`, so that each distinct text is interpreted only once."""

    name: str
    cells: np.ndarray  # (rows, columns); 0 is a blank cell
    words: np.ndarray
    row_numbers: np.ndarray  # as the user's editor shows them
    widths: np.ndarray | None = None  # the fields on each line of a text file
    spaced: bool = False  # spaces separate those fields, so none can be blank
    headed: bool = False  # the format itself says that the first row names the columns
    frame: pd.DataFrame | None = None  # the caller's own values
    notes: tuple[str, ...] = ()

    def text(self, rows: Any, columns: Any = slice(None)) -> Any:
        return self.words[self.cells[rows, columns]]

    def take(self, rows: Any) -> "Sheet":
        widths = None if self.widths is None else self.widths[rows]
        return replace(
            self, cells=self.cells[rows], row_numbers=self.row_numbers[rows], widths=widths
        )

    def error(self, row: int, column: str | None, problem: str) -> InputError:
        place = f", column {column}" if column else ""
        return InputError(f"{self.name}, row {self.row_numbers[row]}{place}: {problem}")


def number(word: str) -> float:
    """The number that a cell spells, with a decimal point or comma, or NaN."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).replace("−", "-")
    if NUMBER.fullmatch(word):
        return float(word.replace(",", "."))
    return {"true": 1.0, "false": 0.0}.get(word.casefold(), np.nan)


def numbers(words: Iterable[str]) -> np.ndarray:
    return np.array([number(word) for word in words], dtype=float)


def counts_up(values: np.ndarray) -> bool:
    """Whether these are 1, 2, 3, … or 0, 1, 2, …, and so labels and not scores."""
    if len(values) < 2 or values[0] not in (0, 1) or values[-1] < 2:
        return False
    return bool((np.diff(values) == 1).all())


def as_text(value: Any) -> str:
    if isinstance(value, str):
        text = unicodedata.normalize("NFC", value.strip(INVISIBLE))
        return text[1:] if text.startswith(ESCAPED) else text
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return "" if value is None or pd.isna(value) is True else str(value)


def read_sheet(
    path: str | Path,
    interpret: Callable[[Sheet], T],
    sheet: str | int | None = None,
    option: str = "sheet",
    encoding: str | None = None,
) -> T:
    """Interpret the file's table; in a workbook, the only sheet that can be interpreted."""
    sheets = _load(Path(path).expanduser(), sheet, option, encoding)
    results, errors = {}, {}
    for title, candidate in sheets.items():
        try:
            results[title] = interpret(candidate)
        except InputError as error:
            errors[title] = error
    if not results:
        raise errors[max(errors, key=lambda title: np.count_nonzero(sheets[title].cells))]
    if len(results) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, results))} could each be meant. "
            f"Choose one with {option}=NAME."
        )
    ((title, result),) = results.items()
    for other, fault in errors.items():
        # An old copy must not stand in for a sheet with a typing error.
        if 2 * _n_scores(sheets[other]) > _n_scores(sheets[title]):
            raise InputError(f"{fault} If sheet '{title}' is meant, say {option}='{title}'.")
    return result


def _n_scores(sheet: Sheet) -> int:
    return int(np.isin(numbers(sheet.words), (0, 1))[sheet.cells].sum())


def from_frame(frame: pd.DataFrame, name: str) -> Sheet:
    """An index with a name, or made of text, counts as a first column."""
    if any(frame.index.names) or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True, names=_index_names(frame))
    header = ["_".join(map(as_text, c)) if isinstance(c, tuple) else c for c in frame.columns]
    cells = np.empty((len(frame) + 1, len(header)), dtype=np.int32)
    cells[0] = np.arange(1, len(header) + 1)
    values = ["", *header]
    kinds = frame.dtypes.tolist()
    for kind in set(kinds):
        alike = [position for position, other in enumerate(kinds) if other == kind]
        block = frame if len(alike) == len(kinds) else frame.take(alike, axis=1)
        numeric = isinstance(kind, np.dtype) and kind.kind in "biuf"
        flat = block.to_numpy(dtype=None if numeric else object).ravel("F")
        try:
            codes, distinct = pd.factorize(flat)
        except TypeError:  # lists and other unhashable cells
            codes, distinct = pd.factorize(np.array(list(map(str, flat)), dtype=object))
        cells[1:, alike] = np.where(codes < 0, 0, codes + len(values)).reshape(len(alike), -1).T
        values.extend(distinct.tolist())
    codes, words = _vocabulary(values)
    return Sheet(name, codes[cells], words, np.arange(len(cells)), headed=True, frame=frame)


def _index_names(frame: pd.DataFrame) -> list[str]:
    return ["" if name is None else name for name in frame.index.names]


def from_rows(rows: Sequence[Sequence[Any]], name: str, is_text: bool = False) -> Sheet:
    widths = np.fromiter(map(len, rows), dtype=int)
    width = int(widths.max(initial=0))
    _check_size(name, len(rows) * width)
    flat = np.fromiter(chain.from_iterable(rows), dtype=object, count=widths.sum())
    codes, distinct = pd.factorize(flat)
    merged, words = _vocabulary(["", *distinct])
    cells = np.zeros((len(rows), width), dtype=np.int32)
    cells[np.arange(width) < widths[:, None]] = merged[codes + 1]
    sheet = Sheet(name, cells, words, np.arange(1, len(rows) + 1), widths if is_text else None)
    sheet = sheet.take(cells.any(axis=1))
    if not len(sheet.cells):
        raise InputError(f"{name} is empty.")
    return sheet


def _vocabulary(values: list[Any]) -> tuple[np.ndarray, np.ndarray]:
    codes, words = pd.factorize(np.array([as_text(value) for value in values], dtype=object))
    return codes.astype(np.int32), words


def _check_size(name: str, n_cells: int) -> None:
    if n_cells > MAX_CELLS:
        raise InputError(
            f"{name} has over {MAX_CELLS:,} cells, the limit. Remove the columns not needed."
        )


def _load(
    path: Path, sheet: str | int | None, option: str, encoding: str | None
) -> dict[str, Sheet]:
    if not path.exists() or path.is_dir():
        raise InputError(f"{path}: there is no such file.")
    suffix = path.suffix.lower()
    try:
        if suffix in WORKBOOKS:
            return _workbook(path, sheet, option)
        if suffix in (".sav", ".zsav"):
            import pyreadstat

            return {"": from_frame(pyreadstat.read_sav(str(path))[0], str(path))}
        if suffix in (".parquet", ".pq"):
            return {"": from_frame(pd.read_parquet(path), str(path))}
        return {"": _text(path, encoding)}
    except InputError:
        raise
    except Exception as error:  # each library has its own classes for a damaged file
        raise InputError(
            f"{path} cannot be read: {error}. Save it again as CSV, xlsx, SPSS or Parquet, with "
            "that format's own ending."
        ) from error


def _workbook(path: Path, sheet: str | int | None, option: str) -> dict[str, Sheet]:
    from python_calamine import CalamineWorkbook, CellError

    book = CalamineWorkbook.from_path(str(path))
    titles = [title for title in book.sheet_names if Q_SHEET.fullmatch(title)]
    if option != "q_sheet":
        titles = [title for title in book.sheet_names if title not in titles]
    titles = titles or book.sheet_names
    if sheet is not None:
        titles = [title for title in book.sheet_names if title.casefold() == str(sheet).casefold()]
        if not titles:
            known = ", ".join(book.sheet_names)
            raise InputError(f"{option}: {path} has no sheet '{sheet}'. It has: {known}.")
    sheets = {}
    for title in titles:
        page, name = (
            book.get_sheet_by_name(title, load_merged_cells=False),
            f"{path}, sheet '{title}'",
        )
        if page.end is not None:
            _check_size(name, (page.end[0] + 1) * (page.end[1] + 1))
            rows = page.to_python(skip_empty_area=False, preserve_errors=True)
            cells = [[c.value if isinstance(c, CellError) else c for c in row] for row in rows]
            sheets[title] = from_rows(cells, name)
    if not sheets:
        raise InputError(f"{path} is empty.")
    return sheets


def _text(path: Path, encoding: str | None) -> Sheet:
    from bs4.dammit import UnicodeDammit

    # Named encodings, since a statistical guess garbles the few names among thousands of digits.
    encodings = [codecs.lookup(encoding).name] if encoding else ["utf-8", "windows-1252"]
    decoded = UnicodeDammit(path.read_bytes(), user_encodings=encodings)
    text = decoded.unicode_markup or ""
    if "\0" in text:
        raise ValueError("it holds NUL characters, as a compressed file or a program's own does")
    lines = io.StringIO(text, newline=None).readlines()
    sample = [line for line in islice(lines, 300) if line.strip()]
    separator = max(SEPARATORS, key=lambda candidate: _evidence(sample, candidate))
    _check_size(str(path), text.count(separator))
    sheet = from_rows(list(_split(lines, separator)), str(path), is_text=True)
    _check_quotes(sheet, separator)
    notes = (f"Encoding: {decoded.original_encoding}",)
    return replace(sheet, spaced=separator == " ", notes=notes)


def _check_quotes(sheet: Sheet, separator: str) -> None:
    """A quotation mark that is left open takes the following rows into its cell."""

    def is_row(line: str) -> bool:
        return (
            line.count(separator) >= sheet.cells.shape[1] - 1 and _evidence([line], separator) > 0
        )

    for code, word in enumerate(sheet.words):
        if "\n" in word and any(map(is_row, word.split("\n")[1:])):
            row, column = np.argwhere(sheet.cells == code)[0]
            problem = 'the " that opens this cell is not closed on its line. Close or remove it.'
            raise sheet.error(row, str(column + 1), problem)


def _split(lines: Iterable[str], separator: str) -> Iterable[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    try:
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
    except csv.Error as error:
        raise ValueError(f'{error}, as when a " is opened and not closed') from None


def _evidence(lines: list[str], separator: str) -> float:
    """How many scores and option letters the separator sets free."""
    rows = (row for row in _split(lines, separator) if len(row) > 1)
    cells = (cell.strip() for row in rows for cell in row[:50])
    count = sum(len(cell) <= 1 or not np.isnan(number(cell)) for cell in cells)
    # Names such as "Item 1" hold spaces whatever the separator is.
    return count / 2 if separator == " " else count
