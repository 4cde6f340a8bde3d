"""The plots that a study names under `report.plots`: a measure against a factor, in panels."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.report.document import Figure
from simstudy.report.figures import plots, style
from simstudy.report.numbers import as_text
from simstudy.report.options import PlotOptions
from simstudy.report.tables import notes as table_notes
from simstudy.report.tables import share_notes
from simstudy.report.tables.layout import MEASURE
from simstudy.report.tables.selection import Selection

MAX_PANELS, MAX_ACROSS = 20, 4
_SIGNED = ("bias", "median_bias", "se_error")
_PROPORTIONS = ("accuracy", "profile_accuracy", "attribute_accuracy", "pc")
_POSITIVE = ("rmse", "mse", "abs_bias", "percent_bias", "empirical_se", "model_se", "item_rmse")


@dataclass(frozen=True)
class Panel:
    title: str
    y_label: str
    scale: tuple[str, ...]  # panels with the same one share their y axis
    lines: dict[str, np.ndarray]  # label -> rows of x, y, and the band's two edges
    references: Sequence[float]


@dataclass(frozen=True)
class LinePlot:
    panels: list[Panel]
    across: int
    lines: list[str]
    legend_title: str
    x_label: str
    ticks: dict[float, str]
    log_x: bool

    def __call__(self, canvas: Any) -> None:
        shared = len({panel.scale for panel in self.panels}) == 1
        titles = [panel.title for panel in self.panels]
        axes = plots.new_panels(canvas, titles, self.across, sharey=shared)
        first_of: dict[tuple[str, ...], Any] = {}
        for position, (axis, panel) in enumerate(zip(axes, self.panels, strict=True)):
            if not shared and first_of.setdefault(panel.scale, axis) is not axis:
                axis.sharey(first_of[panel.scale])
            self._draw(axis, panel)
            if position % self.across == 0 or panel.y_label != self.panels[position - 1].y_label:
                axis.set_ylabel(textwrap.fill(panel.y_label, 30))
            if position + self.across >= len(axes):
                axis.set_xlabel(textwrap.fill(self.x_label, 100 // self.across))
        plots.legend(canvas, self.lines, self.lines, self.legend_title)

    def _draw(self, axis: Any, panel: Panel) -> None:
        for label, (x, y, low, high) in panel.lines.items():
            look = style.series(self.lines.index(label))
            axis.fill_between(x, low, high, color=look["color"], alpha=0.16, linewidth=0)
            if np.isfinite(y).sum() == 1:  # a band needs two points
                axis.vlines(x, low, high, color=look["color"])
            axis.plot(x, y, **look)
        for height in panel.references:
            axis.axhline(height, color=style.GREY, linewidth=0.6, linestyle=(0, (4, 3)), zorder=1)
        if self.log_x:
            axis.set_xscale("log")
            axis.minorticks_off()
        if ticks := self._spaced_ticks():
            axis.set_xticks(list(ticks), list(ticks.values()))
        axis.locator_params(axis="y", nbins=6)
        axis.grid(axis="y")

    def _spaced_ticks(self) -> dict[float, str]:
        """The levels themselves, less those whose labels would touch the one before."""
        places = np.log(list(self.ticks)) if self.log_x else np.array(list(self.ticks))
        letter = np.ptp(places) / min(55, 85 / self.across)
        kept, end = {}, -np.inf
        for place, (x, text) in zip(places, self.ticks.items(), strict=True):
            half = letter * (max(map(len, text.splitlines())) + 1) / 2
            if place - half >= end or not text[-1].isdigit():
                kept[x], end = text, place + half
        return kept


def line_plot(name: str, selection: Selection, options: PlotOptions) -> Figure:
    x, labels = options.x, selection.labels
    lines, panels = _places(selection, options)
    points = _points(selection)
    places = _x_places(selection, x)
    line_keys = _keys(selection, points, lines)
    line_labels = {key: _label(selection, lines, key, len(lines) > 1) for key in line_keys}
    panel_keys = _keys(selection, points, panels)
    drawn = []
    for key in panel_keys[:MAX_PANELS]:
        own = _at(points, panels, key)
        series = {
            label: rows.set_index(x).reindex(list(places))[["y", "low", "high"]].to_numpy(float).T
            for line, label in line_labels.items()
            if len(rows := _at(own, lines, line))
        }
        measures = list(own[MEASURE].unique())
        titled = [(d, level) for d, level in zip(panels, key, strict=True) if d != MEASURE]
        drawn.append(
            Panel(
                _label(selection, [d for d, _ in titled], tuple(v for _, v in titled), True),
                ", ".join(map(selection.measure, measures)),
                # Blocks are in units of their own, but a rate is a rate.
                (*measures, *(() if selection.is_rate(measures[0]) else own["block"].unique())),
                {label: np.vstack([list(places.values()), ys]) for label, ys in series.items()},
                options.reference or _references(selection, measures),
            )
        )
    across = points[panels[-1]].nunique() if len(panels) > 1 else 0
    if not 1 < across <= MAX_ACROSS:
        across = 2 if len(drawn) == 4 else 3 if len(drawn) <= 15 else MAX_ACROSS
    n_rows, across = plots.shape(len(drawn), across)
    plot = LinePlot(
        drawn,
        across,
        list(line_labels.values()),
        selection.heading(lines[0]) if len(lines) == 1 and lines[0] in labels.factors else "",
        labels.heading(x),
        {place: textwrap.fill(labels.level(x, level), 12) for level, place in places.items()},
        options.log_x,
    )
    size = (4.5, 3.2) if len(drawn) == 1 else (6.5, min(0.7 + (2.3 - 0.15 * across) * n_rows, 7.6))
    notes = _notes(selection, lines, line_labels)
    if len(panel_keys) > MAX_PANELS:
        notes.append(f"The first {MAX_PANELS} of {len(panel_keys)} panels; `levels` picks others.")
    return Figure(name, selection.caption([x, *lines, *panels]), plot, notes, size)


def _places(selection: Selection, options: PlotOptions) -> tuple[list[str], list[str]]:
    """What varies and has no place gets panels, but the first of them lines if nothing has."""
    lines, panels = map(selection.dimensions, (options.lines, options.panels))
    free = [
        dimension
        for dimension in ("model", MEASURE, *selection.levels.drop(columns="model"))
        if dimension not in (options.x, *lines, *panels, *selection.idle)
        and len(selection.order[dimension]) > 1
    ]
    if not lines and (usable := [dimension for dimension in free if dimension != MEASURE]):
        lines = usable[:1]
    return lines, [*(dimension for dimension in free if dimension not in lines), *panels]


def _points(selection: Selection) -> pd.DataFrame:
    """A row for each value, with its levels and its 95% Monte Carlo interval."""
    pieces = []
    for measure, entry in selection.entries.items():
        y = selection.tidy[measure].astype(float)
        error = selection.tidy.get(f"{measure}_mcse", 0 * y).fillna(0)
        is_rate = measure in _PROPORTIONS or selection.is_rate(measure)
        bounds = (0, 1) if is_rate else (0 if measure in _POSITIVE else -np.inf, np.inf)
        low, high = plots.interval(y.to_numpy(), error.to_numpy(), bounds) * entry.scale
        piece = selection.levels.assign(measure=measure, y=y * entry.scale, low=low, high=high)
        piece["block"] = selection.tidy.get("block", "")
        pieces.append(piece[y.notna() | (selection.tidy.get(f"{measure}_n", 0) > 0)])
    return pd.concat(pieces, ignore_index=True)


def _x_places(selection: Selection, x: str) -> dict[str, float]:
    """Level -> its place on the axis. Words stand at even distances."""
    conditions = selection.run.folder.conditions.values()
    values: dict[str, Any] = {as_text(c.get(x)): c.get(x) for c in conditions}
    levels = selection.order[x]
    if all(type(values[level]) in (int, float) for level in levels):
        return {level: values[level] for level in sorted(levels, key=values.__getitem__)}
    return {level: place for place, level in enumerate(levels)}


def _keys(selection: Selection, points: pd.DataFrame, names: list[str]) -> list[tuple[str, ...]]:
    """The combinations of levels that have something to draw, in order."""
    keys = set(points.loc[points["y"].notna(), names].itertuples(index=False, name=None)) or {()}
    orders = [selection.order[name] for name in names]
    return sorted(keys, key=lambda key: [o.index(k) for o, k in zip(orders, key, strict=True)])


def _at(points: pd.DataFrame, names: list[str], key: tuple[str, ...]) -> pd.DataFrame:
    return points[(points[names] == list(key)).all(axis=1)] if names else points


def _label(selection: Selection, names: list[str], key: tuple[str, ...], whole: bool) -> str:
    label = selection.labels.setting if whole else selection.labels.level
    texts = (
        selection.measure(level) if name == MEASURE else label(name, level)
        for name, level in zip(names, key, strict=True)
    )
    return ", ".join(filter(None, texts))


def _references(selection: Selection, measures: list[str]) -> list[float]:
    """What a measure should be, where that is one number."""
    options = selection.options
    alphas = options.alpha or [1 - options.level]
    heights = {"coverage": [options.level], "type_1_error": alphas} | {
        name: [0.0] for name in _SIGNED
    }
    if "rate" in selection.tidy and (selection.tidy["rate"] == "type_1_error").any():
        heights["rejection"] = alphas
    return [h * selection.entries[m].scale for m in measures for h in heights.get(m, ())]


def _notes(selection: Selection, lines: list[str], drawn: dict[tuple[str, ...], str]) -> list[str]:
    options, found, tidy = selection.options, selection.summaries, selection.tidy
    notes = [
        options.note,
        "Bands are 95% Monte Carlo intervals.",
        *table_notes.definitions(selection.entries, selection.labels, options.level),
        *selection.notes(),
        *table_notes.cautions(found, tidy, selection.entries, selection.labels),
    ]
    if lines and len(drawn) == 1:  # there is no legend
        notes.append(f"The line is {_label(selection, lines, next(iter(drawn)), True)}.")
    notes += table_notes.counts(found, tidy, ["condition", "model"], brief=False)
    cells = [(record, m) for record in tidy.to_dict("records") for m in selection.entries]
    if any(share_notes.is_withheld(*cell, found.min_share) for cell in cells):
        notes.append("A point that would rest on too few of the estimates is not drawn.")
    shares = [r[f"{m}_share"] for r, m in cells if share_notes.mark(r, m) and pd.notna(r[m])]
    if shares:
        notes.append(
            f"Some points rest on a part of the estimates, as little as {min(shares):.0%}."
        )
    return list(filter(None, notes))
