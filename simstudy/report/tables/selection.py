"""The results that a named table or plot shows, gathered from whichever summaries hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from simstudy.report.numbers import as_text
from simstudy.report.options import SUBJECTS, Exhibit
from simstudy.report.summaries.fit_summaries import CELL, COUNTS
from simstudy.report.summaries.result_summaries import PROFILE
from simstudy.report.summaries.run_summaries import ATTRIBUTE_MEAN, Summaries
from simstudy.report.tables import glossary, hypothesis_tests
from simstudy.report.tables.glossary import Entry
from simstudy.report.tables.labels import Labels, in_a_sentence, in_words
from simstudy.report.tables.layout import MEASURE, at_levels, factor_levels, in_order
from simstudy.report.tables.notes import empty_cells, measure_label, percent, with_unit
from simstudy.report.tables.share_notes import NEED_NO_TRUTH
from simstudy.report.tables.study_tables import pairings
from simstudy.study.rejections import ALPHAS

SUBJECT = "subject"  # the column of the block, parameter, attribute, test or target
STATISTICS = ("mean", "sd", "median")  # of a stored measure, as in `m2.sd`
RATES = {
    "type_1_error": Entry("Type I error %", "", 100),
    "power": Entry("Power %", "", 100),
    "rejection": Entry("Rejection rate %", "", 100),
}
_ENDS = ("", "_mcse", "_n", "_share")
_FLAGS = ["swamped", "n_zero_truth", "n_no_truth", "n_no_se", "n_no_se_boundary", "n_infinite"]


def stored_name(measure: str) -> tuple[str, str]:
    """The stored measure and its statistic."""
    name, _, statistic = measure.rpartition(".")
    return (name, statistic) if name and statistic in STATISTICS else (measure, "mean")


def is_test(name: str, stored: str) -> bool:
    """`dif` also stands for `dif.p`, and `item_models` for the test of each reduced model."""
    return name == stored or stored.partition(" ")[0] in (name, f"{name}.p")


@dataclass(frozen=True)
class Selection:
    """`tidy` has a row for each condition, model and subject of each summary that is drawn on."""

    run: Summaries
    options: Exhibit

    @cached_property
    def summaries(self) -> Summaries:
        return self.run.under(self.options)

    @cached_property
    def labels(self) -> Labels:
        return Labels.of(self.run.folder, self.options)

    @cached_property
    def tidy(self) -> pd.DataFrame:
        pieces = [at_levels(self.run, piece, self.options.levels) for piece in self._pieces()]
        pieces = [piece for piece in pieces if len(piece)]
        if not pieces:
            return pd.DataFrame()
        tidy = pd.concat(pieces, ignore_index=True)
        numbers = [c for c in tidy if c in (*_FLAGS, *COUNTS) or c.endswith(("_n", "_share"))]
        texts = [c for c in ("alpha", *SUBJECTS) if c in tidy]
        return tidy.fillna(dict.fromkeys(numbers, 0) | dict.fromkeys(texts, ""))

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """The measures that have a value, or would have but for resting on too little."""
        names = list(self.options.shown)
        if RATES.keys() & names:  # a rate goes by the name that the truth allows
            names += RATES
        entries = {
            name: self._entry(name)
            for name in names
            if name in self.tidy
            and (self.tidy[name].notna().any() or np.any(self.tidy.get(f"{name}_n", 0)))
        }
        if self.options.percent:
            return entries
        return {name: glossary.as_proportion(entry) for name, entry in entries.items()}

    @cached_property
    def kinds(self) -> list[str]:
        """What the subjects are: blocks, tests and so on."""
        return [kind for kind in self.tidy["kind"].unique() if kind]

    @property
    def inner(self) -> list[str]:
        """The dimensions besides the factors, the model and the measure."""
        more = ["parameter"] * self._splits_parameters + ["alpha"] * bool(self.options.alpha)
        return [SUBJECT, *(name for name in more if name in self.tidy)]

    def dimensions(self, names: Sequence[str]) -> list[str]:
        """As the user names them → as `levels` does."""
        own = [*self.run.folder.factors, "model", MEASURE, *self.inner]
        found = (name if name in own else SUBJECT if name in SUBJECTS else "" for name in names)
        return list(filter(None, dict.fromkeys(found)))

    @cached_property
    def levels(self) -> pd.DataFrame:
        """Each row's level of each dimension but the measure, as text."""
        factors = {f: factor_levels(self.run, self.tidy, f) for f in self.run.folder.factors}
        return pd.DataFrame(factors | {name: self.tidy[name] for name in ("model", *self.inner)})

    @cached_property
    def order(self) -> dict[str, list[str]]:
        conditions = self.run.folder.conditions.values()
        usual = {f: [as_text(c.get(f)) for c in conditions] for f in self.run.folder.factors}
        usual["model"] = list(self.run.folder.models)
        order = {}
        for dimension, own in self.levels.items():
            names = dict.fromkeys(own)
            present = [name for name in usual.get(str(dimension), names) if name in names]
            order[dimension] = in_order(self.options, str(dimension), [*present, *names])
        order[SUBJECT] = [
            name
            for kind, own in self.tidy.groupby("kind", sort=False)[SUBJECT]
            for name in in_order(self.options, str(kind), list(own.unique()))
        ]
        return {str(name): levels for name, levels in order.items()} | {MEASURE: list(self.entries)}

    @cached_property
    def idle(self) -> list[str]:
        """The dimensions that have no place and need none, as they tell no two values apart."""
        levels, placed = self.levels, self.dimensions(self.options.placed)
        idle = [d for d in levels if levels[d][levels[d] != ""].nunique() <= 1]
        if self.kinds == ["test"] and (levels.groupby(SUBJECT)["model"].nunique() == 1).all():
            idle.append("model")
        elif self.kinds == ["block"] and (levels.groupby("model")[SUBJECT].nunique() == 1).all():
            idle += [SUBJECT] * bool(self.tidy["kind"].all())  # each model has its own effect
        return [str(name) for name in dict.fromkeys(idle) if name not in placed]

    def heading(self, dimension: str) -> str:
        if dimension == "parameter" and dimension not in self.labels.own:
            return "Item" if self.tidy["parameter"].str.startswith("item").all() else "Target"
        if dimension != SUBJECT:
            return self.labels.heading(dimension)
        kind = self.kinds[0] if len(self.kinds) == 1 else "target"
        return self.labels.own.get(kind, "Parameter" if kind == "block" else kind.capitalize())

    def measure(self, name: str) -> str:
        """Its label, with the unit."""
        return with_unit(name, self.entries[name], self.labels)

    def is_rate(self, name: str) -> bool:
        return self._entry(name).scale == 100

    def caption(self, dimensions: Sequence[str]) -> str:
        first, *others = map(self.measure, self.entries)
        what = in_words([first, *map(in_a_sentence, others)])
        if all(name.endswith("_picked") for name in self.entries):
            criteria = in_words([name.removesuffix("_picked").upper() for name in self.entries])
            what = f"Selection rates of {criteria}" + " (%)" * self.options.percent
        varying = [d for d in dimensions if d != MEASURE and self.levels[d].nunique() > 1]
        by = in_words([in_a_sentence(self.heading(d)) for d in varying])
        return self.options.caption or (f"{what} by {by}" if by else what)

    def notes(self) -> list[str]:
        """What is held constant, what was tested, and what was asked for and is not there."""
        headings = {"model": self.labels.own.get("model", "Fitted model")}
        held = [
            self.labels.setting(d, level)
            if d in (*self.labels.factors, "alpha")
            else f"{headings.get(d) or self.heading(d)}: {self.labels.level(d, level)}"
            for d in self.idle
            if len(own := set(self.levels[d]) - {""}) == 1
            for level in own
            if not (d == SUBJECT and level in set(self.summaries.tests["test"]))
        ]
        notes = [f"{'; '.join(held)}."] if held else []
        if (
            SUBJECT in self.idle
            and self.levels[SUBJECT][self.tidy["kind"] == "block"].nunique() > 1
        ):
            own = self.levels[["model", SUBJECT]].drop_duplicates().itertuples(index=False)
            label = self.labels.level
            each = [f"{in_a_sentence(label(SUBJECT, s))} ({label('model', m)})" for m, s in own]
            notes.append(f"Results are for the {in_words(each)}.")
        if "block" in self.kinds and self.tidy["n_in_block"].max() > 1:
            notes.append("Results are averaged over the parameters of each kind.")
        if "block" in self.tidy:
            notes += [*pairings(self.run.folder, self.tidy, self.labels), *self._without_truth()]
        if RATES.keys() & self.entries:
            notes += self._test_notes()
        outcomes = at_levels(self.run, self.summaries.outcomes, self.options.levels)
        notes += empty_cells(outcomes, self.labels)
        absent = [name for name in self.options.shown if name not in (*self.entries, *RATES)]
        return notes + [f"No results for {in_words(absent)}."] * bool(absent)

    def _without_truth(self) -> list[str]:
        """Accounts for estimates that a model has, and the table lacks."""
        if self.entries.keys().isdisjoint(glossary.RECOVERY.keys() - {*RATES, *NEED_NO_TRUTH}):
            return []
        blocks = at_levels(self.run, self.summaries.blocks, self.options.levels)
        blocks = blocks[blocks["block"].isin(self.options.blocks or self.tidy["block"])]
        label = self.labels.level
        names = dict.fromkeys(
            f"{in_a_sentence(label('block', block))} ({label('model', model)})"
            for model, block in blocks.loc[blocks["bias_n"] == 0, ["model", "block"]].to_numpy()
        )
        return [f"Left blank where there is no true value: {in_words([*names])}."] * bool(names)

    def _test_notes(self) -> Iterator[str]:
        rates = self.tidy[self.tidy["rate"].notna()]
        at = "" if self.options.alpha else f" at the {percent(1 - self.options.level)} level"
        if (rates["kind"] != "test").any():
            yield f"Rates are of two-sided Wald tests of 0{at}."
        elif at:
            yield f"Tests are{at}."
        tests = self.summaries.tests
        tests = tests[
            tests["test"].isin(rates[SUBJECT]) & tests["condition"].isin(rates["condition"])
        ]
        yield from hypothesis_tests.notes(tests, self.labels)
        if len(itemwise := rates[rates["rate"] == "itemwise"]):
            yield (
                "A rate is the mean share rejected: among true null hypotheses for the type I "
                "error, and among false ones for power."
            )
            if unstored := [as_text(a) for a in self.options.alpha if a not in ALPHAS]:
                yield (
                    f"Such rates are stored only at α = {in_words([*map(as_text, ALPHAS)])}, so "
                    f"there are none at {in_words(unstored)}."
                )
            if itemwise[SUBJECT].str.contains("_adjusted").any():
                yield "With Holm's adjustment, the type I error is that of any false rejection."
        if "rejection" not in self.options.shown:
            if "rejection" in self.entries:
                yield "A rejection rate is given where the effect has no true counterpart."
        elif (null := rates["rate"] == "type_1_error").any():
            yield self._where_null(rates, null)

    def _where_null(self, rates: pd.DataFrame, null: pd.Series) -> str:
        if null.all():
            return "The null hypothesis is true, so the rates are type I errors."
        levels = self.levels.loc[rates.index]
        rest = ", and power elsewhere" if (null | (rates["rate"] == "power")).all() else ""
        for dimension, own in levels.items():
            if set(own[null]).isdisjoint(own[~null]):
                where = [
                    in_a_sentence(self.labels.setting(str(dimension), n))
                    for n in own[null].unique()
                ]
                return f"Rates are type I errors at {in_words(where)}{rest}."
        return f"Rates are type I errors where the null hypothesis is true{rest}."

    def _entry(self, name: str) -> Entry:
        if known := (glossary.EXHIBITED | RATES).get(name):
            return known
        stored, statistic = stored_name(name)
        entry = glossary.STORED.get(stored, Entry(self.labels.heading(stored)))
        if name == stored:
            return (
                Entry(f"{self.labels.level('test', name)} rejection rate %", "", 100)
                if self._is_p(name)
                else entry
            )
        label = measure_label(stored, entry, self.labels)
        return replace(entry, heading=f"{glossary.MEASURES[statistic].heading} of {label}")

    def _is_p(self, name: str) -> bool:
        stored = self.summaries.measures
        return bool(stored.loc[stored["measure"] == name, "rejection_n"].any())

    @property
    def _splits_parameters(self) -> bool:
        return {"block", "parameter"} <= set(self.options.placed)

    def _pieces(self) -> Iterator[pd.DataFrame]:
        found, shown = self.summaries, self.options.shown
        for name in shown:
            if name in RATES:
                if name == next(filter(RATES.__contains__, shown)):
                    for alpha, own in self._at_each_alpha():
                        yield from (self._asked_rates(p).assign(**alpha) for p in self._rates(own))
            elif name in glossary.RECOVERY:
                yield self._estimates(found, [name])
            elif name in glossary.CLASSIFICATION:
                yield _piece(found.classification, [name], "attribute", "target")
            elif name in glossary.ACCURACIES:
                yield _accuracy(found.classification, name)
            elif name in glossary.CROSSFIT:
                yield _piece(found.crossfit, [name])
            elif name in found.outcomes:
                if name not in COUNTS or set(shown) <= set(COUNTS):  # any other piece has these
                    yield _piece(found.outcomes, [name])
            elif self._is_p(name):
                for alpha, own in self._at_each_alpha():
                    yield _stored(own, name, name, "rejection").assign(**alpha)
            else:
                yield _stored(found, name, *stored_name(name))

    def _at_each_alpha(self) -> Iterator[tuple[dict[str, str], Summaries]]:
        for alpha in self.options.alpha:
            options = self.options.model_copy(update={"level": round(1 - alpha, 12)})
            yield {"alpha": as_text(alpha)}, self.run.under(options)
        if not self.options.alpha:
            yield {}, self.summaries

    def _estimates(self, found: Summaries, measures: Sequence[str]) -> pd.DataFrame:
        options = self.options
        each = options.by == "parameter" or "parameter" in (*options.placed, *options.levels)
        tidy = found.parameters if each else found.blocks
        if options.blocks:
            tidy = tidy[tidy["block"].isin(options.blocks)]
            tidy = tidy.iloc[np.argsort(tidy["block"].map(options.blocks.index), kind="stable")]
        tidy = tidy.assign(n_in_block=1 if each else tidy["n_parameters"])
        if self._splits_parameters:
            tidy = tidy.assign(parameter=tidy["parameter"].str.extract(r"\[(.*)\]")[0].fillna(""))
        kind = "parameter" if each and not self._splits_parameters else "block"
        return _piece(tidy, measures, kind, kind, ["block", "parameter", "n_in_block", *_FLAGS])

    def _rates(self, found: Summaries) -> Iterator[pd.DataFrame]:
        """Of the tests and blocks that are named; or else of the study's tests, or any blocks."""
        options = self.options
        by_block = "blocks" in options.model_fields_set or {"block", "parameter"} & {
            *options.placed
        }
        tests = _tests(found) if options.tests or not by_block else pd.DataFrame()
        if options.tests:
            yield from (
                tests[[is_test(n, t) for t in tests["test"]]] for n in options.tests if len(tests)
            )
        elif len(tests):
            usual = tests[tests["rate"] != "stored"]
            yield usual if len(usual) else tests
        if by_block or not (options.tests or len(tests)):
            tidy = self._estimates(found, list(RATES))
            null, false = (tidy[f"{rate}_n"] > 0 for rate in ("type_1_error", "power"))
            rate = np.select(
                [null & false, null, false], ["both", "type_1_error", "power"], "rejection"
            )
            yield tidy.assign(rate=rate)

    def _asked_rates(self, tidy: pd.DataFrame) -> pd.DataFrame:
        """Blanks the rates that were not asked for, unless they are all that a row has."""
        shown = self.options.shown
        blanks: dict[str, pd.Series] = {}
        unknown = (tidy["power_n"].fillna(0) == 0) & (tidy["type_1_error_n"].fillna(0) == 0)
        for rate in RATES.keys() - shown:
            kept = (
                unknown
                if rate == "rejection"
                else (tidy["rate"] == "itemwise") & ("rejection" in shown)
            )
            blanks |= {c: tidy[c].where(kept) for end in _ENDS if (c := rate + end) in tidy}
        tidy = tidy.assign(**blanks)
        return tidy[(tidy[[f"{rate}_n" for rate in RATES]] > 0).any(axis=1)]


def _piece(
    tidy: pd.DataFrame,
    measures: Sequence[str],
    kind: str = "",
    subject: str = "",
    more: Sequence[str] = (),
) -> pd.DataFrame:
    """The rows that have one of the measures, with the columns that tables need of them."""
    own = [name + end for name in measures for end in _ENDS]
    filled = tidy[list(measures)].notna().any(axis=1)
    filled |= (tidy.filter([f"{name}_n" for name in measures]) > 0).any(axis=1)
    if "percent_bias" in measures:
        filled |= tidy["n_zero_truth"] > 0
    piece = tidy.filter(list(dict.fromkeys([*CELL, *own, *COUNTS, *more])))
    named = {kind: tidy[subject], SUBJECT: tidy[subject]} if kind else {SUBJECT: ""}
    return piece.assign(**named, kind=kind)[filled]


def _renamed(tidy: pd.DataFrame, old: str, new: str) -> pd.DataFrame:
    return tidy.assign(**{new + end: tidy[old + end] for end in _ENDS})


def _accuracy(tidy: pd.DataFrame, name: str) -> pd.DataFrame:
    if name == "profile_accuracy":
        tidy = tidy[tidy["target"] == PROFILE]
    else:  # the mean comes after the attributes, and a lone attribute has none
        tidy = tidy[tidy["target"] != PROFILE]
        last = np.argsort(tidy["target"] == ATTRIBUTE_MEAN, kind="stable")
        tidy = tidy.iloc[last].drop_duplicates(CELL, keep="last").sort_index()
    return _piece(_renamed(tidy, "accuracy", name), [name])


def _stored(found: Summaries, name: str, stored: str, statistic: str) -> pd.DataFrame:
    tidy = _renamed(found.measures[found.measures["measure"] == stored], statistic, name)
    return _piece(tidy, [name], "target" if tidy["target"].any() else "", "target")


def _tests(found: Summaries) -> pd.DataFrame:
    """The study's `tests`, those of each item, pair or person, and other stored p-values."""
    tests = found.tests
    named = hypothesis_tests.by_rate(tests).assign(
        **{f"rejection{e}": tests[f"rejection{e}"] for e in _ENDS}
    )
    itemwise = found.item_tests[np.isclose(found.item_tests["alpha"], 1 - found.level)]
    stored = found.measures[found.measures["rejection_n"] > 0]
    stored = stored[~stored["measure"].isin(itemwise["test"])]
    target = ("[" + stored["target"] + "]").where(stored["target"] != "", "")
    pieces = [
        named,
        itemwise.assign(rate="itemwise"),
        stored.assign(test=stored["measure"] + target, rate="stored"),
    ]
    columns = [*CELL, "test", "rate", *COUNTS, *(rate + end for rate in RATES for end in _ENDS)]
    tidy = pd.concat([piece.filter(columns) for piece in pieces], ignore_index=True)
    return _piece(tidy.reindex(columns=columns), list(RATES), "test", "test", ["rate"])
