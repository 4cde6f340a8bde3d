"""Which columns of a wide table hold the items."""

from typing import Any

import numpy as np

from simstudy.data.names import Groups, ItemNames, listing, tokens
from simstudy.data.occasions import names_an_occasion
from simstudy.data.options import ReadOptions, as_list
from simstudy.data.scoring import Scorer
from simstudy.data.sheets import counts_up, numbers
from simstudy.data.table import Table
from simstudy.errors import InputError

CHOOSE = (
    "give the items' columns in the Q-matrix's order, once for each occasion: "
    "item_columns=FIRST:LAST or item_columns=[A,B,...]."
)


def item_columns(
    table: Table, items: ItemNames, scorer: Scorer, options: ReadOptions, free: list[int]
) -> tuple[Groups, list[str]]:
    """The columns among the `free` ones, and notes on how they were matched."""
    if options.item_columns is not None:
        return _as_given(table, items, options), []
    titles = {column: table.header[column] for column in free if table.header[column]}
    direct = _by_name(table, items, titles)
    scored = scorer.response_columns(table)
    if len(direct) == len(items):
        others = {c: title for c, title in titles.items() if scored[c] and c not in direct.values()}
        _check_no_second_set(table, items, others)
        return _unless_reordered({"": direct}, table, items), []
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
        _check_no_stranger(table, columns)
        note = "Items are matched to the Q-matrix's rows by position."
        return {"": dict(enumerate(columns))}, [note]
    raise _no_match(table, items, titles, direct, columns)


def _no_match(
    table: Table,
    items: ItemNames,
    titles: dict[int, str],
    direct: dict[int, int],
    columns: list[int],
) -> InputError:
    for column, word in enumerate(table.body.text(0)):
        if len(columns) < 3 < len(word) == len(items) and set(word) <= set("019."):
            return table.error(0, column, f"'{word}' runs the responses together. Separate them.")
    if items.labels == "none" or _unnamed(table, columns):
        fault = f"has {len(columns)} columns that could hold responses, for {len(items)} items."
    else:
        absent = [name for item, name in enumerate(items.names) if item not in direct]
        fault = f"has no column for {listing(absent)} of the Q-matrix."
    known = f" Its columns are {listing(titles.values())}." if titles else ""
    hint = ""
    if direct:
        hint = " An item that was not given needs an empty column."
    elif 2 * len(columns) < len(items):
        hint = " For a row per response, give item=COLUMN and score=COLUMN."
    return InputError(f"{table.name} {fault}{known} Use the same names in both, or {CHOOSE}{hint}")


def _check_no_second_set(table: Table, items: ItemNames, others: dict[int, str]) -> None:
    for label, group in items.with_occasion(others).items():
        if len(group) == len(items) and names_an_occasion(label):
            raise InputError(
                f"{table.name}: beside the items' own columns, '{others[group[0]]}' and its like "
                f"could be another occasion. Put the occasion in every item's name, or {CHOOSE}"
            )


def _check_no_stranger(table: Table, columns: list[int]) -> None:
    """Q1, Q2, Q4 and `female` are as many as four items only by chance."""
    titles = [table.header[column] for column in columns]
    plain = [title for title in titles if title and not any(map(str.isdecimal, title))]
    if len(plain) == 1 and len(titles) > 3:
        raise InputError(
            f"{table.name}: only with '{plain[0]}' are there {len(titles)} columns of responses, "
            f"as the Q-matrix has items. Add the item that is absent, or {CHOOSE}"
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


def own_names(table: Table, groups: Groups) -> list[str] | None:
    columns = [column for group in groups.values() for _, column in sorted(group.items())]
    names = [table.header[column] for column in columns]
    distinct = len(set(names) - {""}) == len(names) and not any(map(str.isdecimal, names))
    return names if len(groups) == 1 and distinct and not _unnamed(table, columns) else None
