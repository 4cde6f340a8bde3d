"""Which factors matter: η² from an analysis of variance of the conditions' results."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from simstudy.report.document import Number, Table, Wording
from simstudy.report.tables.labels import in_a_sentence, in_words
from simstudy.report.tables.notes import cautions, definitions
from simstudy.report.tables.selection import Selection

Term = tuple[str, ...]
REST, NOISE = "Higher-order interactions", "Monte Carlo error (part of the above)"
LARGE = 0.14  # Cohen's (1988) large effect
_NOTE = (
    "Entries are η²: the share of the variance between the cells' results that a main effect or "
    f"interaction accounts for. Those of {LARGE} or more are bold. The last row is the share that "
    "Monte Carlo error alone is expected to make."
)


def eta_squared(levels: pd.DataFrame, values: np.ndarray) -> tuple[dict[Term, float], float]:
    """Of main effects and pairs, by Type II sums of squares; and the share that they leave."""
    factors = [str(name) for name in levels if levels[name].nunique() > 1]
    mains, pairs = list(combinations(factors, 1)), list(combinations(factors, 2))
    centred = values - values.mean()
    if len(levels) == levels.nunique().prod():  # terms are orthogonal, so means will do
        shares: dict[Term, float] = {}
        for term in (*mains, *pairs):
            means = pd.Series(centred, levels.index).groupby([levels[name] for name in term])
            between = (means.transform("mean") ** 2).sum() / (centred @ centred)
            shares[term] = max(between - sum(shares.get((name,), 0) for name in term), 0)
        return shares, max(1 - sum(shares.values()), 0)
    dummies = {
        term: pd.get_dummies(levels.groupby(list(term)).ngroup()).to_numpy(float)
        for term in (*mains, *pairs)
    }

    def unexplained(terms: Sequence[Term]) -> float:
        design = np.column_stack([np.ones(len(values)), *(dummies[term] for term in terms)])
        residuals = centred - design @ np.linalg.lstsq(design, centred, rcond=None)[0]
        return float(residuals @ residuals / (centred @ centred))

    shares = {}
    for term in dummies:
        others = [other for other in dummies if not set(term) <= set(other)]
        shares[term] = max(unexplained(others) - unexplained([*others, term]), 0)
    return shares, unexplained(list(dummies))


def anova_table(name: str, selection: Selection) -> Table | None:
    """A column for each measure and subject that varies. The models count as a factor."""
    options, labels, inner = selection.options, selection.labels, selection.inner
    design = selection.levels.drop(columns=inner)
    digits = options.decimals if isinstance(options.decimals, int) else 3
    columns: dict[tuple[str, str], dict[Term, Number]] = {}
    words: dict[str, str] = {}
    complete = True
    for measure in selection.entries:
        finite = selection.tidy[np.isfinite(selection.tidy[measure])]
        for subject, rows in finite.groupby(inner, sort=False):
            values, levels = rows[measure].to_numpy(float), design.loc[rows.index]
            if np.ptp(values) <= 1e-12 * np.abs(values).max():
                continue
            shares, rest = eta_squared(levels, values)
            complete &= len(rows) == levels.nunique().prod()
            column = {t: Number(s, digits=digits, bold=s >= LARGE) for t, s in shares.items()}
            if (levels.nunique() > 1).sum() > 2:
                column[REST,] = Number(rest, digits=digits)
            errors = rows.get(f"{measure}_mcse", pd.Series(0.0))
            column[NOISE,] = Number(min(np.mean(errors**2) / values.var(ddof=1), 1), digits=digits)
            named = [(d, str(level)) for d, level in zip(inner, subject, strict=True) if level]
            raw = ", ".join(level for _, level in named)
            words[raw] = ", ".join(labels.setting(*each) for each in named)
            columns[measure, raw] = column
    if not columns:
        return None
    terms = sorted(
        dict.fromkeys(term for column in columns.values() for term in column),
        key=lambda term: (term == (NOISE,), term == (REST,), len(term)),
    )
    frame = pd.DataFrame(
        [[column.get(term) for column in columns.values()] for term in terms],
        pd.Index([" × ".join(term) for term in terms], name="Source"),
        pd.MultiIndex.from_tuples(list(columns), names=["Measure", "Subject"]),
        object,
    )
    measures = {measure: selection.measure(measure).removesuffix(" (%)") for measure, _ in columns}
    sources = {" × ".join(term): " × ".join(map(labels.heading, term)) for term in terms}
    wording = Wording({"Source": sources, "Measure": measures, "Subject": words})
    notes = [options.note, _NOTE]
    if not complete:
        notes.append("Some cells are empty, so the shares (Type II) need not add up to 1.")
    notes += [*definitions(selection.entries, labels, options.level), *selection.notes()]
    notes += cautions(selection.summaries, selection.tidy, selection.entries, labels)
    what = in_words([in_a_sentence(label) for label in measures.values()])
    caption = options.caption or f"Effect sizes (η²) of the design's factors on {what}"
    return Table(name, caption, frame, list(filter(None, notes)), wording=wording)
