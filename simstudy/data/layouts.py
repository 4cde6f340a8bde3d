"""Wide and long tables, brought to one form: a row per person and occasion."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from simstudy.data.names import Groups, ItemNames, listing, tokens
from simstudy.data.occasions import names_an_occasion
from simstudy.data.options import ReadOptions, as_list
from simstudy.data.scoring import Scorer, canonical
from simstudy.data.sheets import counts_up, numbers
from simstudy.data.table import MISSING, Table
from simstudy.errors import InputError


@dataclass
class Records:
    """One table's responses. A record is one person at one occasion."""

    table: Table
    scores: np.ndarray  # (records, items)
    rows: np.ndarray  # each record's first row in the table
    id_column: int | None
    occasions: np.ndarray | None  # each record's label
    used: set[int]
    arranged: bool = False  # the occasions come in an order that someone chose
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
    if item is not None and score is not None:
        return _long(table, items, scorer, person, time, item, score)
    if options.item is not None or options.score is not None:
        raise InputError(
            f"{table.name}: a row per response needs both item=COLUMN and score=COLUMN."
        )
    free = [c for c in range(len(table.header)) if c not in {person, time, *reserved}]
    groups, notes = _item_columns(table, items, scorer, options, free)
    used = {column for group in groups.values() for column in group.values()}
    if person is None and options.id is None:
        person = _first_if_unique(table, used | reserved, time)
    if time is not None and options.time is None and not _repeats(table, person, time):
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
    names = _own_names(table, groups) if items.labels == "none" else None
    return Records(table, stacked, rows, person, occasions, used, len(groups) > 1, notes, names)


def _own_names(table: Table, groups: Groups) -> list[str] | None:
    columns = [column for group in groups.values() for _, column in sorted(group.items())]
    names = [table.header[column] for column in columns]
    distinct = len(set(names) - {""}) == len(names) and not any(map(str.isdecimal, names))
    return names if len(groups) == 1 and distinct and not _unnamed(table, columns) else None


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
    return 1 < len(pd.unique(cells[:, time])) <= min(12, len(cells) / 10)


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


def _item_columns(
    table: Table, items: ItemNames, scorer: Scorer, options: ReadOptions, free: list[int]
) -> tuple[Groups, list[str]]:
    if options.item_columns is not None:
        return _as_given(table, items, options), []
    titles = {column: table.header[column] for column in free if table.header[column]}
    direct = _by_name(table, items, titles)
    if len(direct) == len(items):
        return _unless_reordered({"": direct}, table, items), []
    scored = scorer.response_columns(table)
    for find in (items.with_occasion, items.by_number):
        groups = _plausible(find(titles), items, scored, options)
        if items.covered(groups) == len(items):
            first = next(iter(groups.values()))
            item = next(iter(first))
            note = f"Column '{table.header[first[item]]}' is item '{items.names[item]}', and so on."
            return _unless_reordered(groups, table, items), [note]
    columns = [column for column in free if scored[column]]
    if len(columns) < len(items):  # let scoring name the value that is no response
        columns = [column for column in free if table.body.cells[:, column].any()]
        columns = columns[len(columns) == len(items) + 1 and not scored[columns[0]] :]
    if len(columns) == len(items) and (items.labels == "none" or _unnamed(table, columns)):
        note = "Items are matched to the Q-matrix's rows by position."
        return {"": dict(enumerate(columns))}, [note]
    if items.labels == "none" or _unnamed(table, columns):
        fault = f"has {len(columns)} columns that could hold responses, for {len(items)} items"
    else:
        absent = [name for item, name in enumerate(items.names) if item not in direct]
        fault = f"has no column for {listing(absent)} of the Q-matrix"
    known = f" Its columns are {listing(titles.values())}." if titles else ""
    raise InputError(
        f"{table.name} {fault}.{known} Use the same names in both, or give the items' columns in "
        "the Q-matrix's order: item_columns=FIRST:LAST or item_columns=[A,B,...]."
    )


def _by_name(table: Table, items: ItemNames, titles: dict[int, str]) -> dict[int, int]:
    found: dict[int, int] = {}
    for column, title in titles.items():
        item = items.find(title)
        if item is not None and found.setdefault(item, column) != column:
            raise InputError(
                f"{table.name}: columns {found[item] + 1} and {column + 1} both name item "
                f"'{items.names[item]}'. Rename one (pre_{title} and post_{title}, if they are "
                "occasions), or choose with item_columns=FIRST:LAST."
            )
    return found


def _plausible(
    groups: Groups, items: ItemNames, scored: np.ndarray, options: ReadOptions
) -> Groups:
    """Leave out look-alikes such as `item1_seconds` and `sibling_1`."""
    if options.occasions is not None and len(groups) > 1:
        wanted = {tokens(str(name)) for name in as_list(options.occasions)}
        return {label: group for label, group in groups.items() if tokens(label) in wanted}
    sure = {label: group for label, group in groups.items() if group and names_an_occasion(label)}
    likely = {
        label: group
        for label, group in groups.items()
        if label in sure or (2 * len(group) > len(items) and scored[list(group.values())].any())
    }
    return likely or {label: group for label, group in groups.items() if len(groups) == 1}


def _unless_reordered(groups: Groups, table: Table, items: ItemNames) -> Groups:
    for group in groups.values():
        if items.labels == "none" and list(group) != sorted(group):
            raise InputError(
                f"{table.name}: the item columns are not in the order of their numbers, and the "
                "Q-matrix has no item names, so its rows could follow either. Name its rows, or "
                "give the columns in its order as item_columns=[A,B,...]."
            )
    return groups


def _unnamed(table: Table, columns: list[int]) -> bool:
    """Whether the header only counts the columns, as 1, 2, 3 and V1, V2, V3 do."""
    titles = [table.header[column].lstrip("VX") for column in columns]
    values = numbers(titles)
    return not any(titles) or counts_up(values - values[0] + 1)


def _as_given(table: Table, items: ItemNames, options: ReadOptions) -> Groups:
    columns: list[int] = []
    for name in as_list(options.item_columns):
        ends: list[Any] = [name] if name in table.header else str(name).split(":", 1)
        first, last = (table.column("item_columns", end) for end in (ends[0], ends[-1]))
        columns.extend(range(first, last + 1))
    n_occasions, left = divmod(len(columns), len(items))
    if left or not columns or len(set(columns)) < len(columns):
        raise InputError(
            f"item_columns: these are {len(set(columns))} different columns of {table.name}, but "
            f"the Q-matrix has {len(items)} items. Give each item's column, once per occasion."
        )
    labels = [str(name) for name in as_list(options.occasions)]
    labels = labels if len(labels) == n_occasions else [str(t + 1) for t in range(n_occasions)]
    blocks = np.reshape(columns, (n_occasions, -1)).tolist()
    return {label: dict(enumerate(block)) for label, block in zip(labels, blocks, strict=True)}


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
            f"{listing(names)}. Use the same names in both."
        )
    return position
