"""Rejection rates of the tests that are made for every item, pair or person, by the truth."""

import numpy as np
import pandas as pd

from simstudy.report.summaries.fit_summaries import CELL
from simstudy.study.rejections import ALPHAS, AT, MEASURES

RATES = {MEASURES[True]: "type_1_error", MEASURES[False]: "power", MEASURES[None]: "rejection"}


def is_rate(measures: pd.DataFrame) -> pd.Series:
    return measures["measure"].isin(RATES) & measures["target"].str.contains(AT, regex=False)


def is_itemwise(measures: pd.DataFrame) -> pd.Series:
    """The rates, and what their statistics store for each row, as `statistic.column`."""
    rates = is_rate(measures)
    statistics = {f"{target.partition('.')[0]}." for target in measures["target"][rates].unique()}
    return rates | measures["measure"].str.startswith(tuple(statistics))


def rates(measures: pd.DataFrame, level: float) -> pd.DataFrame:
    """A row for each test at 1 − `level`; or at every stored alpha, if that is none of them."""
    long = measures[is_rate(measures)]
    names = [target.rpartition(AT) for target in long["target"]]
    long = long.assign(
        test=pd.Series([name[0] for name in names], long.index, str),
        alpha=np.array([name[2] for name in names], dtype=float),
    )
    if (alpha := round(1 - level, 12)) in ALPHAS:
        long = long[long["alpha"] == alpha]
    keys = [*CELL, "test", "alpha"]
    table = long[keys].drop_duplicates()
    for measure, rate in RATES.items():
        columns = {f"mean{end}": rate + end for end in ("", "_mcse", "_n")}
        own = long.loc[long["measure"] == measure, [*keys, *columns]].rename(columns=columns)
        table = table.merge(own, how="left", on=keys)
        table[f"{rate}_n"] = table[f"{rate}_n"].fillna(0).astype(int)
    # A replication with no false null lacks a power, which is no loss: the test itself was made.
    made = table[keys].join(long.groupby(keys)["mean_share"].max(), on=keys)["mean_share"]
    return table.assign(**{f"{r}_share": made * (table[f"{r}_n"] > 0) for r in RATES.values()})
