"""Compares a study with the one that a folder holds, and refuses to mix their results."""

from collections.abc import Collection, Iterator
from typing import Any

from simstudy.errors import InputError
from simstudy.study.design import TARGET, Study, canonical
from simstudy.study.folder import RunFolder

Cell = tuple[str, str]  # condition, model
_ABSENT = object()


def _shown(value: Any) -> str:
    text = "not set" if value is _ABSENT else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def differences(key: str, old: Any, new: Any) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for name in {**old, **new}:
            yield from differences(f"{key}.{name}", old.get(name, _ABSENT), new.get(name, _ABSENT))
    elif repr(old) != repr(new):  # NaN differs from itself
        yield f"{key} was {_shown(old)} and is now {_shown(new)}"


def _edits(key: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for file in {**old["code"], **new["code"]}:
        if old["code"].get(file) != new["code"].get(file):
            yield f"the code of {key} has changed, in {file}"


def _step_changes(key: str, old: dict[str, Any] | None, new: dict[str, Any] | None) -> list[str]:
    if old == new:
        return []
    if old is None or new is None:
        return [f"{key} was {'added' if new else 'removed'}"]
    before, after = (
        canonical({TARGET: step["target"] or "built in", "pair": step["pair"], **step["keys"]})
        for step in (old, new)
    )
    return [*differences(key, before, after), *_edits(key, old, new)]


def _changes(old: dict[str, Any], new: dict[str, Any], model: str) -> list[str]:
    """What would make a model's results differ between two versions of a condition."""
    changes = _step_changes("generate", old["generate"], new["generate"])
    for name in {**old["measures"], **new["measures"]}:
        before, after = old["measures"].get(name), new["measures"].get(name)
        changes += _step_changes(f"measures.{name}", before, after)
    if model in new["fit"]:
        changes += _step_changes(f"fit.{model}", old["fit"][model], new["fit"][model])
    return changes


def _changes_unseen(
    folder: RunFolder, study: Study, cell: Cell, codes: dict[str, Any]
) -> list[str]:
    """The same for a stored condition that the study no longer lists, from the files alone."""
    (condition, model), old, new = cell, folder.study, study.document
    changes = [
        change
        for key in ("generate", "measures", "values")
        for change in differences(key, canonical(old.get(key)), canonical(new.get(key)))
    ]
    if model in old["fit"] and model in new["fit"]:
        changes += differences(f"fit.{model}", *(canonical(d["fit"][model]) for d in (old, new)))
    for factor, levels in new.get("grid", {}).items():
        before = old["grid"][factor]
        if isinstance(levels, dict) and isinstance(before, dict):
            for level in levels.keys() & before.keys():
                changes += differences(f"grid.{factor}.{level}", before[level], levels[level])
    for key, step in _steps(folder.design["conditions"][condition], [model]):
        changes += _edits(key, step, codes.get(f"{key} {step['target']}", step))
    return changes


def _steps(record: dict[str, Any], models: Collection[str]) -> Iterator[tuple[str, Any]]:
    yield "generate", record["generate"]
    yield from ((f"fit.{model}", record["fit"][model]) for model in models)
    yield from ((f"measures.{name}", step) for name, step in record["measures"].items())


def outdated(
    folder: RunFolder, study: Study, cells: Collection[Cell], precious: Collection[Cell]
) -> set[Cell]:
    """The stored cells that the study would compute differently; refused if any is precious."""
    design = folder.design
    records = {name: condition.record() for name, condition in study.conditions.items()}
    codes = {f"{k} {s['target']}": s for r in records.values() for k, s in _steps(r, r["fit"])}
    everywhere = list(differences("seed", design["seed"], study.seed))
    for factor in {**design["factors"], **study.factors}:
        before, after = design["factors"].get(factor), study.factors.get(factor)
        if not (before and after):
            everywhere.append(f"the factor grid.{factor} was {'added' if after else 'removed'}")
        elif before != after:
            everywhere.append(f"the levels of grid.{factor} changed from {before} to {after}")
    stale = set()
    for cell in sorted(cells):
        condition, model = cell
        if everywhere:
            changes = everywhere
        elif model not in design["conditions"].get(condition, {}).get("fit", ()):
            changes = [f"it holds fits of '{model}' that are not of its own study"]
        elif condition in records:
            changes = _changes(design["conditions"][condition], records[condition], model)
        else:
            changes = _changes_unseen(folder, study, cell, codes)
        if changes and cell in precious:
            only_model = all(f"fit.{model}" in change for change in changes)
            raise InputError(
                f"{folder.path} holds results that this study would not give: "
                f"{'; '.join(changes[:3])}{'' if everywhere else f' (condition {condition})'}. "
                "Undo the change, run into a new folder with out=DIR, or discard those results "
                f"with redo={model if only_model else 'all'}."
            )
        if changes:
            stale.add(cell)
    return stale
