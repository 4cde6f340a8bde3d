"""The report of a sample-size search: the answer in words, its tables and its figure."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.planning.curves import Z
from simstudy.planning.findings import Ladder
from simstudy.planning.search import Finding
from simstudy.planning.targets import SizeTarget
from simstudy.report.document import Document, Figure, Number, Part, Section, Table
from simstudy.report.figures import style
from simstudy.report.figures.plots import shape
from simstudy.report.numbers import as_text

Found = Sequence[tuple[Ladder, Finding]]
_PANELS = 12  # of one figure


def bounds(target: SizeTarget, finding: Finding) -> tuple[int | None, int | None, int | None]:
    """The size and its interval in whole numbers; None where the search gives none."""
    if finding.crossing is None or finding.verdict not in ("found", "imprecise"):
        return None, None, None
    size, low, high = finding.crossing
    known = finding.verdict == "found" or target.min <= size <= target.max
    return (
        math.ceil(size) if known else None,
        math.floor(low) if 1 <= low < math.inf else None,
        math.ceil(high) if 0 < high < math.inf else None,
    )


def sizes(target: SizeTarget, found: Found) -> pd.DataFrame:
    rows = [
        (
            *bounds(target, finding),
            finding.verdict,
            sum(p.replications for p in finding.points.values()),
        )
        for _, finding in found
    ]
    table = pd.DataFrame(rows, columns=["size", "low", "high", "verdict", "replications"])
    table = table.astype(dict.fromkeys(["size", "low", "high"], "Int64"))
    return _after_factors([ladder for ladder, _ in found], table)


def points(target: SizeTarget, found: Found) -> pd.DataFrame:
    each = [(ladder, p) for ladder, finding in found for _, p in sorted(finding.points.items())]
    rows = [(p.size, p.replications, p.unusable, p.mean, p.mcse) for _, p in each]
    columns = ["size", "replications", "unusable", target.quantity, "mcse"]
    return _after_factors([ladder for ladder, _ in each], pd.DataFrame(rows, columns=columns))


def _after_factors(ladders: list[Ladder], table: pd.DataFrame) -> pd.DataFrame:
    factors = pd.DataFrame([ladder.levels for ladder in ladders])
    factors = factors.rename(columns=lambda name: f"grid.{name}" if name in table else name)
    return pd.concat([factors, table], axis=1)


def aim(target: SizeTarget) -> str:
    if target.effect:
        test = f"{target.effect} at alpha = {target.alpha:g}"
        return f"power {target.level:g} to detect {test}, with the model {target.model}"
    whose = "the whole profile" if target.of == "profile" else target.of
    return f"accuracy {target.level:g} in classifying {whose}, with the model {target.model}"


def answers(target: SizeTarget, found: Found) -> list[str]:
    return [
        (f"{_label(ladder)}: " if ladder.levels else "")
        + _answer(target, finding)
        + _caveat(target, finding)
        + "".join(f" Caution: {text}." for text in finding.cautions)
        for ladder, finding in found
    ]


def _label(ladder: Ladder) -> str:
    return ", ".join(f"{factor} = {as_text(level)}" for factor, level in ladder.levels.items())


def _answer(target: SizeTarget, finding: Finding) -> str:
    if finding.verdict == "impossible":
        return finding.reason
    if finding.verdict == "unfinished":
        return "the search is unfinished."
    if finding.verdict in ("above max", "below min"):
        above = finding.verdict == "above max"
        point = finding.points[target.max if above else target.min]
        seen = f"the {target.quantity} is {point.mean:.3f} over {point.counted:,} replications"
        place = f"{target.vary} = {point.size:,}, where {seen}"
        if not above:
            return f"reached already at {place}. Lower min to go on."
        cure = "Raise max to go on." if target.effect else "Raise max, or lengthen the test."
        return f"not reached by {place}. {cure}"
    size, low, high = bounds(target, finding)
    text = f"{target.vary} = {size:,}" if size else "no estimate"
    if low and high:
        text += f" (95% interval {low:,} to {high:,})"
    elif low or high:
        text += f" (95% interval from {low:,} up)" if low else f" (95% interval up to {high:,})"
    if finding.verdict == "found":
        return f"{text}."
    return (
        f"{text}. The {target.quantity} changes too slowly or unevenly there for {target.cap:,} "
        f"replications a size to place it within {target.tolerance:.0%}. "
        "Raise replications to go on."
    )


def _caveat(target: SizeTarget, finding: Finding) -> str:
    if finding.curve is None:
        return ""
    low, high = finding.curve.span
    near = [point for size, point in finding.points.items() if low <= size <= high]
    unusable, total = sum(p.unusable for p in near), sum(p.replications for p in near)
    fate = "count as detecting nothing" if target.effect else "are left out"
    return f" Near it, {unusable:,} of {total:,} fits were unusable and {fate}." if unusable else ""


def points_table(target: SizeTarget, found: Found) -> Table:
    data = points(target, found)
    quantity = target.quantity
    frame = pd.DataFrame(
        {
            "Replications": data["replications"],
            "Unusable": data["unusable"],
            quantity.capitalize(): list(map(Number, data[quantity], data["mcse"])),
        }
    )
    stub = data.iloc[:, :-4].map(as_text).rename(columns={"size": target.vary})
    frame.index = pd.MultiIndex.from_frame(stub)
    note = (
        "Monte Carlo standard errors are in parentheses. A fit is unusable if it failed, did not "
        "converge or gave no value."
    )
    title = f"{quantity.capitalize()} at the sizes that were simulated"
    return Table("points", title, frame, [note], error_name="MCSE", data=data)


def document(name: str, target: SizeTarget, found: Found) -> Document:
    parts: list[Part] = [f"The sample size for {aim(target)}.", *answers(target, found)]
    shown = [(ladder, finding) for ladder, finding in found if finding.points]
    note = (
        "Points are simulated, with 95% Monte Carlo intervals. The curve and its 95% band are "
        "fitted to the sizes near the target. The vertical line and strip are the answer and its "
        "95% interval."
    )
    for first in range(0, len(shown), _PANELS):
        some = shown[first : first + _PANELS]
        stem = "sample_size" + (f"_{first // _PANELS + 1}" if first else "")
        title = f"{target.quantity.capitalize()} by sample size"
        height = 3.6 if len(some) == 1 else min(2.4 * shape(len(some), 3)[0], 8)
        parts.append(Figure(stem, title, partial(_draw, target, some), [note], (6.5, height)))
    if shown:
        parts.append(points_table(target, found))
    return Document(f"Sample size: {name}", [Section("", parts)])


def _draw(target: SizeTarget, found: Found, canvas: Any) -> None:
    from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

    n_rows, n_columns = shape(len(found), 3)
    for place, (ladder, finding) in enumerate(found, 1):
        panel = canvas.add_subplot(n_rows, n_columns, place, xscale="log")
        size = _panel(panel, target, finding)
        low, high = panel.get_xlim()
        steps = (1, 1.5, 2, 3, 5, 7) if high / low < 12 / n_columns else (1, 2, 5)
        panel.xaxis.set_major_locator(
            LogLocator(subs=steps if high / low < 300 / n_columns**2 else (1,))
        )
        panel.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        panel.xaxis.set_minor_formatter(NullFormatter())
        panel.set_title("\n".join(filter(None, [_label(ladder), size])))
    canvas.supxlabel(f"{target.vary} (log scale)", fontsize="medium")
    canvas.supylabel(
        f"{target.quantity.capitalize()}: {target.effect or target.of}", fontsize="medium"
    )


def _panel(panel: Any, target: SizeTarget, finding: Finding) -> str:
    """Draws one search, and returns its answer in brief."""
    line, answer = style.COLOURS[0], style.COLOURS[4]
    x, y, error = np.array([(p.size, p.mean, p.mcse) for p in finding.points.values()]).T
    panel.vlines(x, *np.clip([y - Z * error, y + Z * error], 0, 1), color="black", linewidth=0.6)
    panel.plot(x, y, "o", color="black")
    panel.axhline(target.level, color=style.GREY, linestyle="--", linewidth=0.7)
    if finding.curve:
        grid = np.geomspace(*finding.curve.span, 50)
        middle, *band = finding.curve.at(grid)
        panel.fill_between(grid, *band, color=line, alpha=0.2, linewidth=0)
        panel.plot(grid, middle, color=line)
    panel.set_xlim(x.min() / 1.15, x.max() * 1.15)
    size, low, high = bounds(target, finding)
    if size is None:
        return finding.verdict
    panel.axvspan(low or target.min, high or target.max, color=answer, alpha=0.15, linewidth=0)
    panel.axvline(size, color=answer)
    return f"{size:,} ({low:,} to {high:,})" if low and high else f"{size:,} (imprecise)"
