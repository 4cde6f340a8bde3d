"""A tidy summary arranged as a table: factors in rows or columns, with marks and notes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.report.document import Number, Table, Wording
from simstudy.report.numbers import as_text
from simstudy.report.options import Choices
from simstudy.report.summaries.result_summaries import PROFILE
from simstudy.report.summaries.run_summaries import ATTRIBUTE_MEAN, Summaries
from simstudy.report.tables import notes as table_notes
from simstudy.report.tables import share_notes
from simstudy.report.tables.glossary import OUTCOMES, Entry, as_proportion
from simstudy.report.tables.labels import Labels

MEASURE = "measure"  # as a dimension: the table's measures
_COUNTS = ("n_used", "n_left_out", "n_on_boundary")
_WITHIN_A_FIT = {"block", "parameter", "target", "attribute", "name", "test", "subject", "alpha"}
_MAX_SYMBOL = 3  # letters of a factor's label that is repeated over each of its columns
Key = tuple[str, ...]


@dataclass(frozen=True)
class TableLayout:
    """The dimensions are the factors, `model`, `measure` and the tidy frame's `inner` columns.

    One that is not placed goes to the rows, but `measure` goes to the columns.
    """

    measures: Mapping[str, Entry]
    inner: Sequence[str] = ()
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    max_rows: int = 400  # of the tidy frame
    factors: Sequence[str] | None = None  # columns of the tidy frame, in place of the run's factors
    brief: bool = False  # leaves the definitions out of the notes
    headings: Mapping[str, str] = field(default_factory=dict)  # for dimensions
    choices: Choices = field(default_factory=Choices)
    journal: bool = False  # a column for each dimension of the rows, and even decimals
    hidden: Sequence[str] = ()  # dimensions that tell no cells apart

    @property
    def marked_below(self) -> float:
        """A figure that rests on less than this share of the estimates has the share beside it."""
        return share_notes.NEARLY_ALL if self.journal and not self.choices.counts else 1


def arrange(
    summaries: Summaries,
    tidy: pd.DataFrame,
    layout: TableLayout,
    name: str,
    title: str,
    notes: Sequence[str] = (),
) -> Table:
    choices = layout.choices
    factors = summaries.folder.factors if layout.factors is None else list(layout.factors)
    labels = replace(Labels.of(summaries.folder, choices), factors=factors)
    if layout.factors is None and len(chosen := at_levels(summaries, tidy, choices.levels)):
        tidy = chosen
    records = _head(tidy, layout.max_rows).to_dict("records")
    rows, columns = _dimensions(layout, [*factors, "model", *layout.inner])
    if not (layout.rows or layout.journal):
        rows = _ending_in_one_that_varies(rows, tidy)
    counts = [] if "n_used" in layout.measures else [c for c in _COUNTS if c in tidy]
    measures = {**layout.measures, **{count: OUTCOMES[count] for count in counts if choices.counts}}
    if not choices.percent:
        measures = {measure: as_proportion(entry) for measure, entry in measures.items()}

    cells: dict[tuple[Key, Key], Any] = {}
    shown: dict[str, list[Any]] = {measure: [] for measure in measures}
    whole_fit = dict.fromkeys(_WITHIN_A_FIT.intersection(layout.inner), "")
    for record in records:
        levels = (
            summaries.folder.conditions[record["condition"]] if layout.factors is None else record
        )
        place = {factor: as_text(levels.get(factor)) for factor in factors}
        place |= {dimension: record[dimension] for dimension in ("model", *layout.inner)}
        for measure, entry in measures.items():
            place[MEASURE] = measure
            across = place | whole_fit if measure in _COUNTS else place
            key = tuple(place[d] for d in rows), tuple(across[d] for d in columns)
            if (cell := _cell(record, measure, entry, layout, summaries.min_share)) is None:
                cells.setdefault(key, None)
            else:
                cells[key] = cell
                shown[measure].append(cell)
    shown = {measure: own for measure, own in shown.items() if own}
    frame, wording = _Headings(layout, labels, measures, rows, columns).pivot(cells)

    entries = {measure: measures[measure] for measure in shown}
    cell = ["condition", "model", *(name for name in layout.inner if name not in _WITHIN_A_FIT)]
    explained = [
        *([] if layout.brief else _definitions(summaries, layout, entries, labels)),
        *notes,
        *table_notes.cautions(summaries, tidy, entries, labels),
        *table_notes.errors(shown, entries, labels, choices.errors, layout.brief),
        *(table_notes.counts(summaries, tidy, cell, layout.brief) if counts else []),
        *table_notes.marks(records, shown),
        *share_notes.notes(
            records, list(measures), summaries.min_share, labels, layout.marked_below
        ),
    ]
    if len(records) < len(tidy):
        explained.append(f"The first {len(records)} of {len(tidy)} rows; the CSV files hold all.")
    groups = 0 if layout.journal else len(rows) - 1
    return Table(name, title, frame, explained, groups=groups, error_name="MCSE", wording=wording)


def at_levels(
    summaries: Summaries, tidy: pd.DataFrame, levels: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """The rows at the chosen levels, of those dimensions that the summary has."""
    for dimension, chosen in levels.items():
        if dimension in summaries.folder.factors:
            tidy = tidy[factor_levels(summaries, tidy, dimension).isin(chosen)]
        elif dimension in tidy:
            tidy = tidy[tidy[dimension].isin([*chosen, ""])]
    return tidy


def factor_levels(summaries: Summaries, tidy: pd.DataFrame, factor: str) -> pd.Series:
    conditions = summaries.folder.conditions
    return tidy["condition"].map({name: as_text(c.get(factor)) for name, c in conditions.items()})


def in_order(choices: Choices, dimension: str, names: Sequence[str]) -> list[str]:
    """As the user listed them, or else as they came, with the summaries of attributes last."""
    listed = {"model": choices.models, "block": choices.blocks}.get(dimension, ())
    first = [name for name in choices.levels.get(dimension, listed) if name in names]
    rest = sorted(dict.fromkeys(names), key=lambda name: (name == PROFILE, name == ATTRIBUTE_MEAN))
    return list(dict.fromkeys([*first, *rest]))


def _head(tidy: pd.DataFrame, most: int) -> pd.DataFrame:
    """The first rows, ending with a whole condition if one fits."""
    head = tidy.head(most)
    if len(tidy) <= most:
        return head
    whole = head[head["condition"] != tidy["condition"].iloc[most]]
    return whole if len(whole) else head


def _dimensions(layout: TableLayout, own: list[str]) -> tuple[list[str], list[str]]:
    own = [name for name in own if name not in layout.hidden]
    known = [*own, MEASURE]
    columns = [name for name in layout.columns if name in known]
    rows = [name for name in layout.rows if name in known and name not in columns]
    rest = [name for name in own if name not in rows + columns]
    inner = [name for name in rest if name in layout.inner or (layout.journal and name == "model")]
    rows = [*(name for name in rest if name not in inner), *rows, *inner]
    if MEASURE not in rows + columns:
        columns.append(MEASURE)
    if not rows:
        rows.append(columns.pop())
    return rows, columns or [rows.pop()]


def _ending_in_one_that_varies(rows: list[str], tidy: pd.DataFrame) -> list[str]:
    """A lone block or model goes into the headings, where it would leave one row under each."""
    kept = len(rows)
    while kept > 1 and rows[kept - 1] in tidy and tidy[rows[kept - 1]].nunique() == 1:
        kept -= 1
    return rows[kept:] + rows[:kept] if len(tidy) > 1 else rows


def _cell(
    record: Mapping[Any, Any], measure: str, entry: Entry, layout: TableLayout, min_share: float
) -> Any:
    value, error = record[measure], record.get(f"{measure}_mcse", np.nan)
    share = share_notes.mark(record, measure)
    if pd.isna(value):
        if share_notes.is_withheld(record, measure, min_share):
            return share_notes.WITHHELD + share
        return "undefined" if measure == "percent_bias" and record["n_zero_truth"] else None
    marked = {
        "†": measure in ("mse", "rmse") and record.get("swamped"),
        "‡": measure == "bias" and record.get("n_boundary") and not layout.journal,
        "°": measure == "percent_bias" and record["n_zero_truth"],
        "*": not share and record.get(f"{measure}_n", np.inf) < record.get("n_used", 0),
    }
    mark = "".join(sign for sign, applies in marked.items() if applies)
    mark += share if record.get(f"{measure}_share", 1) < layout.marked_below else ""
    digits = _decimals(layout, measure, entry)
    if error > 1e-12 * abs(value):
        return Number(value * entry.scale, error * entry.scale, digits, mark)
    return Number(value * entry.scale, digits=entry.digits if digits is None else digits, mark=mark)


def _decimals(layout: TableLayout, measure: str, entry: Entry) -> int | None:
    """None leaves them to the Monte Carlo error."""
    asked = layout.choices.decimals
    if isinstance(asked, dict):
        asked = asked.get(measure)
    elif not entry.digits and entry.scale == 1:  # a count
        asked = None
    if asked is None and layout.journal:
        return entry.digits if entry.scale == 1 else 1
    return asked


@dataclass(frozen=True)
class _Headings:
    """Turns the places of cells into a frame with raw names, and the labels that people see."""

    layout: TableLayout
    labels: Labels
    measures: Mapping[str, Entry]
    rows: list[str]
    columns: list[str]

    def pivot(self, cells: Mapping[tuple[Key, Key], Any]) -> tuple[pd.DataFrame, Wording]:
        """Rows and columns that would be empty are left out, unless all would be."""
        filled = [key for key, cell in cells.items() if cell is not None] or list(cells)
        rows, columns = (
            self._ordered(dimensions, [key[side] for key in cells], {key[side] for key in filled})
            for side, dimensions in enumerate((self.rows, self.columns))
        )
        words: dict[str, dict[str, str]] = {}
        indexes = [
            pd.MultiIndex.from_arrays(
                list(self._levels(dimensions, keys, words)), names=list(map(self._name, dimensions))
            )
            for dimensions, keys in ((self.rows, rows), (self.columns, columns))
        ]
        frame = pd.DataFrame(
            [[cells.get((row, column)) for column in columns] for row in rows], *indexes, object
        )
        is_lone = MEASURE in self.columns and len(words["Measure"]) == 1
        if self.layout.journal and is_lone and self.columns[1:]:  # the caption or note names it
            words["Measure"] = dict.fromkeys(words["Measure"], "")
        headings = {
            self._name(d): self._heading(d)
            for d in [*self.rows, *filter(self._is_spanned, self.columns)]
        }
        return frame, Wording(words, headings, self.layout.choices.errors)

    def _ordered(self, dimensions: list[str], keys: list[Key], kept: set[Key]) -> list[Key]:
        ranks = [
            {name: rank for rank, name in enumerate(in_order(self.layout.choices, d, names))}
            for d, names in zip(dimensions, zip(*keys, strict=True), strict=True)
        ]
        return sorted(kept, key=lambda key: [r[name] for r, name in zip(ranks, key, strict=True)])

    def _name(self, dimension: str) -> str:
        own = dimension if self._is_factor(dimension) else dimension.capitalize()
        return self.layout.headings.get(dimension, own)

    def _heading(self, dimension: str) -> str:
        return self.layout.headings.get(dimension) or self.labels.heading(dimension)

    def _is_factor(self, dimension: str) -> bool:
        return dimension in (*self.labels.factors, "alpha")

    def _is_spanned(self, dimension: str) -> bool:
        """Whether the dimension's name stands once over its columns."""
        long = len(self.labels.heading(dimension)) > _MAX_SYMBOL
        across = self.layout.journal and dimension in self.columns
        return across and self._is_factor(dimension) and long

    def _levels(
        self, dimensions: list[str], keys: list[Key], words: dict[str, dict[str, str]]
    ) -> Iterator[list[str]]:
        """Each dimension's raw names. Their labels go into `words`."""
        for dimension, names in zip(dimensions, zip(*keys, strict=True), strict=True):
            texts = {name: self._raw_and_label(dimension, name) for name in set(names)}
            words.setdefault(self._name(dimension), {}).update(texts.values())
            yield [texts[name][0] for name in names]

    def _raw_and_label(self, dimension: str, name: str) -> tuple[str, str]:
        if dimension == MEASURE:
            entry = self.measures[name]
            raw = name if self.layout.journal else entry.heading
            if self.layout.journal or name in self.labels.own:
                return raw, table_notes.with_unit(name, entry, self.labels)
            return raw, raw
        if not self._is_factor(dimension):
            kind = "test" if (dimension, self._name(dimension)) == ("name", "Test") else dimension
            return name, self.labels.level(kind, name) if isinstance(name, str) else name
        if dimension in (self.rows if self.layout.journal else self.rows[-1:]):
            return name, self.labels.level(dimension, name)
        label = self.labels.level if self._is_spanned(dimension) else self.labels.setting
        return f"{dimension} = {name}", label(dimension, name)


def _definitions(
    summaries: Summaries, layout: TableLayout, measures: Mapping[str, Entry], labels: Labels
) -> list[str]:
    texts = table_notes.definitions(measures, labels, summaries.level)
    if "block" in layout.inner and "parameter" not in layout.inner and not layout.journal:
        texts.append("A block's figure is the mean over its parameters.")
    return texts
