"""The notes under a study's table: definitions, Monte Carlo errors, counts of fits and marks."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd

from simstudy.report.document import Number
from simstudy.report.numbers import as_numbers
from simstudy.report.summaries.fit_summaries import CELL
from simstudy.report.summaries.result_summaries import PAIR, PROFILE
from simstudy.report.summaries.run_summaries import Summaries
from simstudy.report.tables import share_notes
from simstudy.report.tables.glossary import Entry
from simstudy.report.tables.labels import Labels, in_a_sentence, in_words
from simstudy.study.progress import counted

Cells = Mapping[str, Sequence[Any]]  # measure -> those that are filled
MAX_NAMED = 3  # conditions in a caution
_MARKS = {
    "†": "A few divergent or infinite estimates dominate; see the medians and the trimmed MSE.",
    "‡": "Some estimates lie on a boundary.",
    "°": "Without the parameters whose truth is 0.",
    "*": "From fewer replications than were used, as few as {fewest}.",
}


def percent(share: float) -> str:
    return f"{100 * share:.6g}%"


def measure_label(name: str, entry: Entry, labels: Labels) -> str:
    """Without the per cent sign."""
    return labels.own.get(name, entry.heading).removesuffix("(%)").removesuffix(" %").strip()


def with_unit(name: str, entry: Entry, labels: Labels) -> str:
    return measure_label(name, entry, labels) + " (%)" * entry.heading.endswith(" %")


def definitions(measures: Mapping[str, Entry], labels: Labels, level: float) -> list[str]:
    """Each under the name that the table gives its measure."""
    texts = []
    for name, entry in measures.items():
        text = entry.definition.format(level=percent(level), alpha=percent(1 - level))
        if name in labels.own and ": " in text:
            text = f"{measure_label(name, entry, labels)}: {text.partition(': ')[2]}"
        texts.append(text)
    return list(filter(None, dict.fromkeys(texts)))


def errors(
    cells: Cells, measures: Mapping[str, Entry], labels: Labels, place: str, brief: bool
) -> list[str]:
    numbers = {
        name: [n for n in as_numbers(own, 3) if n and n.error] for name, own in cells.items()
    }
    largest = {name: max(own, key=lambda n: n.error or 0) for name, own in numbers.items() if own}
    if not largest or (brief and place != "note"):
        return []
    if place == "inline":
        return ["Monte Carlo standard errors are in parentheses."]
    if place == "columns":
        return ["MCSE: Monte Carlo standard error."]
    bounds: dict[str, list[str]] = {}
    for name, number in largest.items():
        label = in_a_sentence(measure_label(name, measures[name], labels))
        bounds.setdefault(_rounded_up(number), []).append(label)
    texts = [f"{bound} ({', '.join(names)})" for bound, names in bounds.items()]
    return [
        f"Monte Carlo standard errors are at most {in_words(texts if texts[1:] else [*bounds])}."
    ]


def _rounded_up(number: Number) -> str:
    digits = number.digits or 0
    return f"{-(-(number.error or 0) * 10**digits // 1) / 10**digits:.{digits}f}"


def counts(summaries: Summaries, tidy: pd.DataFrame, cell: list[str], brief: bool) -> list[str]:
    """`cell` are the columns that tell one set of fits from another."""
    names = ["n_used", "n_left_out", "n_failed", "n_not_converged", "n_on_boundary"]
    totals = tidy.groupby(cell)[[name for name in names if name in tidy]].max().sum()
    least, most = int(tidy["n_used"].min()), int(tidy["n_used"].max())
    span = f"{least:,} to " * (least < most) + counted(most, "replication")
    notes = [] if brief and not totals.get("n_left_out") else [f"Based on {span} per condition."]
    if summaries.include_unconverged:
        notes.append("Fits that did not converge are included.")
    if left_out := int(totals.get("n_left_out", 0)):
        reasons = {"n_failed": "failed"}
        reasons |= {} if summaries.include_unconverged else {"n_not_converged": "did not converge"}
        known = {text: int(totals.get(name, 0)) for name, text in reasons.items()}
        why = in_words([f"{count:,} that {text}" for text, count in known.items() if count])
        if sum(known.values()) != left_out:
            why = f"{left_out:,} in which a fit {' or '.join(known)}"
        notes.append(f"Left out in all: {why}.")
    if not brief and (on_boundary := int(totals.get("n_on_boundary", 0))):
        used = counted(int(totals["n_used"]), "fit")
        notes.append(f"Of the {used} used, {on_boundary:,} had an estimate on a boundary.")
    return notes


def cautions(
    summaries: Summaries, tidy: pd.DataFrame, measures: Collection[str], labels: Labels
) -> list[str]:
    """What the fits behind these rows warn of. P_c and λ then come with the true accuracy."""
    if summaries.cautions.empty or not {*CELL} <= {*tidy}:
        return []
    # A paired difference and a likelihood-ratio test rest on two models.
    cells = tidy.filter(PAIR).drop_duplicates().melt("condition", value_name="models")
    cells = cells.assign(model=cells["models"].str.split(" vs ")).explode("model")[CELL]
    notes = []
    for text, own in summaries.cautions.merge(cells.drop_duplicates()).groupby("caution"):
        models = in_words([labels.level("model", model) for model in own["model"].unique()])
        where = "; ".join(names := own["condition"].unique()[: MAX_NAMED + 1])
        if len(names) > MAX_NAMED:
            where = f"{own['condition'].nunique()} of the conditions"
        notes.append(f"Caution on {models}{f' in {where}' * bool(labels.factors)}: {text}.")
        if {"pc", "lambda"} & {*measures} and "accuracy" not in measures:
            found = summaries.classification.merge(own[CELL])
            pc, accuracy = found.loc[found["target"] == PROFILE, ["pc", "accuracy"]].mean()
            if pd.notna(pc + accuracy):
                notes.append(
                    f"There the profile's P_c averages {pc:.2f}, and its true accuracy "
                    f"{accuracy:.2f}."
                )
    return notes


def empty_cells(outcomes: pd.DataFrame, labels: Labels) -> list[str]:
    unusable = outcomes.loc[outcomes["n_used"] == 0, "model"].value_counts(sort=False)
    return [
        f"No fit of {labels.level('model', str(model))} could be used in {count} of the conditions."
        for model, count in unusable.items()
    ]


def marks(records: Sequence[Mapping[Any, Any]], cells: Cells) -> list[str]:
    marked = {
        name: "".join(cell.mark for cell in own if isinstance(cell, Number))
        for name, own in cells.items()
    }
    ns = [
        record.get(f"{name}_n", 0)
        for name, signs in marked.items()
        if "*" in signs
        for record in records
        if not share_notes.mark(record, name)
    ]
    fewest, used = int(min(filter(None, ns), default=0)), "".join(marked.values())
    return [f"{sign} {text.format(fewest=fewest)}" for sign, text in _MARKS.items() if sign in used]
