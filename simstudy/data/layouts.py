"""Wide and long tables, brought to one form: a row per person and occasion."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from simstudy.data.columns import item_columns, own_names
from simstudy.data.names import ItemNames, listing
from simstudy.data.options import ReadOptions
from simstudy.data.scoring import Scorer, canonical
from simstudy.data.sheets import numbers
from simstudy.data.table import MISSING, Table
from simstudy.errors import InputError

FEW_OCCASIONS = 12  # a column of more values is as likely to hold durations


@dataclass
class Records:
    """One table's responses. A record is one person at one occasion."""

    table: Table
    scores: np.ndarray  # (records, items)
    rows: np.ndarray  # each record's first row in the table
    id_column: int | None
    occasions: np.ndarray | None  # each record's label
    used: set[int]
    notes: list[str] = field(default_factory=list)
    item_names: list[str] | None = None  # from the header, if the Q-matrix has none


def read_records(
    table: Table, items: ItemNames, scorer: Scorer, options: ReadOptions, reserved: set[int]
) -> Records:
    """`reserved` are the columns that the user names as covariates or groups."""
    taken = {c for c, title in enumerate(table.header) if items.find(title) is not None}
    item, score = (table.role(role, getattr(options, role), taken) for role in ("item", "score"))
    person = table.role("id", options.id, taken)
    time = table.role("time", options.time, taken)
    if item is not None and score is not None and (options.item or len(taken) < len(items)):
        if time is not None and options.time is None:
            _check_not_durations(table, person, time, item)
        return _long(table, items, scorer, person, time, item, score)
    if options.item is not None or options.score is not None:
        raise InputError(
            f"{table.name}: a row per response needs both item=COLUMN and score=COLUMN."
        )
    free = [c for c in range(len(table.header)) if c not in {person, time, *reserved}]
    groups, notes = item_columns(table, items, scorer, options, free)
    used = {column for group in groups.values() for column in group.values()}
    if person is None and options.id is None:
        person = _first_if_unique(table, used | reserved, time)
    if time is not None and options.time is None and not _repeats(table, person, time):
        if person is not None and len(groups) == 1 and _repeats(table, None, time):
            raise InputError(
                f"{table.name}: column '{table.title(time)}' seems to give occasions, but no ID in "
                f"'{table.title(person)}' comes twice. Name the persons' column as id=COLUMN, or "
                "say time=false if everyone was tested once."
            )
        time = None  # a duration or a time of day
    if time is not None and (len(groups) > 1 or person is None):
        why = "name occasions too" if len(groups) > 1 else "hold no ID; give id=COLUMN"
        raise InputError(
            f"{table.name}: column '{table.title(time)}' gives occasions, but the other columns "
            f"{why}. If it does not give occasions, say time=false."
        )
    n_rows = len(table.body.cells)
    scores = np.full((len(groups), n_rows, len(items)), np.nan)
    for block, group in zip(scores, groups.values(), strict=True):
        block[:, list(group)] = scorer.scores(table, list(group.values()), np.array(list(group)))
    occasions = None if time is None else _occasions(table, time)
    if len(groups) > 1:
        occasions = np.repeat(np.array(list(groups), dtype=object), n_rows)
    rows = np.tile(np.arange(n_rows), len(groups))
    used |= {column for column in (person, time) if column is not None}
    stacked = scores.reshape(-1, len(items))
    names = own_names(table, groups) if items.labels == "none" else None
    return Records(table, stacked, rows, person, occasions, used, notes, names)


def filled(table: Table, column: int, what: str) -> np.ndarray:
    """The cells of a column in which every row needs a value."""
    blank = np.array([word.casefold() in MISSING for word in table.body.words])
    for row in np.flatnonzero(blank[table.body.cells[:, column]])[:1]:
        raise table.error(row, column, f"the {what} is missing. Fill it in on every row.")
    return table.body.cells[:, column]


def _occasions(table: Table, column: int) -> np.ndarray:
    """Each row's occasion, under its first spelling: "Pre" is "pre", and 1.0 is 1."""
    codes, distinct = pd.factorize(filled(table, column, "occasion"))
    first: dict[str, str] = {}
    labels = [first.setdefault(canonical(word), word) for word in table.body.words[distinct]]
    return np.array(labels, dtype=object)[codes]


def _repeats(table: Table, person: int | None, time: int) -> bool:
    cells = table.body.cells
    if person is not None:
        return len(pd.unique(cells[:, person])) < len(cells)
    return 1 < len(pd.unique(cells[:, time])) <= min(FEW_OCCASIONS, len(cells) / 10)


def _first_if_unique(table: Table, taken: set[int], time: int | None) -> int | None:
    """A first column that tells the rows apart holds IDs, whatever it is called."""
    cells = table.body.cells
    column = int(cells.any(axis=0).argmax())
    if column in taken or column == time or not cells[:, column].all():
        return None
    values = numbers(table.body.words[pd.unique(cells[:, column])])
    if (values % 1 > 0).any():  # a weight or a measurement
        return None
    if len(values) == len(cells):
        return column if time is None or not _repeats(table, None, time) else None
    apart = time is not None and not pd.DataFrame(cells[:, [column, time]]).duplicated().any()
    return column if apart and _repeats(table, None, time or 0) else None


def _check_not_durations(table: Table, person: int | None, time: int, item: int) -> None:
    """In a log with a row per response, `time` is often the seconds that it took."""
    cells, title = table.body.cells, table.title(time)
    n_values = len(pd.unique(cells[:, time]))
    if person is None or n_values <= FEW_OCCASIONS:
        return
    if not pd.DataFrame(cells[:, [person, item]]).duplicated().any():
        raise InputError(
            f"{table.name}: column '{title}' has {n_values} values, and nobody answers an item "
            f"twice. Say time={title} if it gives occasions, or time=false if durations."
        )


def _long(
    table: Table,
    items: ItemNames,
    scorer: Scorer,
    person: int | None,
    time: int | None,
    item: int,
    score: int,
) -> Records:
    if person is None:
        raise InputError(f"{table.name} has a row per response but no IDs. Give id=COLUMN.")
    codes, distinct = pd.factorize(filled(table, item, "item"))
    names = table.body.words[distinct]
    position = _long_items(table, items, names)
    notes = []
    if (position < 0).any():
        notes.append(f"Ignored items, not in the Q-matrix: {listing(names[position < 0])}.")
    item_of, counts = position[codes], np.bincount(codes)
    fewest = counts[position >= 0].min()
    rare = (position < 0) & (counts < max(fewest / 10, min(fewest, 2)))
    for row in np.flatnonzero(rare[codes])[:1]:
        problem = f"'{names[codes[row]]}' is rare and not in the Q-matrix. Correct or remove it."
        raise table.error(row, item, problem)
    table = Table(table.body.take(item_of >= 0), table.header)
    item_of = item_of[item_of >= 0]
    record, _ = pd.factorize(filled(table, person, "ID"))
    if record.max() + 1 == len(record) and len(items) > 1:
        raise InputError(
            f"{table.name}: no ID in '{table.title(person)}' has a second response, so it numbers "
            "the rows. Name the persons' column as id=COLUMN."
        )
    occasions = None if time is None else _occasions(table, time)
    if occasions is not None:
        codes, labels = pd.factorize(occasions)
        record, _ = pd.factorize(record * len(labels) + codes)
    for row in np.flatnonzero(pd.Index(record * len(items) + item_of).duplicated())[:1]:
        advice = "Remove one" if time is not None else "If these are occasions, give time=COLUMN"
        who = table.body.text(row, person)
        raise table.error(row, item, f"a second response of '{who}' to this item. {advice}.")
    scores = np.full((record.max() + 1, len(items)), np.nan)
    scores[record, item_of] = scorer.scores(table, [score], item_of[:, None])[:, 0]
    rows = np.unique(record, return_index=True)[1]
    used = {column for column in (person, time, item, score) if column is not None}
    occasions = None if occasions is None else occasions[rows]
    return Records(table, scores, rows, person, occasions, used, notes=notes)


def _long_items(table: Table, items: ItemNames, names: np.ndarray) -> np.ndarray:
    """Each name's row in the Q-matrix, or -1."""
    found = [items.find(name) for name in names]
    position = np.array([-1 if item is None else item for item in found])
    numbered = items.by_number(dict(enumerate(names)))
    if position.max() < 0 and len(numbered) == 1:
        for item, index in next(iter(numbered.values())).items():
            position[index] = item
    absent = [name for item, name in enumerate(items.names) if item not in position]
    if absent:
        raise InputError(
            f"{table.name} has no response to {listing(absent)} of the Q-matrix. Its items are "
            f"{listing(names)}. Use the same names in both. An item that was not given needs a "
            "row with a blank score."
        )
    return position
