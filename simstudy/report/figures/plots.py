"""How each kind of figure is drawn. Nothing here imports matplotlib: it is handed the canvas."""

import math
import textwrap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.report.figures import style

_Z = 1.96  # Monte Carlo intervals are always at 95%


@dataclass(frozen=True)
class AcrossGrid:
    """One measure for every panel, model and condition."""

    label: str
    levels: Mapping[str, Sequence[str]]  # factor -> its level in each condition
    panels: Mapping[str, Mapping[str, tuple[np.ndarray, np.ndarray]]]  # model -> values, MCSEs
    models: Sequence[str]
    reference: float | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)  # that no interval may cross

    def interval(self, value: np.ndarray, mcse: np.ndarray) -> np.ndarray:
        return interval(value, mcse, self.bounds)


def interval(value: np.ndarray, mcse: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    return np.clip([value - _Z * mcse, value + _Z * mcse], *bounds)


def shape(n_panels: int, most_columns: int) -> tuple[int, int]:
    """Rows and columns that leave few places empty."""
    n_rows = math.ceil(n_panels / most_columns)
    return n_rows, math.ceil(n_panels / n_rows)


def new_panels(canvas: Any, titles: Sequence[str], most_columns: int, **sharing: Any) -> list[Any]:
    from matplotlib.ticker import MaxNLocator

    n_rows, n_columns = shape(len(titles), most_columns)
    panels = list(canvas.subplots(n_rows, n_columns, squeeze=False, **sharing).flat)
    for spare in panels[len(titles) :]:
        spare.remove()
    for panel, title in zip(panels, titles, strict=False):
        lines = [textwrap.fill(line, 90 // n_columns) for line in title.splitlines()]
        panel.set_title("\n".join(lines), y=1)  # a fixed place saves a costly search for one
        for axis in (panel.xaxis, panel.yaxis):
            axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        panel.ticklabel_format(useOffset=False)
    return panels[: len(titles)]


def legend(
    canvas: Any, series: Sequence[str], drawn: Collection[str], title: str = "", **changes: Any
) -> None:
    """Of those that are drawn. Each has the look of its place among all the `series`."""
    from matplotlib.lines import Line2D

    if len(series) > 1:
        names = [name for name in series if name in drawn]
        keys = [Line2D([], [], **style.series(series.index(name)) | changes) for name in names]
        legend_above(canvas, keys, names, title)


def legend_above(canvas: Any, keys: Sequence[Any], names: Sequence[str], title: str = "") -> None:
    """In as many columns as the figure's width allows."""
    room = int(15 * canvas.get_figwidth())
    across = max(1, min(len(names), room // (max(map(len, names), default=0) + 8)))
    place = "outside upper center"
    canvas.legend(keys, names, loc=place, ncols=across, title=title or None, handlelength=2.8)


def _drawn(panels: Mapping[str, Mapping[str, Sequence[Any]]]) -> set[str]:
    series = (each for panel in panels.values() for each in panel.items())
    return {model for model, values in series if np.isfinite(values[0]).any()}


def dots(canvas: Any, grid: AcrossGrid) -> None:
    """A row for each condition, with each model's value and its interval."""
    labels = [", ".join(levels) for levels in zip(*grid.levels.values(), strict=True)] or [""]
    panels = new_panels(canvas, list(grid.panels), 3, sharey=True)
    for panel, series in zip(panels, grid.panels.values(), strict=True):
        for model, (value, mcse) in series.items():
            index = grid.models.index(model)
            places = np.arange(len(labels)) + 0.8 * ((index + 0.5) / len(grid.models) - 0.5)
            look = style.series(index) | {"linestyle": "none"}
            panel.hlines(places, *grid.interval(value, mcse), color=look["color"])
            panel.plot(value, places, **look)
        for stripe in range(1, len(labels), 2):
            panel.axhspan(stripe - 0.5, stripe + 0.5, color="#F1F1F1", linewidth=0, zorder=0)
        if grid.reference is not None:
            panel.axvline(grid.reference, color=style.GREY, linewidth=0.6, zorder=1)
        panel.margins(x=0.08)
        panel.locator_params(axis="x", nbins=3 if len(panels) > 2 else 4)
        panel.tick_params(axis="y", length=0)
    panels[0].set_yticks(range(len(labels)), [textwrap.fill(label, 36) for label in labels])
    panels[0].set_ylim(len(labels) - 0.5, -0.5)
    canvas.supxlabel(grid.label, fontsize="medium")
    canvas.supylabel(", ".join(grid.levels), fontsize="medium")
    legend(canvas, grid.models, _drawn(grid.panels), linestyle="none")


def nested_loop(canvas: Any, grid: AcrossGrid) -> None:
    """Conditions side by side, above a staircase for each factor (Rücker and Schwarzer, 2014)."""
    heights = [1] * len(grid.panels) + [0.3 * len(grid.levels)]
    *panels, stairs = new_panels(canvas, [*grid.panels, ""], 1, sharex=True, height_ratios=heights)
    n_conditions = len(next(iter(grid.levels.values())))
    edges = np.arange(n_conditions + 1)
    for panel, series in zip(panels, grid.panels.values(), strict=True):
        for model, (value, mcse) in series.items():
            look = style.series(grid.models.index(model))
            low, high = np.repeat(grid.interval(value, mcse), 2, axis=1)
            steps = np.repeat(edges, 2)[1:-1]
            panel.fill_between(steps, low, high, color=look["color"], alpha=0.2, linewidth=0)
            panel.plot(steps, np.repeat(value, 2), **look | {"marker": "none"})
        if grid.reference is not None:
            panel.axhline(grid.reference, color=style.GREY, linewidth=0.6, zorder=1)
        panel.set_ylabel(grid.label)
        panel.grid(axis="y")
    for depth, (factor, levels) in enumerate(grid.levels.items()):
        ranks = {level: rank for rank, level in enumerate(dict.fromkeys(levels))}
        rise = 0.45 * np.array([ranks[level] for level in levels]) / max(len(ranks) - 1, 1)
        stairs.stairs(rise - depth, edges, baseline=None, color=style.GREY)
        name = textwrap.shorten(f"{factor}, from the bottom: {', '.join(ranks)}", 110)
        stairs.text(0, 0.52 - depth, name, fontsize="small", verticalalignment="bottom")
    stairs.set(xlim=(0, n_conditions), ylim=(0.9 - len(grid.levels), 1), xticks=[])
    stairs.set_axis_off()
    legend(canvas, grid.models, _drawn(grid.panels), marker="none")


def against_truth(
    canvas: Any,
    blocks: Mapping[str, Mapping[str, tuple[np.ndarray, np.ndarray, np.ndarray | None]]],
    models: Sequence[str],
) -> None:
    """For each block and model: truths, estimates, and their SDs unless they are single ones."""
    for panel, series in zip(new_panels(canvas, list(blocks), 3), blocks.values(), strict=True):
        truths = np.concatenate([truth for truth, _, _ in series.values()])
        lone = np.ptp(truths) < 1e-9
        for place, (model, (truth, estimate, sd)) in enumerate(series.items()):
            look = style.series(models.index(model)) | {"linestyle": "none"}
            if lone:  # each model gets a strip, across which its parameters are spread
                truth = place + 0.1 + 0.8 * (np.arange(len(truth)) + 0.5) / len(truth)
                look["markersize"] = 2 if len(truths) > 20 else 3.5
            if sd is None:
                panel.plot(truth, estimate, **look | {"markersize": 1.5}, alpha=0.4)
            else:
                panel.errorbar(truth, estimate, sd, **look, elinewidth=0.4, fillstyle="none")
        if lone:
            panel.axhline(truths[0], color=style.GREY, linewidth=0.6, zorder=1)
            panel.set_xticks([len(series) / 2], [f"{truths[0]:z.3g}".replace("-", "−")])
            panel.set_xlim(0, len(series))
        else:
            low, high = np.sort([*panel.get_xlim(), *panel.get_ylim()])[[0, -1]]
            panel.plot([low, high], [low, high], color=style.GREY, linewidth=0.6, zorder=1)
            panel.set(xlim=(low, high), ylim=(low, high))
    canvas.supxlabel("True value", fontsize="medium")
    canvas.supylabel("Estimate", fontsize="medium")
    legend(canvas, models, _drawn(blocks), linestyle="none", fillstyle="none")


def zip_plot(canvas: Any, cells: Mapping[str, tuple[np.ndarray, np.ndarray]], level: float) -> None:
    """For each panel's title: the errors, and the half-widths of their intervals."""
    from matplotlib.lines import Line2D

    looks = {"Covers the truth": "#9CCFEE", "Misses it": "#8A3400"}
    panels = new_panels(canvas, list(cells), 4, sharey=True)
    for panel, (error, reach) in zip(panels, cells.values(), strict=True):
        order = np.argsort(np.arctan2(np.abs(error), reach))
        error, reach = error[order], reach[order]
        centile = 100 * (np.arange(len(error)) + 0.5) / len(error)
        colours = np.where(np.abs(error) <= reach, *looks.values())
        thickness = float(np.clip(100 / len(error), 0.25, 1))
        panel.hlines(centile, error - reach, error + reach, colors=colours, linewidth=thickness)
        panel.axvline(0, color="black", linewidth=0.5)
        panel.axhline(100 * level, color="black", linewidth=0.5, linestyle="--")
        # A few endless intervals would squeeze all the others into a line.
        if limit := 1.25 * np.quantile(np.abs(error) + reach, 0.95):
            panel.set_xlim(-limit, limit)
    panels[0].set(ylim=(0, 101), yticks=[0, 50, round(100 * level, 6)])
    canvas.supxlabel("Interval, less the true value", fontsize="medium")
    canvas.supylabel("Centile of |error| / SE", fontsize="medium")
    keys = [Line2D([], [], color=colour, linewidth=3) for colour in looks.values()]
    legend_above(canvas, keys, list(looks))
