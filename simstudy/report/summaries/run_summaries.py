"""A run's summaries, as tidy data frames. Each is computed when it is first asked for."""

import re
from functools import cached_property
from itertools import combinations

import numpy as np
import pandas as pd

from simstudy.report.options import Choices, ReportOptions
from simstudy.report.summaries import fit_summaries, hypothesis_tests, item_tests, shares
from simstudy.report.summaries.block_means import Columns
from simstudy.report.summaries.fit_summaries import CELL, COUNTS
from simstudy.report.summaries.result_summaries import (
    CLASSIFICATION,
    PAIR,
    PROFILE,
    Pairs,
    ResultSummaries,
    summarise,
)
from simstudy.report.summaries.stored_rows import ConditionFits
from simstudy.study.columns import TEST_MEASURES
from simstudy.study.folder import RunFolder

ATTRIBUTE_MEAN = "attribute mean"
MAX_ALL_PAIRS = 8  # with more models than this, each is compared with the first only
P_VALUE = re.compile(r"(^|[_.])p(_?val(ue)?|_adjusted)?$", re.IGNORECASE)


class Summaries:
    """A snapshot: it covers the fits that were stored when it was made."""

    OPTIONS = ("include_unconverged", "level", "models", "condition", "min_share")  # that it reads

    def __init__(self, folder: RunFolder, fits: pd.DataFrame, options: ReportOptions) -> None:
        self._all_fits, self._options = fits, options
        self._variants: dict[tuple[object, ...], Summaries] = {self._key(options): self}
        self.folder, self.level, self.min_share = folder, options.level, options.min_share
        self.include_unconverged = options.include_unconverged
        self.models = [m for m in folder.models if m in (options.models or folder.models)]
        self.fits = fits[fits["model"].isin(self.models)]
        status = self.fits["status"]
        self.used = status != "failed" if self.include_unconverged else status == "converged"
        self.shown = options.condition or next(iter(self.fits["condition"][self.used]), "")

    def under(self, choices: Choices) -> "Summaries":
        """Those of the same fits with other options. Each variant is computed once."""
        changes = {name: getattr(choices, name) for name in self.OPTIONS if hasattr(choices, name)}
        options = self._options.model_copy(update=changes)
        if (key := self._key(options)) not in self._variants:
            self._variants[key] = Summaries(self.folder, self._all_fits, options)
            self._variants[key]._variants = self._variants
        return self._variants[key]

    def _key(self, options: ReportOptions) -> tuple[object, ...]:
        return tuple(getattr(options, name) for name in self.OPTIONS)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        return fit_summaries.outcomes(self.fits, self.used)

    @cached_property
    def messages(self) -> pd.DataFrame:
        return fit_summaries.messages(self.fits)

    @cached_property
    def cautions(self) -> pd.DataFrame:
        return fit_summaries.cautions(self.fits[self.used])

    @cached_property
    def incomparable(self) -> list[tuple[str, str]]:
        """The cells whose criteria are on another scale than their rivals'."""
        return fit_summaries.incomparable(self.folder.design["conditions"], self.models)

    @cached_property
    def crossfit(self) -> pd.DataFrame:
        kept = ~pd.MultiIndex.from_frame(self.fits[CELL]).isin(self.incomparable)
        table = fit_summaries.crossfit(self.fits[kept], self.used[kept])
        n_fits = (table["n_used"] + table["n_left_out"]).to_numpy()
        counts = {f"{n[:-2]}_share": table[n].to_numpy(float) for n in table if n.endswith("_n")}
        table = table.assign(**shares.from_counts(counts, 1, n_fits))
        return shares.withhold(table, self.min_share)

    @cached_property
    def blocks(self) -> pd.DataFrame:
        return self._recovery(self._estimates.blocks)

    @cached_property
    def parameters(self) -> pd.DataFrame:
        return self._recovery(self._estimates.rows)

    @property
    def samples(self) -> dict[tuple[str, str], Columns]:
        """(model, block) -> the first replications' estimates in the `shown` condition."""
        return self._estimates.samples

    @cached_property
    def measures(self) -> pd.DataFrame:
        """Every stored measure but those of classification and of the study's tests."""
        table = _without_tests(self._measures.rows)
        return self._with_counts(_rejecting_only_p_values(table[~is_classification(table)]))

    @cached_property
    def tests(self) -> pd.DataFrame:
        records, measures = self.folder.design["conditions"], self._measures.rows
        table = hypothesis_tests.rejections(records, self.fits, self.used, measures, self.level)
        return shares.withhold(table, self.min_share)

    @cached_property
    def item_tests(self) -> pd.DataFrame:
        return self._with_counts(item_tests.rates(self._measures.rows, self.level))

    @cached_property
    def classification(self) -> pd.DataFrame:
        long = _with_attribute_means(self._measures.rows, self._measures.blocks)
        return self._with_counts(_side_by_side(long, CELL))

    @cached_property
    def classification_pairs(self) -> pd.DataFrame:
        return self._with_counts(_side_by_side(self._measure_pairs, PAIR))

    def recovery_pairs(self, by: str) -> pd.DataFrame:
        found = self._estimates
        table = found.pair_blocks if by == "block" else found.pair_rows
        return self._with_counts(table[(table["bias_n"] > 0) | (table["rejection_n"] > 0)])

    @cached_property
    def measure_pairs(self) -> pd.DataFrame:
        return self._with_counts(_rejecting_only_p_values(_without_tests(self._measure_pairs)))

    @cached_property
    def _measure_pairs(self) -> pd.DataFrame:
        return _with_attribute_means(self._measures.pair_rows, self._measures.pair_blocks)

    def _recovery(self, table: pd.DataFrame) -> pd.DataFrame:
        swamped = (table["mse"] > 2 * table["trimmed_mse"]) | (table["n_infinite"] > 0)
        # Probabilities that sum to 1 have a mean bias of 0, and what is left is rounding.
        cancels = table["bias"].abs() + table["bias_mcse"] < 1e-7 * table["abs_bias"]
        zeros = {name: table[name].mask(cancels, 0) for name in ("bias", "bias_mcse")}
        # Merging would copy the table, which is the largest thing that a report holds.
        counts = table[CELL].merge(self.outcomes[CELL + COUNTS], how="left", on=CELL)[COUNTS]
        return shares.withhold(table.assign(swamped=swamped, **zeros, **counts), self.min_share)

    def _with_counts(self, table: pd.DataFrame) -> pd.DataFrame:
        """In the study's order, with the counts of fits used, and without what is withheld."""
        keys = PAIR if "versus" in table else CELL
        counts = self._pair_counts if "versus" in table else self.outcomes[CELL + COUNTS]
        table = counts[keys].merge(table, on=keys).merge(counts, on=keys)
        return shares.withhold(table, self.min_share)

    @cached_property
    def _conditions(self) -> dict[str, ConditionFits]:
        replication, model = self.fits["replication"].to_numpy(), self.fits["model"].to_numpy()
        flags = np.array([np.ones(len(model)), self.used, self.fits["n_boundary"] > 0], bool)
        found = {}
        for condition, rows in self.fits.groupby("condition", sort=False).indices.items():
            replications, column = np.unique(replication[rows], return_inverse=True)
            models = {}
            for name in self.models:
                if (own := model[rows] == name).any():
                    models[name] = np.zeros((len(flags), len(replications)), bool)
                    models[name][:, column[own]] = flags[:, rows[own]]
            by_flag = (
                dict(zip(models, flag, strict=True)) for flag in zip(*models.values(), strict=True)
            )
            found[condition] = ConditionFits(replications, *by_flag)
        return {name: found[name] for name in self.folder.conditions if name in found}

    @cached_property
    def _pairs(self) -> Pairs:
        """Each model against each that the study lists before it."""
        pairs = [(model, versus) for versus, model in combinations(self.models, 2)]
        return pairs if len(self.models) <= MAX_ALL_PAIRS else pairs[: len(self.models) - 1]

    @cached_property
    def _pair_counts(self) -> pd.DataFrame:
        rows = []
        for condition, fits in self._conditions.items():
            for model, versus in self._pairs:
                if model in fits.used and versus in fits.used:
                    used = fits.used[model] & fits.used[versus]
                    on_boundary = used & (fits.on_boundary[model] | fits.on_boundary[versus])
                    tally = used.sum(), (~used).sum(), on_boundary.sum()
                    rows.append((condition, model, versus, *tally))
        counts = ["n_used", "n_left_out", "n_on_boundary"]
        table = pd.DataFrame(rows, columns=PAIR + counts)
        return table.astype(dict.fromkeys(PAIR, str) | dict.fromkeys(counts, int))

    @cached_property
    def _estimates(self) -> ResultSummaries:
        return summarise(
            self.folder, "estimates", self._conditions, self._pairs, self.level, self.shown
        )

    @cached_property
    def _measures(self) -> ResultSummaries:
        return summarise(self.folder, "measures", self._conditions, self._pairs, self.level)


def is_classification(table: pd.DataFrame) -> pd.Series:
    return table["measure"].isin(CLASSIFICATION) & (table["target"] != "")


def _without_tests(table: pd.DataFrame) -> pd.DataFrame:
    return table[~(table["measure"].isin(TEST_MEASURES) & (table["target"] != ""))]


def _side_by_side(long: pd.DataFrame, cell: list[str]) -> pd.DataFrame:
    """The measures of classification in columns: each attribute, their mean, the profile."""
    long, keys = long[is_classification(long)], [*cell, "target"]
    table = long[keys].drop_duplicates()
    for name in CLASSIFICATION:
        names = {f"mean{end}": name + end for end in ("", "_mcse", "_n", "_share")}
        one = long.loc[long["measure"] == name, [*keys, *names]]
        table = table.merge(one.rename(columns=names), how="left", on=keys)
        table[f"{name}_n"] = table[f"{name}_n"].fillna(0).astype(int)
        table[f"{name}_share"] = table[f"{name}_share"].fillna(0)
    place = table["target"].map({ATTRIBUTE_MEAN: 1, PROFILE: 2}).fillna(0)
    return table.iloc[np.argsort(place, kind="stable")]


def _rejecting_only_p_values(table: pd.DataFrame) -> pd.DataFrame:
    is_p = table["measure"].isin(list(filter(P_VALUE.search, table["measure"].unique())))
    blanks = {"rejection": np.nan, "rejection_mcse": np.nan, "rejection_n": 0, "rejection_share": 0}
    return table.assign(**{name: table[name].where(is_p, blank) for name, blank in blanks.items()})


def _with_attribute_means(each: pd.DataFrame, blocks: pd.DataFrame) -> pd.DataFrame:
    means = blocks[blocks["measure"].isin(CLASSIFICATION) & (blocks["n_parameters"] > 1)]
    return pd.concat([each, means.assign(target=ATTRIBUTE_MEAN)[each.columns]], ignore_index=True)
