"""Leaves out the items, occasions and persons that the user names, and notes what it left out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.cdm.foundations.steps import listed, stacked
from simstudy.data.cells import as_text
from simstudy.data.covariates import are_missing
from simstudy.data.dataset import Dataset
from simstudy.data.names import is_pattern, listing, matching
from simstudy.data.options import ReadOptions, as_list
from simstudy.data.responses.items import ItemNames
from simstudy.data.responses.occasions import find_occasion, time_points
from simstudy.errors import InputError, unknown

SHOWN = 50  # of the names of what was left out


def dropped_items(options: ReadOptions, names: Sequence[str]) -> list[int]:
    return [item for own in _named_items(options.drop_items, names).values() for item in own]


def _named_items(given: Any, names: Sequence[str]) -> dict[str, list[int]]:
    """The items that each name, pattern or range FIRST:LAST stands for; none if it is unknown."""
    if given is None:
        return {}
    items, found = ItemNames(names, "names"), {}
    for name in map(as_text, as_list(given)):
        ends = [name] if items.find(name) is not None and ":" not in name else name.split(":", 1)
        first, last = items.find(ends[0]), items.find(ends[-1])
        if own := matching(name, names):
            found[name] = own
        elif first is None or last is None or is_pattern(name):
            found[name] = []
        else:
            found[name] = list(range(first, last + 1))
    return found


def without_items(
    data: Dataset, options: ReadOptions, q_names: Sequence[str], keep_places: bool
) -> Dataset:
    """`q_names` are the items as the Q-matrix has them. With `keep_places` they become missing."""
    kept = np.ones(len(data.item_names), dtype=bool)
    in_q = _named_items(options.drop_items, q_names)
    for name, own in _named_items(options.drop_items, data.item_names).items():
        if not (own or in_q[name]):
            raise unknown("item", name, data.item_names, key="drop_items")
        kept[own + in_q[name]] = False
    if not kept.any():
        raise InputError("no item is left. Name fewer.", key="drop_items")
    names = np.array(data.item_names, dtype=object)
    notes = [*data.notes, f"Items left out: {listing(names[~kept], SHOWN) or 'none'}"]
    if keep_places:
        return replace(data, responses=np.where(kept, data.responses, np.nan), notes=notes)
    changing = {item: own for item, own in data.q_by_occasion.items() if item in names[kept]}
    measured = np.vstack([data.q_matrix[kept], *changing.values()]).any(axis=0)
    attributes = np.array(data.attribute_names, dtype=object)
    if not measured.all():
        notes.append(f"Attributes left out with their items: {listing(attributes[~measured])}")
    return replace(
        data,
        responses=data.responses[..., kept],
        q_matrix=data.q_matrix[np.ix_(kept, measured)],
        item_names=names[kept].tolist(),
        attribute_names=attributes[measured].tolist(),
        steps=None if data.steps is None else stacked(listed(data.steps[kept][..., measured])),
        q_by_occasion={item: np.array(own)[:, measured].tolist() for item, own in changing.items()},
        notes=notes,
    )


def without_occasions(data: Dataset, options: ReadOptions, keep_name: bool) -> Dataset:
    """The others keep their spacing. A single one is a plain test, unless it must `keep_name`."""
    if data.occasions is None or data.times is None:
        raise InputError("the responses hold one occasion. Leave it out.", key="drop_occasions")
    labels = np.array(list(map(as_text, data.occasions)), dtype=object)
    kept = np.ones(len(labels), dtype=bool)
    for name in map(as_text, as_list(options.drop_occasions)):
        if (label := find_occasion(name, labels.tolist())) is None:
            raise unknown("occasion", name, labels.tolist(), key="drop_occasions")
        kept &= labels != label
    if not kept.any():
        raise InputError("no occasion is left. Name fewer.", key="drop_occasions")
    if options.times is None:
        times = data.times[kept] - data.times[kept][0]
    elif len(as_list(options.times)) == len(labels):
        times = time_points(labels.tolist(), options.times)[kept]
    else:
        times = time_points(labels[kept].tolist(), options.times)
    q_matrix, changing = data.q_matrix.copy(), {}
    for item, vectors in data.q_by_occasion.items():
        own = np.array(vectors)[kept]
        q_matrix[list(data.item_names).index(item)] = own[0]
        if (own != own[0]).any():
            changing[item] = own.tolist()
    data = replace(
        data,
        responses=data.responses[:, kept],
        q_matrix=q_matrix,
        q_by_occasion=changing,
        occasions=[name for name, stays in zip(data.occasions, kept, strict=True) if stays],
        times=times,
        notes=[*data.notes, f"Occasions left out: {listing(labels[~kept], SHOWN) or 'none'}"],
    )
    if kept.sum() > 1 or keep_name:
        return data
    return replace(data, responses=data.responses[:, 0], occasions=None, times=None)


def complete_persons(
    data: Dataset, columns: Mapping[str, Any], options: ReadOptions
) -> tuple[Dataset, np.ndarray]:
    """Without those who lack a value in one of the columns; and which persons are kept."""
    n_persons = len(data.responses)
    for name, column in columns.items():
        if np.shape(column) != (n_persons,):
            raise InputError(f"'{name}' needs one value for each of the {n_persons} persons.")
    lacking = {name: are_missing(column, options) for name, column in columns.items()}
    kept = ~np.any([np.zeros(n_persons, dtype=bool), *lacking.values()], axis=0)
    counts = listing(f"'{name}' for {own.sum():,}" for name, own in lacking.items() if own.any())
    if not kept.any():
        raise InputError(f"no person is left. Missing are {counts}.", key="drop_missing")
    note = f"Persons left out for a missing value: {np.sum(~kept):,} of {n_persons:,}"
    return replace(
        data,
        responses=data.responses[kept],
        ids=pd.Index(data.ids, dtype=object)[kept].tolist(),
        notes=[*data.notes, note + f" ({counts})" * bool(counts)],
    ), kept


def of_persons(column: Any, kept: np.ndarray) -> pd.Series:
    """A column's values for those kept, with its labels."""
    values = column if isinstance(column, pd.Series) else pd.Series(column)
    return values[kept].reset_index(drop=True)
