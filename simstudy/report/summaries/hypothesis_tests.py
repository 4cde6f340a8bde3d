"""How often each of a study's `tests` rejected, and whether that is its type I error or power."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from simstudy.report.summaries import statistics
from simstudy.report.summaries.fit_summaries import CELL
from simstudy.study.columns import TEST_BOUNDARY, TEST_NULL, TEST_P

NEGATIVE = -0.1  # a χ² below this is no rounding error
_RATE = ["rejection", "rejection_mcse", "rejection_n", "rejection_share"]
_COLUMNS = {
    **dict.fromkeys(["condition", "test", "model", "against", "hypothesis", "rate"], str),
    **dict(zip(_RATE, [float, float, int, float], strict=True)),
    **{"n_used": int, "n_left_out": int, "n_negative": int, "boundary": bool, "checked": bool},
}


def likelihood_ratios(
    fits: pd.DataFrame, special: str, general: str, n_hidden: int
) -> pd.DataFrame:
    """`chi2` and `p` by replication, from the usable fits of one condition."""
    from scipy.special import chdtrc  # slow to import

    own, other = (
        fits[fits["model"] == model].set_index("replication")[["log_likelihood", "n_parameters"]]
        for model in (special, general)
    )
    gains = (other.astype(float) - own.astype(float)).dropna()
    chi2, df = 2 * gains["log_likelihood"], gains["n_parameters"] - n_hidden
    return pd.DataFrame({"chi2": chi2, "p": chdtrc(df.where(df > 0), chi2.clip(lower=0))})


def rejections(
    conditions: Mapping[str, Any],
    fits: pd.DataFrame,
    used: pd.Series,
    measures: pd.DataFrame,
    level: float,
) -> pd.DataFrame:
    """`conditions` are the folder's records, and `measures` the summaries of the stored ones."""
    stored = measures[measures["measure"].isin([TEST_P, TEST_NULL, TEST_BOUNDARY])]
    by_name = {
        (*map(row.get, [*CELL, "target", "measure"]),): row for row in stored.to_dict("records")
    }
    rows = []
    for name, at in fits.groupby("condition", sort=False).indices.items():
        record = conditions[str(name)]
        if record.get("tests") or any(step.get("wald") for step in record["fit"].values()):
            own = fits.iloc[at].assign(used=used.iloc[at])
            found = [*_wald(record, own, by_name), *_likelihood_ratio(record, own, level)]
            order = list(dict.fromkeys(row["test"] for row in found))
            found.sort(key=lambda row: order.index(row["test"]))
            rows += [{"condition": name} | row for row in found]
    return pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)


def _rate(holds: float | None) -> str:
    return "rejection" if holds not in (0, 1) else "type_1_error" if holds else "power"


def _wald(
    record: Mapping[str, Any], fits: pd.DataFrame, measures: Mapping[tuple[Any, ...], Any]
) -> Iterator[dict[str, Any]]:
    none = dict(zip(_RATE, [np.nan, np.nan, 0, 0], strict=True))
    for model, step in record["fit"].items():
        used = fits.loc[fits["model"] == model, "used"]
        for test, texts in step.get("wald", {}).items() if len(used) else ():
            key = fits["condition"].iloc[0], model, test
            found = measures.get((*key, TEST_P), none)
            yield {name: found[name] for name in _RATE} | {
                "test": test,
                "model": model,
                "against": "",
                "hypothesis": "; ".join(text + " = 0" * ("=" not in text) for text in texts),
                "rate": _rate(measures.get((*key, TEST_NULL), {}).get("mean")),
                "n_used": used.sum(),
                "n_left_out": (~used).sum(),
                "n_negative": 0,
                "boundary": (*key, TEST_BOUNDARY) in measures,
                "checked": True,
            }


def _likelihood_ratio(
    record: Mapping[str, Any], fits: pd.DataFrame, level: float
) -> Iterator[dict[str, Any]]:
    for name, test in record.get("tests", {}).items():
        models = test["special"], test["general"]
        both = fits[fits["model"].isin(models)].groupby("replication")["used"].agg(["size", "all"])
        if not len(used := both.loc[both["size"] == 2, "all"]):
            continue
        found = likelihood_ratios(fits[fits["used"]], *models, test.get("n_hidden", 0))
        with np.errstate(all="ignore"):
            p = np.append(found["p"], np.nan)[None]  # so that there is a column
            share = statistics.proportion(statistics.at_most(p, 1 - level))
        rate = share.value[0], share.mcse[0], share.n[0], share.n[0] / len(used)
        yield dict(zip(_RATE, rate, strict=True)) | {
            "test": name,
            "model": models[0],
            "against": models[1],
            "hypothesis": "{} against {}".format(*models),
            "rate": _rate(test["holds"]),
            "n_used": used.sum(),
            "n_left_out": (~used).sum(),
            "n_negative": (found["chi2"] < NEGATIVE).sum(),
            "boundary": test["nesting"] == "boundary",
            "checked": test["nesting"] is not None,
        }
