"""Joins the records of one table, or of one for each occasion, into a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from simstudy.data.cells import as_text, numbers
from simstudy.data.dataset import Dataset
from simstudy.data.formats.files import read_sheet
from simstudy.data.names import listing, matching
from simstudy.data.options import ReadOptions, as_list
from simstudy.data.q_matrix.steps import steps_of
from simstudy.data.responses.covariate_file import read_covariate_file
from simstudy.data.responses.items import AbsentItems, ItemNames
from simstudy.data.responses.layouts import read_records
from simstudy.data.responses.occasions import find_occasion, in_order, natural_order, time_points
from simstudy.data.responses.person_columns import PersonTable, read_columns
from simstudy.data.responses.persons import check_joinable, find_persons
from simstudy.data.responses.records import Records
from simstudy.data.responses.rows import split_header
from simstudy.data.responses.scores import Scorer, highest_scores
from simstudy.data.responses.selection import dropped_items
from simstudy.data.responses.table import Table
from simstudy.data.sheets import Sheet, from_frame
from simstudy.errors import InputError

MAX_OCCASIONS = 50
Source: TypeAlias = str | Path | pd.DataFrame


def from_tables(
    sources: dict[str, Source],
    q: pd.DataFrame,
    options: ReadOptions,
    person_columns: Mapping[str, list[Any]],
    keeps_order: bool,
    own_items: Mapping[str, list[str]],
    sequential: bool,
    forms: Sequence[Sequence[str]],
) -> tuple[Dataset, dict[str, dict[Any, pd.Series]]]:
    """The dataset; and by option and column, each person's value in `person_columns`.

    These are the names and patterns that an option such as `covariates` or `group` lists.
    `keeps_order`: the sources are in the order of time, whatever their names suggest.
    `own_items` are those of the sources that have only some of the items. Any source may lack
    items if its header names all those of one of `forms`.
    """
    items = ItemNames(list(q.index), q.attrs["labels"], q.attrs.get("other_labels", {}).values())
    wanted = [name for names in person_columns.values() for name in names]
    steps = steps_of(q)
    highest = highest_scores(steps, len(q), sequential)
    dropped = np.isin(np.arange(len(q)), dropped_items(options, items.names))
    places = {label: q.index.get_indexer(names) for label, names in own_items.items()}
    in_forms = [q.index.isin(form) & ~dropped for form in forms]
    scorer = Scorer(items, options, highest, dropped)
    parts = _read_each(sources, scorer, places, in_forms, options, wanted)
    if len(parts) > 1:
        parts, occasions = _as_occasions(parts, list(sources), options, keeps_order)
    else:
        occasions = _occasions(parts, options, list(sources) if keeps_order else None)
    ids, persons = find_persons(parts, repeated=occasions is not None)
    responses = _placed(parts, persons, len(ids), occasions)
    notes = [note for part in parts for note in _notes(part)]
    tables = [
        PersonTable(part.table, rows, part.id_column)
        for part, rows in zip(parts, persons, strict=True)
    ]
    if options.covariate_file is not None:
        joined, note = read_covariate_file(options, parts[0], ids, wanted)
        tables.append(joined)
        notes += [*joined.table.body.notes, note]
    values = {
        option: read_columns(option, names, tables, ids, options)
        for option, names in person_columns.items()
    }
    wanted = [name for columns in values.values() for name in columns]
    dataset = Dataset(
        responses,
        q.to_numpy(),
        parts[0].item_names,
        list(q.columns),
        ids,
        occasions and _as_numbers(occasions),
        None if occasions is None else time_points(occasions, options.times),
        steps=steps,
        ignored=list(dict.fromkeys(name for part in parts for name in _ignored(part, wanted))),
        notes=list(dict.fromkeys([*notes, *q.attrs.get("notes", ())])),
    )
    return dataset, values


def _read_each(
    sources: dict[str, Source],
    scorer: Scorer,
    own_items: Mapping[str, np.ndarray],
    forms: list[np.ndarray],
    options: ReadOptions,
    wanted: list[Any],
) -> list[Records]:
    unmet = set(map(as_text, as_list(options.ignore))) if len(sources) > 1 else set()

    def interpret(label: str, sheet: Sheet) -> Records:
        items = own_items.get(label, np.arange(len(scorer.items)))
        table = split_header(sheet, scorer.of_items(items) if label in own_items else scorer)
        id_columns = set(table.present(options.id).values()) if options.id else set()
        table, id_column = table.with_one_id(options.id)
        own = replace(options, id=id_column)
        if len(sources) > 1:  # the occasions are the files, and each has its own to ignore
            own = replace(own, occasions=None, ignore=_met_in(table, options.ignore))
            unmet.difference_update(own.ignore)
        names = table.spelt_out(wanted, table.role("id", id_column))
        reserved = id_columns | set(table.present(names).values())
        try:
            part = _read_items(table, scorer, items, own, reserved)
        except AbsentItems:
            needed = _needed_items(table, scorer, forms)[items]
            if not 0 < needed.sum() < len(items):
                raise
            part = _read_items(table, scorer, items[needed], own, reserved)
        return replace(part, used=part.used | id_columns)

    parts = [
        interpret(label, from_frame(source, f"responses {label}".strip()))
        if isinstance(source, pd.DataFrame)
        else read_sheet(source, partial(interpret, label), options.sheet, encoding=options.encoding)
        for label, source in sources.items()
    ]
    for name in sorted(unmet):
        raise InputError(f"none of the files has a column or an item '{name}'.", key="ignore")
    return parts


def _needed_items(table: Table, scorer: Scorer, forms: list[np.ndarray]) -> np.ndarray:
    """Flags: not the items that are left out, and if the header has a whole form, only its own."""
    named = np.zeros(len(scorer.items), dtype=bool)
    named[[item for item in map(scorer.items.find, table.header) if item is not None]] = True
    is_form = any(form.any() and named[form].all() for form in forms)
    return np.asarray(~scorer.dropped & (named | (not is_form)))


def _read_items(
    table: Table, scorer: Scorer, items: np.ndarray, options: ReadOptions, reserved: set[int]
) -> Records:
    """The records of a table with these items, in which the others are missing."""
    if np.array_equal(items, np.arange(len(scorer.items))):
        return read_records(table, scorer, options, reserved)
    part = read_records(table, scorer.of_items(items), options, reserved)
    scores = np.full((len(part.scores), len(scorer.items)), np.nan)
    scores[:, items] = part.scores
    return replace(part, scores=scores, item_names=scorer.items.names)


def _as_occasions(
    parts: list[Records], labels: list[str], options: ReadOptions, keeps_order: bool
) -> tuple[list[Records], list[str] | None]:
    """Each table as one occasion, and their order. What the tables themselves say must agree."""
    stated = [_stated_occasion(part, options) for part in parts]
    check_joinable(parts, options)
    are_stated = (
        len(set(stated) - {""}) == len(parts) and options.occasions is None and not keeps_order
    )
    labels = stated if are_stated and options.time else labels
    parts = [
        replace(part, occasions=np.full(len(part.rows), label, dtype=object))
        for part, label in zip(parts, labels, strict=True)
    ]
    occasions = _occasions(parts, options, labels if keeps_order else None)
    own_order = natural_order(stated) if are_stated else None
    if own_order and [labels[stated.index(label)] for label in own_order] != occasions:
        raise InputError(
            f"The files {listing(labels)} call their occasions {listing(stated)}, which is "
            "another order than their names or places give. Give the files' names, earliest "
            "first, as occasions=[FIRST,SECOND,...]."
        )
    return parts, occasions


def _met_in(table: Table, names: Any) -> list[str]:
    """The names that are this table's: of a column, of a range's first one, or of an item."""
    return [
        name
        for name in map(as_text, as_list(names))
        if table.present([name, name.split(":")[0]])
        or name in table.body.words
        or matching(name, table.header)
    ]


def _stated_occasion(part: Records, options: ReadOptions) -> str:
    """What one of several files itself calls its occasion, if anything."""
    if part.occasions is not None and len(set(part.occasions)) > 1:
        raise InputError(f"{part.table.name} holds several occasions, so it must be the only file.")
    if part.occasions is not None:
        return str(part.occasions[0])
    column = part.table.role("time", options.time)
    words = set() if column is None else set(part.table.words(column))
    return words.pop() if len(words) == 1 else ""


def _occasions(
    parts: list[Records], options: ReadOptions, mapping_order: list[str] | None
) -> list[str] | None:
    labels = [label for p in parts if p.occasions is not None for label in pd.unique(p.occasions)]
    source = listing(part.table.name for part in parts)
    if len(labels) > MAX_OCCASIONS:
        raise InputError(
            f"{source} has {len(labels)} occasions ({listing(labels, 3)}); the limit is "
            f"{MAX_OCCASIONS}. Name the column of occasions as time=COLUMN, or say time=false."
        )
    if len(labels) > 1:
        given = mapping_order if options.occasions is None else options.occasions
        return in_order(labels, given, source, as_met=len(parts) > 1)
    named = [find_occasion(as_text(name), labels) for name in as_list(options.occasions)]
    if options.times is not None or len(named) > 1 or None in named:
        raise InputError(
            f"{'occasions' if options.times is None else 'times'}: {source} holds one occasion. "
            "Leave the option out, or say where the occasions are with time=COLUMN or "
            "item_columns=FIRST:LAST."
        )
    return None


def _as_numbers(labels: list[str]) -> list[Any]:
    values = numbers(labels)
    return [int(value) for value in values] if (values % 1 == 0).all() else labels


def _placed(
    parts: list[Records], persons: list[np.ndarray], n_persons: int, occasions: list[str] | None
) -> np.ndarray:
    responses = np.full((n_persons, len(occasions or [0]), parts[0].scores.shape[1]), np.nan)
    for part, person_of_row in zip(parts, persons, strict=True):
        person = person_of_row[part.rows]
        when = np.zeros_like(person)
        if occasions is not None:
            when = pd.Index(occasions).get_indexer(part.occasions)
        for record in np.flatnonzero(pd.Index(when * n_persons + person).duplicated())[:1]:
            row, column = part.rows[record], part.id_column or 0
            advice = "If the rows are occasions, give time=COLUMN" if occasions is None else ""
            raise part.table.error(
                row,
                column,
                f"a second row for ID '{part.table.body.text(row, column)}'. "
                f"{advice or 'Remove one'}; if these are not the IDs, give id=COLUMN or id=false.",
            )
        responses[person, when] = part.scores
    return responses if occasions else responses[:, 0]


def _ignored(part: Records, wanted: list[Any]) -> list[str]:
    table = part.table
    used = part.used | set(table.present(wanted).values())
    present = np.flatnonzero(table.body.cells.any(axis=0) | np.array(table.header, dtype=bool))
    return [table.title(column) for column in present.tolist() if column not in used]


def _notes(part: Records) -> list[str]:
    notes = [*part.table.body.notes, *part.notes]
    if part.id_column is not None:
        return [f"IDs: {part.table.title(part.id_column)}", *notes]
    return ["IDs: none, so persons are numbered in order", *notes]
