"""One study.yaml from those of two runs. They are compared as written, so no code is imported."""

import json
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from simstudy.config.grid import Grid, label
from simstudy.config.references import BY_CONDITION, BY_LEVEL, References, is_lookup
from simstudy.study.changes import differences
from simstudy.study.design import canonical

_OF_Q_MATRIX = ("q_matrix", "item_names", "attribute_names")


class Disagreement(Exception):
    """Two runs give one key different values. Its text says which."""


@dataclass(frozen=True)
class Described:
    """A study as a run folder describes it."""

    document: dict[str, Any]  # study.yaml
    conditions: dict[str, dict[str, Any]]  # from conditions.json, those that the study lists

    def fitting(self, model: str | None) -> set[str]:
        return {name for name, c in self.conditions.items() if model in (None, *c["planned"])}

    def levels(self, factor: str) -> Any:
        given = self.document["grid"][factor]
        levels = References({**self.document, "levels": given}).resolve("levels")
        return levels if isinstance(levels, dict | list) else [levels]

    def is_written_in(self, factor: str) -> bool:
        """Whether the factor chose a file. Version 0.1.0 kept no reference to such a factor."""
        text = json.dumps(self.document, ensure_ascii=False)
        refers = re.search(rf"grid[.\[]{re.escape(factor)}(?![\w\-])", text)
        return f'"{BY_LEVEL}{factor}"' in text or not refers


def joined_document(first: Described, second: Described) -> dict[str, Any]:
    """The study with the conditions and models of both, which must agree on those they share.

    Keys that decide no result, such as `name` and `report`, are the first's.
    """
    return _Joiner(first, second).document()


class _Joiner:
    def __init__(self, first: Described, second: Described) -> None:
        self._first, self._second = first, second
        self._factors = list(first.document.get("grid") or {})

    def document(self) -> dict[str, Any]:
        ours, theirs = self._first.document, self._second.document
        if bool(ours.get("plan")) != bool(theirs.get("plan")):
            raise Disagreement("only one of them has a plan, as a sample-size search does")
        document = ours | {key: value for key, value in theirs.items() if key not in ours}
        if self._factors:
            document["grid"] = {factor: self._levels(factor) for factor in self._factors}
        for key in ("generate", "measures"):
            document[key] = self._step(key, ours.get(key) or {}, theirs.get(key) or {})
        document["fit"] = self._models(ours["fit"], theirs["fit"])
        document["tests"] = self._union("tests", ours.get("tests"), theirs.get("tests"))
        document["plan"] = self._same("plan", ours.get("plan"), theirs.get("plan"))
        document["replications"] = self._replications()
        document["exclude"] = self._exclusions(document.get("grid") or {})
        document["values"] = self._values(document)
        return {key: value for key, value in document.items() if value or ours.get(key, 1) == value}

    def _levels(self, factor: str) -> Any:
        ours, theirs = self._first.levels(factor), self._second.levels(factor)
        named = [x if isinstance(x, dict) else {label(v): v for v in x} for x in (ours, theirs)]
        levels = self._union(f"grid.{factor}", *named)
        if isinstance(ours, dict) or isinstance(theirs, dict):
            return levels
        is_numeric = all(type(level) in (int, float) for level in levels.values())
        return sorted(levels.values()) if is_numeric else list(levels.values())

    def _models(self, ours: Any, theirs: Any) -> Any:
        if not all(isinstance(fit, dict) and not is_lookup(fit) for fit in (ours, theirs)):
            return self._same("fit", ours, theirs, may_add=True)
        shared = [model for model in ours if model in theirs]
        steps = {m: self._step(f"fit.{m}", ours[m], theirs[m], m) for m in shared}
        return ours | theirs | steps

    def _step(self, key: str, ours: Any, theirs: Any, model: str | None = None) -> Any:
        """A wording that covers the conditions of both will do, as their records agree."""
        first, second = self._first.fitting(model), self._second.fitting(model)
        if first >= second or second >= first:
            return ours if first >= second else theirs
        return self._same(key, ours, theirs)

    def _union(self, key: str, ours: Any, theirs: Any) -> Any:
        if not all(isinstance(each, dict | None) for each in (ours, theirs)):
            return self._same(key, ours, theirs)
        return self._same(key, ours or {}, theirs or {}, may_add=True)

    def _same(self, key: str, ours: Any, theirs: Any, may_add: bool = False) -> Any:
        """The one value of a key. With `may_add`, a mapping has the entries of either."""
        if ours == theirs:
            return ours
        if is_lookup(ours) or is_lookup(theirs) or key.rpartition(".")[2] in _OF_Q_MATRIX:
            return self._by_level(key, ours, theirs, may_add)
        if isinstance(ours, dict) and isinstance(theirs, dict):
            return self._entries(key, ours, theirs, may_add)
        return _equal(key, ours, theirs)

    def _entries(self, key: str, ours: Any, theirs: Any, may_add: bool) -> dict[str, Any]:
        return {
            name: value
            if may_add and (name in ours) != (name in theirs)
            else self._same(f"{key}.{name}", ours.get(name), theirs.get(name))
            for name, value in (ours | theirs).items()
        }

    def _by_level(self, key: str, ours: Any, theirs: Any, may_add: bool) -> Any:
        """A value that was read from files, for each level of the factors that chose them."""
        sides = (self._first, ours), (self._second, theirs)
        factors = [f for f in self._factors if any(run.is_written_in(f) for run, _ in sides)]
        first, second = (_table(run, value, factors) for run, value in sides)
        if first is None or second is None:
            factors = self._factors
            first, second = (_table(run, value, factors) for run, value in sides)
        assert first is not None and second is not None
        table = first | second
        for levels in first.keys() & second.keys():
            pair = first[levels], second[levels]
            are_mappings = all(isinstance(each, dict) for each in pair)
            table[levels] = (
                self._entries(key, *pair, may_add) if are_mappings else _equal(key, *pair)
            )
        return _lookup(table, factors)

    def _replications(self) -> Any:
        """A precision to reach, or else the most that either run asks of a condition."""
        ours, theirs = (run.document.get("replications") for run in (self._first, self._second))
        for target in (ours, theirs):
            if isinstance(target, dict) and not is_lookup(target):
                return target
        most: dict[str, int] = {}
        for name, entry in (*self._first.conditions.items(), *self._second.conditions.items()):
            most[name] = max(most.get(name, 0), entry["replications"])
        if any(isinstance(given, str | dict) for given in (ours, theirs)):
            return {BY_CONDITION: most} if ours != theirs else ours
        return max(most.values())

    def _exclusions(self, grid: dict[str, Any]) -> list[dict[str, Any]]:
        """Rules that leave the conditions that either run lists."""
        listed = self._first.conditions | self._second.conditions
        # A search may try every size, and ignores a rule that names one.
        size = (self._first.document.get("plan") or {}).get("factor")
        rules: list[dict[str, Any]] = []
        for run in (self._first, self._second):
            for rule in run.document.get("exclude") or []:
                if rule not in rules and listed.keys() <= {c.name for c in Grid(grid, [rule])}:
                    rules.append(rule)
        left_out = dict.fromkeys(
            tuple((factor, level) for factor, level in cell.levels.items() if factor != size)
            for cell in Grid(grid, rules)
            if cell.name not in listed
        )
        return rules + [dict(levels) for levels in left_out]

    def _values(self, document: dict[str, Any]) -> Any:
        """They must agree where the joined study still refers to them."""
        ours, theirs = (run.document.get("values") or {} for run in (self._first, self._second))
        text = json.dumps([document, theirs], ensure_ascii=False)
        used = {
            name: value
            for name, value in theirs.items()
            if name not in ours or re.search(rf"values([.\[]{re.escape(name)}\b|\}})", text)
        }
        return self._union("values", ours, used)


def _equal(key: str, ours: Any, theirs: Any) -> Any:
    for change in differences(key, canonical(ours), canonical(theirs)):
        raise Disagreement(change)
    return ours


def _table(run: Described, value: Any, factors: Collection[str]) -> dict[Any, Any] | None:
    """Levels of these factors -> the value there. None if it depends on other factors too."""
    table: dict[Any, Any] = {}
    for name, entry in run.conditions.items():
        found, levels = value, entry["levels"]
        while is_lookup(found):
            ((kind, entries),) = found.items()
            factor = kind.removeprefix(BY_LEVEL)
            found = entries.get(label(levels[factor]) if factor in levels else name)
        if table.setdefault(tuple(label(levels[f]) for f in factors), found) != found:
            return None
    return table


def _lookup(table: dict[Any, Any], factors: Sequence[str]) -> Any:
    if not factors:
        return table[()]
    by_level: dict[str, dict[Any, Any]] = {}
    for (level, *others), value in table.items():
        by_level.setdefault(level, {})[tuple(others)] = value
    return {BY_LEVEL + factors[0]: {x: _lookup(part, factors[1:]) for x, part in by_level.items()}}
