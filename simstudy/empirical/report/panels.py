"""What the figures share: panels, their labels and the legend."""

from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len

from simstudy.empirical.cautions import MARK
from simstudy.report.figures import plots

MAX_COLUMNS = 4


def shortened(name: Any) -> str:
    text = str(name)
    return text if len(text) <= 28 else f"{text[:27]}…" + MARK * text.endswith(MARK)


def probability_panels(canvas: Any, titles: Sequence[Any]) -> list[Any]:
    panels = plots.new_panels(canvas, list(map(shortened, titles)), MAX_COLUMNS, sharey=True)
    panels[0].set(ylim=(0, 1.04), yticks=[0, 0.5, 1])
    return panels


def figure_size(n_panels: int) -> tuple[float, float]:
    n_rows, n_columns = plots.shape(n_panels, MAX_COLUMNS)
    return min(6.5, 1 + 2.2 * n_columns), min(7.6, 0.6 + 1.6 * n_rows)


def legend(canvas: Any, handles: Sequence[Any], names: Sequence[Any]) -> None:
    if len(names) > 1:
        plots.legend_above(canvas, handles, list(map(shortened, names)))


def label_x(panel: Any, places: Any, names: Sequence[Any], room: int) -> None:
    """`room` is the panel's width in characters."""
    labels = list(map(shortened, names))
    crowded = len(labels) * (1 + max(map(cell_len, labels))) > room
    panel.set_xticks(places, labels, rotation=90 * crowded)
