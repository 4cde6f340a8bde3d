"""What the `fits` table alone can tell: how the fits went, and which model each criterion picks."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from simstudy.criteria import CRITERIA, stored_criteria
from simstudy.study.columns import CAUTION

CELL = ["condition", "model"]
COUNTS = ["n_used", "n_left_out", "n_not_converged", "n_failed", "n_on_boundary"]
_CHANGES_DATA = ("weights", False), ("nested_in", False), ("missing_as_wrong", True)
_TIE = 1e-3  # criteria this close share the pick: a fit finds its log-likelihood to about 1e-4


def counts(fits: pd.DataFrame, used: pd.Series) -> pd.DataFrame:
    """For each condition and model, the fits used and left out, and the troubled among them."""
    flags = fits[CELL].assign(
        n_used=used,
        n_left_out=~used,
        n_not_converged=fits["status"] == "not_converged",
        n_failed=fits["status"] == "failed",
        n_on_boundary=used & (fits["n_boundary"] > 0),
    )
    return flags.groupby(CELL, sort=False).sum().reset_index()


def outcomes(fits: pd.DataFrame, used: pd.Series) -> pd.DataFrame:
    identified = fits["identified"].astype("boolean")
    cells = fits[CELL].assign(
        n_rank_checked=identified.notna(),
        n_not_identified=~identified.fillna(True).astype(bool),
        n_warned=fits["warnings"] != "",
    )
    seconds = fits.groupby(CELL, sort=False)["seconds"].median().to_numpy()
    more = cells.groupby(CELL, sort=False).sum().reset_index().assign(median_seconds=seconds)
    return counts(fits, used).merge(more, on=CELL)


def messages(fits: pd.DataFrame) -> pd.DataFrame:
    """Each distinct error and warning, how many fits gave it, and the first that did."""
    errors = fits[fits["message"] != ""].assign(kind="error")
    warned = fits[fits["warnings"] != ""]
    lines = [list(dict.fromkeys(text.splitlines())) for text in warned["warnings"]]
    warnings = warned.assign(kind="warning", message=pd.Series(lines, warned.index, object))
    groups = pd.concat([errors, warnings.explode("message")]).groupby(
        ["model", "kind", "message"], sort=False
    )
    table = groups.agg(
        n_fits=("replication", "size"),
        first_condition=("condition", "first"),
        first_replication=("replication", "first"),
    )
    return table.sort_values(["kind", "n_fits"], ascending=[True, False]).reset_index()


def cautions(fits: pd.DataFrame) -> pd.DataFrame:
    """Each distinct `caution` of each condition and model."""
    warned = fits.loc[fits["warnings"].str.contains(CAUTION, regex=False), [*CELL, "warnings"]]
    rows = [
        (condition, model, line.removeprefix(CAUTION))
        for condition, model, text in warned.drop_duplicates().itertuples(index=False)
        for line in text.splitlines()
        if line.startswith(CAUTION)
    ]
    return pd.DataFrame(list(dict.fromkeys(rows)), columns=[*CELL, "caution"], dtype=str)


def incomparable(conditions: Mapping[str, Any], models: Sequence[str]) -> list[tuple[str, str]]:
    """The cells whose model sets aside something in the data that another one there uses."""
    cells = []
    for condition, entry in conditions.items():
        ignored = {
            model: {key for key, value in _CHANGES_DATA if step["keys"].get(key) is value}
            for model, step in entry["fit"].items()
            if model in models and not step["target"]
        }
        fewest = min(ignored.values(), key=len, default=None)
        cells += [(condition, model) for model, own in ignored.items() if own != fewest]
    return cells


def crossfit(fits: pd.DataFrame, used: pd.Series) -> pd.DataFrame:
    """Mean criteria and selection rates, over replications in which every model has a used fit.

    A model that finishes without a likelihood, as a nonparametric one does, is not a candidate.
    """
    cell = [fits[name] for name in CELL]
    scored = np.isfinite(fits["aic"])
    finished = (fits["status"] != "failed").groupby(cell).transform("any")
    candidate = scored.groupby(cell).transform("any") | ~finished
    candidate &= scored.groupby(fits["condition"]).transform("any")
    fits, used = fits[candidate], (used & scored)[candidate]
    data_set = fits.groupby(["condition", "replication"], sort=False).ngroup()
    n_models = fits.groupby("condition")["model"].transform("nunique")
    used = used.groupby(data_set).transform("sum") == n_models

    values = fits[["log_likelihood", "n_parameters", "aic", "bic"]].astype(float)
    values = values.assign(**stored_criteria(values)).where(used, axis=0)
    for name in CRITERIA:
        known = values[name].notna().groupby(data_set).transform("all")
        gap = values[name] - values[name].groupby(data_set).transform("min")
        best = gap <= _TIE
        values[f"{name}_picked"] = (best / best.groupby(data_set).transform("sum")).where(known)
    groups = values.groupby([fits[name] for name in CELL], sort=False)
    means, errors, ns = groups.mean(), groups.sem(), groups.count()
    columns = {}
    for name in values:
        n = ns[name].to_numpy()
        # A rate's error is sqrt(p (1 - p) / n), which has n where a mean's has n - 1.
        shrink = np.sqrt(1 - 1 / n.clip(1)) if name.endswith("_picked") else 1
        columns[name] = means[name].to_numpy()
        columns |= {f"{name}_mcse": errors[name].to_numpy() * shrink, f"{name}_n": n}
    tally = counts(fits, used)
    return pd.concat([tally[CELL], pd.DataFrame(columns), tally[COUNTS]], axis=1)
