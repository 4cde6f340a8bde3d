"""A table of responses, whose columns are found by name."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.data.cells import ID_SEPARATOR, MISSING, as_text
from simstudy.data.names import is_pattern, listing, matching, plain_name, tokens
from simstudy.data.options import as_list
from simstudy.data.sheets import Sheet
from simstudy.errors import InputError

PEOPLE = ("person", "student", "participant", "examinee", "respondent", "pupil", "subject")
USUAL_NAMES = {
    "id": ("id", *(f"{who}id" for who in PEOPLE), "userid", "pid", "sid", "idstud", *PEOPLE),
    "time": ("time", "occasion", "wave", "timepoint"),
    "item": ("item", "itemid", "question", "task", "taskid"),
    "score": ("score", "response", "resp", "correct"),
}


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
            raise InputError(f"{self.name} has {len(found)} columns named '{text}'.", key=option)
        if found:
            return found[0]
        if text.isdecimal() and 1 <= int(text) <= len(self.header):
            return int(text) - 1
        known = listing(filter(None, self.header), 12) or "no header, so give a column's number"
        raise InputError(f"{self.name} has no column '{text}'. It has {known}.", key=option)

    def columns(self, option: str, names: Any) -> list[int]:
        """The columns that the user lists, where "a:b" is a range and "a*" a pattern."""
        found: list[int] = []
        for name in map(as_text, as_list(names)):
            if is_pattern(name) and name not in self.header:
                if not (fitting := matching(name, self.header)):
                    known = listing(filter(None, self.header), 12) or "no header"
                    raise InputError(
                        f"no column of {self.name} fits '{name}'. It has {known}.", key=option
                    )
                found.extend(fitting)
                continue
            ends = [name] if name in self.header else name.split(":", 1)
            first, last = self.column(option, ends[0]), self.column(option, ends[-1])
            if last < first:
                raise InputError(f"in {self.name}, '{ends[1]}' is before '{ends[0]}'.", key=option)
            found.extend(range(first, last + 1))
        return found

    def spelt_out(self, names: Any, id_column: int | None) -> list[Any]:
        """The names, with each pattern replaced by the titles that fit it, other than the IDs'."""
        found = []
        for name in as_list(names):
            if is_pattern(name) and name not in self.header:
                found += [self.header[c] for c in matching(name, self.header) if c != id_column]
            else:
                found.append(name)
        return found

    def present(self, names: Any) -> dict[Any, int]:
        """The columns of those names that this table has."""
        found = {}
        for name in as_list(names):
            with suppress(InputError):
                found[name] = self.column("", name)
        return found

    def filled(self, column: int, what: str) -> np.ndarray:
        """The cells of a column in which every row needs a value."""
        blank = np.array([word.casefold() in MISSING for word in self.body.words])
        for row in np.flatnonzero(blank[self.body.cells[:, column]])[:1]:
            raise self.error(row, column, f"the {what} is missing. Fill it in on every row.")
        return self.body.cells[:, column]

    def with_one_id(self, names: Any) -> tuple["Table", Any]:
        """With a last column that joins the IDs, if they have several; and the IDs' column."""
        if len(several := as_list(names)) < 2:
            return self, next(iter(several), None)
        columns = [self.column("id", name) for name in several]
        body, parts = self.body, [self.filled(column, "ID") for column in columns]
        codes, distinct = pd.factorize(pd.MultiIndex.from_arrays(parts))
        words = np.array([ID_SEPARATOR.join(body.words[list(own)]) for own in distinct], object)
        if len(set(words)) < len(words):
            raise InputError(
                f"{self.name}: remove the {ID_SEPARATOR} from these columns.", key="id"
            )
        joined = (codes + len(body.words)).astype(body.cells.dtype)
        body = replace(
            body,
            cells=np.column_stack([body.cells, joined]),
            words=np.concatenate([body.words, words]),
            stored=None if body.stored is None else np.column_stack([body.stored, joined]),
        )
        title = ID_SEPARATOR.join(map(self.title, columns))
        return Table(body, [*self.header, title]), len(self.header) + 1

    def role(self, option: str, name: Any, taken: Collection[int] = ()) -> int | None:
        """The column of IDs, occasions, items or scores: as named, or under a usual name."""
        if name is not None:
            return None if name is False else self.column(option, name)
        plain = [plain_name(title) for title in self.header]
        for usual in USUAL_NAMES[option]:
            if usual in plain and plain.index(usual) not in taken:
                return plain.index(usual)
        return None


def _same(title: str, text: str) -> bool:
    return bool(tokens(text)) and tokens(title) == tokens(text)
