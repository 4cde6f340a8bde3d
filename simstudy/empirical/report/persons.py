"""The section on persons: a few examples."""

from typing import Any

import numpy as np
import pandas as pd

from simstudy.empirical.comparison import Comparison
from simstudy.empirical.report import panels
from simstudy.empirical.report.cells import (
    attribute_labels,
)
from simstudy.empirical.results import FitResults
from simstudy.report.document import Figure, Part, Table
from simstudy.report.figures import style

EXAMPLES = ("A", "B", "C", "D")  # a report is for sharing, so it gives nobody's ID or row


def parts(comparison: Comparison) -> list[Part]:
    examples = _examples(comparison.fit)
    return [
        "Everyone's mastery probabilities are in mastery.csv, and their EAP, MAP and MLE "
        "profiles in profiles.csv.",
        _examples_table(comparison.fit, examples),
        _examples_figure(comparison.fit, examples),
    ]


def _examples(fit: FitResults) -> pd.DataFrame:
    """The rows of `mastery` for a few persons who answered most items, with letters for IDs."""
    mastery = fit.fitted.classification.mastery
    answered = fit.fitted.answered.sum(axis=(1, 2))
    persons = np.flatnonzero(answered >= np.median(answered[answered > 0]))
    totals = mastery[persons].sum(axis=(1, 2))
    targets = np.linspace(totals.max(), totals.min(), len(EXAMPLES))
    chosen = pd.unique(persons[np.abs(totals - targets[:, None]).argmin(axis=1)])
    index = pd.Index(EXAMPLES[: len(chosen)], name="person")
    if occasions := fit.data.occasions:
        index = pd.MultiIndex.from_product([index, occasions], names=["person", "occasion"])
    return pd.DataFrame(mastery[chosen].reshape(len(index), -1), index, fit.mastery.columns)


def _examples_table(fit: FitResults, chosen: pd.DataFrame) -> Table:
    names, cautioned = attribute_labels(fit)
    notes = ["Persons spread evenly from the highest total mastery to the lowest.", *cautioned]
    frame = chosen.rename_axis(["Person", "Occasion"][: chosen.index.nlevels])
    frame = frame.set_axis(names, axis=1)
    data = chosen.reset_index(allow_duplicates=True)
    return Table("examples", "Mastery probabilities of some persons", frame, notes, data=data)


def _examples_figure(fit: FitResults, chosen: pd.DataFrame) -> Figure:
    times, (names, cautioned) = fit.fitted.model.setting.times, attribute_labels(fit)
    persons = chosen.index.get_level_values(0)[:: len(times)]
    mastery = chosen.to_numpy().reshape(len(persons), len(times), -1)

    def draw(canvas: Any) -> None:
        for panel, own in zip(
            panels.probability_panels(canvas, [f"Person {name}" for name in persons]),
            mastery,
            strict=True,
        ):
            panel.axhline(0.5, color=style.GREY, linewidth=0.6, linestyle="--")
            if len(times) == 1:
                panel.bar(range(len(names)), own[0], color=style.COLOURS[0])
                panels.label_x(panel, range(len(names)), names, 22)
                continue
            lines = [
                panel.plot(times, p, **style.series(k), clip_on=False)[0]
                for k, p in enumerate(own.T)
            ]
            panels.label_x(panel, times, chosen.index.get_level_values(-1)[: len(times)], 22)
        canvas.supylabel("Mastery probability", fontsize="medium")
        if len(times) > 1:
            canvas.supxlabel("Occasion", fontsize="medium")
            panels.legend(canvas, lines, names)

    title = "Individual trajectories" if len(times) > 1 else "Individual skill profiles"
    notes = ["Above the dashed line is mastery.", *cautioned]
    return Figure("examples", title, draw, notes, panels.figure_size(len(persons)))
