"""Items that are fixed at a saved fit's estimates."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.cdm.foundations.profiles import all_profiles, customary_order
from simstudy.cdm.foundations.setting import Setting
from simstudy.data.names import listing, tokens
from simstudy.errors import InputError, checked, under, unknown
from simstudy.methods import item_rows, partial_credit
from simstudy.methods.from_fit import model_at_saved_values, read_saved
from simstudy.methods.options import Options


class SavedItems(Options):
    from_fit: Any
    items: item_rows.Names | None = None  # by default, all that the saved fit has too
    trust: bool = False


def written_in(
    items: Any, setting: Setting | None, folder: Path = Path(), occasions: Sequence[Any] = ()
) -> Any:
    """`items` with the probabilities of a saved fit under `fixed`, if it names one.

    `setting` is the test that they are for, and `occasions` are its names for them, if known.
    """
    fixed = items.get("fixed") if isinstance(items, Mapping) else None
    if fixed is None or (isinstance(fixed, Mapping) and "from_fit" not in fixed):
        return items
    with under("items"):
        setting = setting and partial_credit.for_items(items, setting)
        setting = setting and item_rows.laid_out(items.get("differ"), setting)
    with under("items.fixed"):
        options = checked(SavedItems, fixed if isinstance(fixed, Mapping) else {"from_fit": fixed})
        found = _probabilities(options, _saved(options, folder), setting, occasions)
    return {**items, "fixed": {"probability": found}}


def _saved(options: SavedItems, folder: Path) -> Mapping[str, Any]:
    source = options.from_fit
    if isinstance(source, str | Path):
        return read_saved(folder / Path(source).expanduser(), options.trust)
    if not hasattr(source, "saved_form"):
        raise InputError(
            f"{source!r:.80} will not do. Give values such as {{guess: 0.2}}, or the folder of a "
            "saved fit."
        )
    return dict(source.saved_form)


def _probabilities(
    options: SavedItems, form: Mapping[str, Any], setting: Setting | None, occasions: Sequence[Any]
) -> dict[str, Any]:
    model, x = model_at_saved_values(form["generate"])
    if not model.items.plain:
        raise InputError("that fit's items have covariates or growth, which cannot be fixed.")
    saved, known = model.setting, model.setting.as_given.item_names
    for name in set(options.items or ()) - set(known):
        raise unknown("saved item", name, known, key="items")
    wanted, target = set(options.items or known), setting or saved
    places = {name: place for place, name in enumerate(saved.item_names)}
    sources = item_rows.for_rows("", places, target, partly=True, strict=False)
    profiles, found = all_profiles(saved.n_attributes), {}
    table = model.items.probabilities(model.split(x)[0], profiles)
    for place, name in enumerate(item_rows.plain_names(target)):
        if target.as_given.item_names[target.rows[place].item] not in wanted:
            continue
        if (source := sources[place]) is None:
            raise InputError(
                f"{name} has several sets of parameters in that fit. Give the same `differ` or "
                "steps here, or name the other items under `items`."
            )
        if target.rows[place].step is not None and saved.rows[source].step is None:
            raise InputError(
                f"{saved.item_names[source]} has partial credit here, but not in that fit. Name "
                "the other items under `items`."
            )
        if saved.rows[source].occasion is not None and occasions:
            _check_occasions(name, occasions, form["occasions"])
        own, theirs = _needed(target, place), _needed(saved, source)
        if set(own) != set(theirs):
            raise InputError(
                f"{name} needs {', '.join(theirs)} in that fit and {', '.join(own)} here. Use the "
                "same attributes, or name the other items under `items`."
            )
        bits = [1 << saved.n_attributes - 1 - saved.attribute_names.index(k) for k in own]
        patterns = all_profiles(len(own))[customary_order(len(own))]
        found[name] = table[patterns @ np.array(bits), source].round(12).tolist()
    if not found:
        raise InputError("that fit has none of these items. Name them alike.")
    return found


def _check_occasions(item: str, own: Sequence[Any], saved: Sequence[Any]) -> None:
    """They pair off in order: the first few under the same names, or all under other ones."""
    ours, theirs = ([tokens(str(name)) for name in names] for names in (own, saved))
    moved = any(name in theirs and name != other for name, other in zip(ours, theirs, strict=False))
    if moved or (len(ours) != len(theirs) and ours != theirs[: len(ours)]):
        raise InputError(
            f"{item} belongs to one of that fit's occasions ({listing(saved)}), which are not "
            f"those here ({listing(own)}). Name the other items under `items`."
        )


def _needed(setting: Setting, row: int) -> list[str]:
    return [setting.attribute_names[k] for k in np.flatnonzero(setting.q_matrix[row])]
