"""Runs the sample-size search on a folder's stored results, once for each cell of the grid."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.intervals import critical_value
from simstudy.planning.precision import named_tables
from simstudy.planning.search import Finding, Impossible, search
from simstudy.planning.targets import SizeTarget
from simstudy.report.summaries.fit_summaries import cautions
from simstudy.report.summaries.hypothesis_tests import likelihood_ratios
from simstudy.study.columns import KEYS, TEST_BOUNDARY, TEST_NULL
from simstudy.study.folder import read_design
from simstudy.study.outcomes import split_name
from simstudy.study.parts import Part
from simstudy.study.store import Stored

_MOST_NAMES = 12
_NOT_CHI2 = (
    "the test's statistic is not χ² under this null hypothesis, so this is the power of a test "
    "whose level is not alpha"
)


@dataclass(frozen=True)
class Ladder:
    """The conditions that differ only in their size."""

    levels: dict[str, Any]  # of the other factors
    conditions: dict[int, str]  # by size


def ladders(target: SizeTarget, levels: Mapping[str, Mapping[str, Any]]) -> list[Ladder]:
    found: dict[tuple[Any, ...], Ladder] = {}
    for name, given in levels.items():
        others = {factor: level for factor, level in given.items() if factor != target.factor}
        ladder = found.setdefault(tuple(others.values()), Ladder(others, {}))
        ladder.conditions[int(given[target.factor])] = name
    return list(found.values())


def findings(
    target: SizeTarget, cells: list[Ladder], stored: Stored
) -> list[tuple[Ladder, Finding]]:
    results = _Results(target, stored)
    found = [(ladder, search(target, partial(results.observe, ladder))) for ladder in cells]
    for ladder, finding in found:
        ends = {"above max": (target.max,) * 2, "below min": (target.min,) * 2}
        low, high = finding.curve.span if finding.curve else ends.get(finding.verdict, (0, 0))
        near = [name for size, name in ladder.conditions.items() if low <= size <= high]
        finding.cautions = sorted({text for name in near for text in results.cautions[name]})
    return found


class _Results:
    """The watched quantity in each stored replication."""

    def __init__(self, target: SizeTarget, stored: Stored) -> None:
        self.target, self.stored = target, stored
        self.names: set[str] = set()
        self.errors: dict[str, str] = {}  # by condition
        self.rows: dict[str, list[pd.DataFrame]] = defaultdict(list)
        self.cautions: dict[str, set[str]] = defaultdict(set)  # by condition
        self._begun: set[int] = set()
        self._true_nulls: set[str] = set()  # conditions in which the test has nothing to detect
        if len(target.test) == 2:
            self._read_likelihood_ratios()
            return
        for part in stored.parts:
            self._read(part)

    def _read_likelihood_ratios(self) -> None:
        """The two fits of a replication may lie in different parts."""
        if not (parts := self.stored.parts):
            return
        columns = [*KEYS, "status", "message", "warnings", "log_likelihood", "n_parameters"]
        fits = pa.concat_tables(part.read("fits", columns) for part in parts).to_pandas()
        failed = fits[(fits["status"] == "failed") & fits["model"].isin(self.target.test)]
        self.errors |= zip(failed["condition"], failed["message"], strict=True)
        self._note_cautions(fits[fits["model"].isin(self.target.test)])
        records, (special, general) = read_design(parts[0].run)["conditions"], self.target.test
        for condition, own in fits[fits["status"] == "converged"].groupby("condition"):
            test = records.get(condition, {}).get("tests", {}).get(self.target.effect, {})
            p = likelihood_ratios(own, special, general, test.get("n_hidden", 0))["p"]
            rows = p.rename("value").reset_index().assign(name=self.target.watched)
            self.rows[str(condition)].append(rows)
            if test.get("holds"):
                self._true_nulls.add(str(condition))
            if test.get("nesting") == "boundary":
                self.cautions[str(condition)].add(_NOT_CHI2)

    def _note_cautions(self, fits: pd.DataFrame) -> None:
        for condition, _, text in cautions(fits).itertuples(index=False):
            self.cautions[condition].add(text)

    def _read(self, part: Part) -> None:
        fits = part.read("fits", [*KEYS, "status", "message", "warnings"])
        fits = fits.filter(pc.field("model") == self.target.model)
        if (warned := fits.filter(pc.field("warnings") != "")).num_rows:
            self._note_cautions(warned.to_pandas())
        failed = fits.filter(pc.field("status") == "failed")
        self.errors |= zip(
            *failed.select(["condition", "message"]).to_pydict().values(), strict=True
        )
        converged = fits.filter(pc.field("status") == "converged").select(KEYS)
        for _, table in named_tables(part):
            table = table.filter(pc.field("model") == self.target.model)
            names = pc.unique(table["name"]).to_pylist()
            self.names.update(names)
            if self.target.test and (flag := f"{TEST_NULL}[{self.target.effect}]") in names:
                true = table.filter((pc.field("name") == flag) & (pc.field("value") == 1))
                self._true_nulls.update(true["condition"].to_pylist())
            if self.target.test and (flag := f"{TEST_BOUNDARY}[{self.target.effect}]") in names:
                on_boundary = table.filter(pc.field("name") == flag)
                for condition in on_boundary["condition"].unique().to_pylist():
                    self.cautions[condition].add(_NOT_CHI2)
            wanted = pa.array(self._matching(names), pa.string())
            rows = table.filter(pc.field("name").isin(wanted))
            rows = rows.join(converged, list(KEYS), join_type="left semi").to_pandas()
            for condition, own in rows.groupby("condition"):
                self.rows[str(condition)].append(own)

    def _matching(self, names: list[str]) -> list[str]:
        """The watched name, or those of the block that it names."""
        watched = self.target.watched.replace(" ", "")
        exact = [name for name in names if name.replace(" ", "") == watched]
        return exact or [name for name in names if split_name(name)[0] == watched]

    def observe(self, ladder: Ladder, size: int, count: int) -> np.ndarray | None:
        condition = ladder.conditions[size]
        for model in self.target.test or [self.target.model]:
            if not self.stored.done[condition, model].issuperset(range(1, count + 1)):
                return None
        rows = pd.concat(self.rows[condition] or [pd.DataFrame({"replication": []})])
        rows = rows[rows["replication"] <= count]
        if id(ladder) not in self._begun:
            self._begun.add(id(ladder))
            self._check(condition, rows)
        values = np.full(count, np.nan)
        if len(rows):
            values[rows["replication"].to_numpy() - 1] = self._values(rows)
        return values

    def _values(self, rows: pd.DataFrame) -> pd.Series:
        if not self.target.effect:
            return rows["value"]
        if "value" in rows:
            return (rows["value"] <= self.target.alpha).astype(float).where(rows["value"].notna())
        critical = critical_value(1 - self.target.alpha, rows["se_df"])
        margin = rows["estimate"].abs() - critical * rows["se"]
        return (margin > 0).astype(float).where(np.isfinite(margin) & (rows["se"] >= 0))

    def _check(self, condition: str, rows: pd.DataFrame) -> None:
        """Ends a search whose first replications show that it would climb in vain."""
        name, model = self.target.watched, self.target.model
        if rows.empty:
            raise Impossible(self._why_nothing(condition))
        if condition in self._true_nulls:
            raise Impossible(
                f"the null hypothesis of {self.target.effect} is true: there is nothing to detect."
            )
        if len(names := sorted(set(rows["name"]))) > 1:
            raise Impossible(f"{name} is a block. Choose one of: {_some(names)}.")
        if "value" in rows:
            if not rows["value"].dropna().between(0, 1).all():
                raise Impossible(f"the measure {name} is not between 0 and 1.")
        elif (rows["truth"] == 0).all():
            raise Impossible(f"the true value of {name} is 0, so there is no effect to detect.")
        elif rows["se"].isna().all():
            raise Impossible(
                f"{model} gives no standard error for {name} in {condition}. Have it return one, "
                "name a measure that is a p-value, or give a larger start."
            )

    def _why_nothing(self, condition: str) -> str:
        name, model = self.target.watched, self.target.model
        if self.names and not self._matching(list(self.names)):
            block = split_name(name)[0]
            choices = sorted(n for n in self.names if split_name(n)[0] == block)
            blocks = sorted({split_name(n)[0] for n in self.names})
            choices = choices or sorted(n for n in self.names if name.lower() in n.lower())
            choices = choices or get_close_matches(name, self.names) or blocks
            return f"the model {model} gives no {name}. It gives: {_some(choices)}."
        if condition in self.errors:
            return (
                f"the fits in {condition} failed: {self.errors[condition]} "
                "Mend that and add retry=true, or give a larger start."
            )
        return f"no fit in {condition} converged and gave {name}. Try a larger start."


def _some(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (", ..." if len(names) > _MOST_NAMES else "")
