"""A response sheet split into its header and its rows."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simstudy.data.names import ItemNames, listing, tokens
from simstudy.data.sheets import SUM, Sheet, as_text, counts_up, numbers
from simstudy.errors import InputError

MISSING = {"", ".", "na", "n/a", "nan", "<na>", "#n/a", "#null!", "null"}
PEOPLE = ("person", "student", "participant", "examinee", "respondent", "pupil", "subject")
USUAL_NAMES = {
    "id": ("id", *(f"{who}id" for who in PEOPLE), "userid", "pid", "sid", "idstud", *PEOPLE),
    "time": ("time", "occasion", "wave", "timepoint"),
    "item": ("item", "itemid", "question"),
    "score": ("score", "response", "resp", "correct"),
}
NO_PERSON = re.compile(
    rf"{SUM.pattern}|(means?|averages?|(answer )?key|points possible|max\w* (points|score))\W*",
    re.IGNORECASE,
)
SEARCHED_ROWS = 60


@dataclass(frozen=True)
class Table:
    body: Sheet
    header: list[str]  # all blank where the file has none

    @property
    def name(self) -> str:
        return self.body.name

    def title(self, column: int) -> str:
        return self.header[column] or f"column {column + 1}"

    def error(self, row: int, column: int, problem: str) -> InputError:
        name = self.header[column]
        return self.body.error(row, f"'{name}'" if name else str(column + 1), problem)

    def words(self, column: int) -> np.ndarray:
        return self.body.text(slice(None), column)

    def column(self, option: str, name: Any) -> int:
        """The column that the user names."""
        text = as_text(name)
        found = [c for c, title in enumerate(self.header) if title == text]
        found = found or [c for c, title in enumerate(self.header) if _same(title, text)]
        if len(found) > 1:
            raise InputError(f"{option}: {self.name} has {len(found)} columns named '{text}'.")
        if found:
            return found[0]
        if text.isdecimal() and 1 <= int(text) <= len(self.header):
            return int(text) - 1
        known = listing(filter(None, self.header), 12) or "no header, so give a column's number"
        raise InputError(f"{option}: {self.name} has no column '{text}'. It has {known}.")

    def role(self, option: str, name: Any, taken: Collection[int] = ()) -> int | None:
        """The column of IDs, occasions, items or scores: as named, or under a usual name."""
        if name is not None:
            return None if name is False else self.column(option, name)
        plain = [_plain(title) for title in self.header]
        for usual in USUAL_NAMES[option]:
            if usual in plain and plain.index(usual) not in taken:
                return plain.index(usual)
        return None


def _same(title: str, text: str) -> bool:
    return bool(tokens(text)) and tokens(title) == tokens(text)


def _plain(title: str) -> str:
    return "".join(map(str, tokens(title)))


def split_header(sheet: Sheet, items: ItemNames) -> Table:
    """Leave out the titles above the table and the notes below it."""
    row, is_header = (0, True) if sheet.headed else _first_row(sheet, items)
    header = list(sheet.text(row)) if is_header else [""] * sheet.cells.shape[1]
    body = sheet.take(slice(row + is_header, None))
    if not sheet.headed:
        body = _without_notes(body, sheet.cells[row] if is_header else None)
    if not len(body.cells):
        raise InputError(f"{sheet.name} has no rows of responses.")
    if sheet.widths is not None and body.widths is not None:
        width = sheet.widths[row]
        if is_header and (body.widths == width + 1).all():
            width += 1
            if body.cells[:, width - 1].any():  # R writes no field above its row names
                header = ["", *header[:-1]]
        named = max((c + 1 for c, title in enumerate(header) if title), default=width)
        _check_widths(body, body.widths, named, width)
    return Table(body, header)


def _first_row(sheet: Sheet, items: ItemNames) -> tuple[int, bool]:
    top = [[word for word in row if word] for row in sheet.text(slice(SEARCHED_ROWS))]
    fullest = max(map(len, top))
    candidate = None
    for row, words in enumerate(top):
        if 2 * sum(items.find(word) is not None for word in words) > max(len(items), 2):
            return row, True
        values = numbers(words)
        plain = {_plain(word) for word in words}
        if counts_up(values[~np.isnan(values)]) and np.isfinite(values).sum() > len(words) / 2:
            return row, True
        if all(plain.intersection(USUAL_NAMES[role]) for role in ("item", "score")):
            return row, True
        n_scores = sum(len(word) == 1 or word.casefold() in MISSING for word in words)
        n_scores = max(n_scores * (len(set(words)) < len(words)), np.isin(values, (0, 1)).sum())
        if 2 * n_scores > len(words) or (candidate is not None and np.isfinite(values).any()):
            return (row, False) if candidate is None else (candidate, True)
        if 2 * len(words) > fullest and (candidate is None or len(words) >= len(top[candidate])):
            if np.isin(values, (0, 1)).any() and candidate is None:
                return row, False
            candidate = row
    return candidate or 0, True


def _without_notes(body: Sheet, header: np.ndarray | None) -> Sheet:
    if header is not None:  # files pasted together repeat their header
        body = body.take((body.cells != header).any(axis=1))
    end = len(body.cells)
    while end > 1 and np.count_nonzero(body.cells[end - 1]) == 1:
        end -= 1
    # A lone cell may be the ID of someone absent, unless it is set apart or is a whole sentence.
    for row in range(end, len(body.cells)):
        apart = body.row_numbers[row] - body.row_numbers[row - 1] > 1
        text = "".join(body.text(row))
        usual = max(word.count(" ") for word in body.text(slice(end), body.cells[row].argmax()))
        unseparated = body.widths is not None and body.widths[row] == 1 < body.widths[0]
        if (
            text.count(" ") > 3 * usual
            or (apart and " " in text)
            or (unseparated and not text.isalnum())
        ):
            body = body.take(slice(row))
            break
    return _without_summaries(body)


def _without_summaries(body: Sheet) -> Sheet:
    """Leave out rows such as "Key" above the persons and "Total" below them, and say so."""
    notes = list(body.notes)
    for edge, others in ((0, slice(1, None)), (-1, slice(-1))):
        while len(body.cells) and NO_PERSON.fullmatch(label := next(filter(None, body.text(edge)))):
            notes.append(f"Row {body.row_numbers[edge]} ('{label}') is left out as no person's.")
            body = body.take(others)
    return replace(body, notes=tuple(notes))


def _check_widths(body: Sheet, widths: np.ndarray, named: int, width: int) -> None:
    """A line with a field too few or too many may have every later response in the wrong place."""
    short = (widths < named) & (np.count_nonzero(body.cells, axis=1) > 1)
    for row in np.flatnonzero(short | body.cells[:, width:].any(axis=1))[:1]:
        raise body.error(
            row,
            None,
            f"the line has {widths[row]} fields where {width} are expected. Write NA for each "
            "missing response, and put quotes around text that holds the separator.",
        )
