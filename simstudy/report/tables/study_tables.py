"""The tables of a study's report, and the shorter ones that the terminal gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import pandas as pd

from simstudy.errors import check_names
from simstudy.report.document import Table
from simstudy.report.options import ReportOptions
from simstudy.report.summaries.item_tests import is_itemwise
from simstudy.report.summaries.result_summaries import PROFILE
from simstudy.report.summaries.run_summaries import (
    ATTRIBUTE_MEAN,
    Summaries,
    is_classification,
)
from simstudy.report.tables import glossary, hypothesis_tests, item_tests
from simstudy.report.tables.glossary import Entry
from simstudy.report.tables.labels import Labels, in_a_sentence, in_words
from simstudy.report.tables.layout import MEASURE, TableLayout, arrange
from simstudy.report.tables.notes import empty_cells
from simstudy.study.folder import RunFolder

RECOVERY = ("bias", "abs_bias", "percent_bias", "mse")
INFERENCE = ("rmse", "empirical_se", "model_se", "se_error", "coverage")
ROBUST = ("median_bias", "median_abs_error", "trimmed_mse", "n_divergent", "n_boundary")
CROSSFIT: tuple[str, ...] = ("n_parameters", "aic", "aic_picked", "bic", "bic_picked")
STARTS = "starts_at_best"  # a measure of the search, not of the model
ITEM_RMSE = "item_rmse"  # has a table of its own
MAX_TARGETS_ACROSS = 5
MAX_BRIEF_CELLS = 8  # conditions × models, up to which the terminal shows each attribute
MAX_MESSAGES, MAX_MESSAGE_LENGTH = 20, 300
_LEGEND = "|Bias|: mean absolute bias. Floor: the %bias that Monte Carlo noise alone gives."
_BRIEF_ROWS = {"crossfit": 100, "classification": 200, "recovery": 120, "item_recovery": 120}


@dataclass(frozen=True)
class StudyTables:
    """Each method gives one table, or none if the run has nothing for it."""

    summaries: Summaries
    options: ReportOptions
    brief: bool = False

    def __post_init__(self) -> None:
        found, options = self.summaries, self.options
        options.check(found.folder.conditions, found.folder.models)
        if options.measures:
            stored = found.measures["measure"].unique()
            check_names("measure", options.measures, [*glossary.MEASURE_NAMES, *stored])
        if options.blocks and len(found.blocks):
            check_names("block", options.blocks, list(found.blocks["block"].unique()))

    @cached_property
    def labels(self) -> Labels:
        return Labels.of(self.summaries.folder, self.options)

    def recovery(
        self, measures: Sequence[str] = RECOVERY, notes: Sequence[str] = ()
    ) -> list[Table]:
        by = self.options.by
        tidy = self.estimated(by)
        if by == "parameter":
            measures = ["truth", *(name for name in measures if name != "abs_bias")]
        chosen = self._chosen(glossary.RECOVERY, measures)
        if not self.options.measures or {"mean", "rejection"}.isdisjoint(chosen):
            tidy = tidy[tidy["bias_n"] > 0]
        title = f"Recovery by {by}"
        if self.options.measures and set(chosen) <= set(hypothesis_tests.RATES):
            title = f"Wald tests of 0, by {by}"
        legend = [_LEGEND] if self.brief and "percent_bias" in chosen else []
        notes = [
            *legend,
            *notes,
            *pairings(self.summaries.folder, tidy, self.labels),
            *self._without_truth(tidy),
            *self._other_blocks(),
            *self._empty_cells(),
        ]
        return self._table(tidy, chosen, [by], "recovery", title, notes)

    def item_recovery(self) -> list[Table]:
        tidy = self.summaries.measures
        tidy = tidy[tidy["measure"] == ITEM_RMSE]
        if self.options.measures and ITEM_RMSE not in self.options.measures:
            return []
        title = "Recovery of the items' probabilities, over all items"
        return self._table(tidy, glossary.ITEM_RECOVERY, [], "item_recovery", title)

    def inference(self) -> list[Table]:
        by = self.options.by
        tidy = self.estimated(by)
        chosen = self._extra(INFERENCE if tidy["coverage_n"].any() else INFERENCE[:2])
        title = f"Precision, standard errors and coverage by {by}"
        paired = tidy[tidy["bias_n"] > 0]
        return self._table(
            paired,
            chosen,
            [by],
            "inference",
            title,
            pairings(self.summaries.folder, paired, self.labels),
        )

    def hypotheses(self) -> list[Table]:
        """The study's own `tests`."""
        return hypothesis_tests.tables(self.summaries, self.options, self.brief)

    def item_tests(self) -> list[Table]:
        tidy, rates, notes = item_tests.arranged(self.summaries.item_tests)
        return self._table(tidy, rates, ["name"], "item_tests", item_tests.TITLE, notes)

    def tests(self) -> list[Table]:
        """The terminal shows those that a study is about: of a null effect, or a user's own."""
        by = self.options.by
        tidy = self.estimated(by)
        known = (tidy["power_n"] > 0) | (tidy["type_1_error_n"] > 0)
        effects = tidy["block"].str.startswith("covariate_on_") & (tidy["rejection_n"] > 0)
        tidy = tidy.assign(rejection=tidy["rejection"].mask(known))[known | effects]
        telling = (tidy["type_1_error_n"] > 0) | tidy["rejection"].notna()
        uncertain = tidy["power"] != 1  # or withheld
        telling |= tidy["model"].isin(self.own_models()) if self.brief else uncertain
        shown = tidy[tidy["block"].isin(tidy.loc[telling, "block"])]
        certain = not self.brief and len(shown) < len(tidy)
        notes = ["In the blocks that are not shown, every test rejected."] if certain else []
        untested = self.estimated(by).query("bias_n > 0 and rejection_n == 0")
        if models := list(untested.loc[untested["block"].isin(shown["block"]), "model"].unique()):
            notes.append(f"Rows with no standard errors are left out: {', '.join(models)}.")
        chosen = self._extra(["type_1_error", "power", "rejection"])
        if shown["rejection"].notna().any():
            notes.append("An effect with no true counterpart has only its rate of rejection.")
        return self._table(shown, chosen, [by], "tests", "Wald tests of 0", notes)

    def robust(self) -> list[Table]:
        tidy = self.estimated(self.options.by)
        tidy = tidy[tidy["swamped"] if self.brief else tidy["bias_n"] > 0]
        names = [*ROBUST, "n_infinite"] if tidy["n_infinite"].any() else ROBUST
        title = "Medians, and divergent and boundary estimates"
        return self._table(tidy, self._extra(names), [self.options.by], "medians", title)

    def unpaired(self) -> list[Table]:
        tidy = self.estimated("parameter")
        tidy = tidy[tidy["bias_n"] == 0]
        if self.brief:
            tidy = tidy[tidy["model"].isin(self.own_models())]
        chosen = self._extra(["mean", "empirical_se", "model_se", "rejection"])
        title = "Estimates that have no true value to meet"
        return self._table(tidy, chosen, ["parameter"], "unpaired", title)

    def classification(self) -> list[Table]:
        tidy = self.summaries.classification.rename(columns={"target": "attribute"})
        chosen = self._chosen(glossary.CLASSIFICATION, list(glossary.CLASSIFICATION))
        tables, notes = self, self._empty_cells()
        if not self.options.rows + self.options.columns:
            each = tidy[tidy["attribute"] != ATTRIBUTE_MEAN]
            many = len(self.summaries.outcomes) > MAX_BRIEF_CELLS
            overall = tidy[tidy["attribute"].isin([ATTRIBUTE_MEAN, PROFILE])]
            if self.brief and many and self.options.by == "block" and len(each) < len(tidy):
                tidy, notes = overall, [*notes, "Each attribute is in classification.csv."]
            elif each["attribute"].nunique() <= MAX_TARGETS_ACROSS:
                across = {"rows": ("model", MEASURE), "columns": ("attribute",)}
                tidy, tables = each, replace(self, options=self.options.model_copy(update=across))
        return tables._table(tidy, chosen, ["attribute"], "classification", "Classification", notes)

    def crossfit(self) -> list[Table]:
        tidy = self.summaries.crossfit
        usual = CROSSFIT if self.brief else (*CROSSFIT, "caic_picked", "sabic_picked")
        notes = [] if self.brief else ["A replication enters only if all its models' fits do."]
        title = "Cross-fit: generating condition by fitted model"
        if tidy["model"].nunique() < 2:
            usual = tuple(name for name in usual if not name.endswith("_picked"))
            title, notes = "Information criteria", []
        elif not tidy["n_used"].all():
            notes.append("Where one model has no usable fit, models= can compare the others.")
        if left_out := dict.fromkeys(model for _, model in self.summaries.incomparable):
            names = ", ".join(left_out)
            notes.append(
                "Not compared, for treating weights, nesting or missing responses in another "
                f"way: {names}."
            )
        return self._table(
            tidy, self._chosen(glossary.CROSSFIT, usual), [], "crossfit", title, notes
        )

    def measures(self) -> list[Table]:
        tidy = self._named(self.summaries.measures)
        tidy = tidy[tidy["measure"] != ITEM_RMSE]
        return self._table(tidy, glossary.MEASURES, ["name"], "measures", "Other measures")

    def pairs(self) -> list[Table]:
        return [*self.recovery_pairs(), *self.classification_pairs(), *self.measure_pairs()]

    def recovery_pairs(self) -> list[Table]:
        by = self.options.by
        tidy = self._in_blocks(self.summaries.recovery_pairs(by))
        usual = ["abs_bias", "mse", "precision", "coverage"]
        chosen = {k: v for k, v in self._chosen(glossary.DIFFERENCES, usual).items() if k in tidy}
        return self._pairs(tidy, chosen, by, "pairs_recovery", "recovery")

    def classification_pairs(self) -> list[Table]:
        tidy = self.summaries.classification_pairs.rename(columns={"target": "attribute"})
        if self.options.by == "block" and (tidy["attribute"] == ATTRIBUTE_MEAN).any():
            tidy = tidy[tidy["attribute"].isin([ATTRIBUTE_MEAN, PROFILE])]
        chosen = self._chosen(glossary.CLASSIFICATION, list(glossary.CLASSIFICATION))
        chosen = {k: replace(entry, heading=f"Δ {entry.heading}") for k, entry in chosen.items()}
        return self._pairs(tidy, chosen, "attribute", "pairs_classification", "classification")

    def measure_pairs(self) -> list[Table]:
        tidy = self.summaries.measure_pairs
        tidy = tidy[~is_classification(tidy)]
        chosen = {name: glossary.DIFFERENCES[name] for name in ("mean", "rejection")}
        return self._pairs(self._named(tidy), chosen, "name", "pairs_measures", "other measures")

    def outcomes(self) -> list[Table]:
        found = self.summaries.measures
        starts = found.loc[found["measure"] == STARTS, ["condition", "model", "mean"]]
        tidy = self.summaries.outcomes.merge(starts.rename(columns={"mean": STARTS}), how="left")
        chosen = {k: v for k, v in glossary.OUTCOMES.items() if k != "n_left_out"}
        if self.brief:
            trouble = ["n_not_converged", "n_failed", "n_not_identified"]
            tidy = tidy[tidy[trouble].any(axis=1)]
            chosen = {name: chosen[name] for name in ("n_used", *trouble)}
        return self._table(tidy, chosen, [], "outcomes", "How the fits went")

    def messages(self) -> list[Table]:
        tidy = self.summaries.messages
        shown = tidy.head(5 if self.brief else MAX_MESSAGES)
        frame = pd.DataFrame(
            {
                "Model": shown["model"],
                "Message": shown["kind"] + ": " + shown["message"].str[:MAX_MESSAGE_LENGTH],
                "Fits": shown["n_fits"],
                "First in condition": shown["first_condition"],
                "Replication": shown["first_replication"],
            }
        )
        notes = ["To run one again: simstudy replay RUN condition=ID replication=R."]
        if len(shown) < len(tidy):
            notes.append(f"The first {len(shown)} of {len(tidy)}; messages.csv holds all.")
        return [Table("messages", "Errors and warnings", frame, notes)] if len(tidy) else []

    def estimated(self, by: str) -> pd.DataFrame:
        return self._in_blocks(
            self.summaries.blocks if by == "block" else self.summaries.parameters
        )

    def own_models(self) -> set[str]:
        """The models that are a user's own code."""
        entries = self.summaries.folder.design["conditions"].values()
        return {model for e in entries for model, part in e["fit"].items() if part.get("target")}

    def _in_blocks(self, tidy: pd.DataFrame) -> pd.DataFrame:
        return tidy[tidy["block"].isin(self.options.blocks)] if self.options.blocks else tidy

    def _empty_cells(self) -> list[str]:
        return empty_cells(self.summaries.outcomes, self.labels)

    def _without_truth(self, shown: pd.DataFrame) -> list[str]:
        """Accounts for the models, and the blocks of others, that have no row."""
        blocks, label = self.estimated("block"), self.labels.level
        missing = blocks[(blocks["bias_n"] == 0) & blocks["block"].isin(shown["block"])]
        names = {
            model: f"{label('model', model)} ({self._listed(rows['block'])})"
            for model, rows in missing.groupby("model", sort=False)
        }
        fitted = self.summaries.blocks["model"].unique()
        names |= {
            model: label("model", model) for model in fitted if model not in set(shown["model"])
        }
        listed = "; ".join(names.values())
        return [f"No row where no parameter has a true value: {listed}."] if names else []

    def _listed(self, blocks: pd.Series) -> str:
        return in_words([self.labels.level("block", block) for block in blocks.unique()])

    def _other_blocks(self) -> list[str]:
        blocks = self.summaries.blocks
        paired = blocks.loc[blocks["bias_n"] > 0, "block"].unique()
        others = [block for block in paired if block not in (self.options.blocks or paired)]
        return [f"Also in recovery.csv: {', '.join(others)}."] if others else []

    def _named(self, tidy: pd.DataFrame) -> pd.DataFrame:
        if self.options.measures:
            tidy = tidy[tidy["measure"].isin(self.options.measures)]
        else:
            tidy = tidy[(tidy["measure"] != STARTS) & ~is_itemwise(tidy)]
        target = ("[" + tidy["target"] + "]").where(tidy["target"] != "", "")
        return tidy.assign(name=tidy["measure"] + target)

    def _chosen(self, known: Mapping[str, Entry], usual: Sequence[str]) -> dict[str, Entry]:
        return glossary.entries(known, self.options.measures or usual)

    def _extra(self, names: Sequence[str]) -> dict[str, Entry]:
        """A further table's measures. Those that a user chooses all go into the recovery table."""
        return {} if self.options.measures else glossary.entries(glossary.RECOVERY, names)

    def _pairs(
        self, tidy: pd.DataFrame, chosen: Mapping[str, Entry], inner: str, name: str, what: str
    ) -> list[Table]:
        tidy = tidy.assign(model=tidy["model"] + " − " + tidy["versus"])
        title = f"Differences between models on the same data sets: {what}"
        return self._table(tidy, chosen, [inner], name, title)

    def _table(
        self,
        tidy: pd.DataFrame,
        measures: Mapping[str, Entry],
        inner: Sequence[str],
        name: str,
        title: str,
        notes: Sequence[str] = (),
    ) -> list[Table]:
        if tidy.empty or not measures:
            return []
        options = self.options
        layout = TableLayout(
            measures,
            inner,
            options.rows,
            options.columns,
            headings={"name": "Measure"},
            choices=options,
        )
        if name == "item_tests":
            layout = replace(layout, headings={"name": "Test"}, journal=True)
        if self.brief:
            layout = replace(layout, brief=True, max_rows=_BRIEF_ROWS.get(name, 60))
        return [arrange(self.summaries, tidy, layout, name, title, notes)]


def pairings(folder: RunFolder, recovery: pd.DataFrame, labels: Labels) -> list[str]:
    """Notes on those of the blocks that the study itself pairs with the truth's."""

    def block(name: str) -> str:
        return in_a_sentence(labels.level("block", name))

    present = set(zip(recovery["model"], recovery["block"], strict=True))
    pairs = [
        f"{labels.level('model', model)}'s {block(ours)} with the true {block(true)}"
        for entry in folder.design["conditions"].values()
        for model, part in entry["fit"].items()
        for ours, true in part["pair"].items()
        if true and (model, ours) in present
    ]
    return [f"The study pairs {'; '.join(dict.fromkeys(pairs))}."] if pairs else []
