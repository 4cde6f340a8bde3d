"""How far each condition must run to reach a target Monte Carlo error.

A condition is judged only at fixed checkpoints, on its replications up to that checkpoint. So
where it stops depends on its results alone: not on workers, batches or interruptions.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.errors import InputError, unknown
from simstudy.study.columns import KEYS
from simstudy.study.outcomes import split_name
from simstudy.study.schedule import missing
from simstudy.study.settings import Precision
from simstudy.study.store import Store, Stored

GROWTH = 1.25
Z = 1.959963984540054


def checkpoints(plan: Precision) -> Iterator[int]:
    n = plan.min
    while n < plan.max:
        yield n
        n = math.ceil(n * GROWTH)
    yield plan.max


def standing(
    plan: Precision,
    models: Mapping[str, Collection[str]],
    store: Store,
    stored: Stored,
    strict: bool = False,
) -> dict[str, tuple[int, float | None]]:
    """Condition -> the checkpoint at which it stops and its largest error there, or else the
    first checkpoint that it has yet to fill and None.

    If `strict`, names that no condition gives are refused, once each has begun to tell.
    """
    values, known = _values(plan, models, store, stored.damaged)
    result: dict[str, tuple[int, float | None]] = {}
    for name, fitted in models.items():
        for n in checkpoints(plan):
            if any(missing(fitted, name, range(1, n + 1), stored).values()):
                result[name] = n, None
                break
            error = max((_mcse(x[r <= n]) for r, x in values.get(name, ())), default=0.0)
            result[name] = n, error
            if error <= plan.mcse:
                break
    if strict and known and (next(checkpoints(plan)), None) not in result.values():
        _check_watched(plan, known, bool(values))
    return result


def _check_watched(plan: Precision, known: set[str], any_values: bool) -> None:
    blocks = {split_name(name)[0] for name in known}
    for name in set(plan.of) - known - blocks:
        raise unknown("parameter or measure in replications.of", name, sorted(blocks))
    if not any_values:
        raise InputError(
            f"replications: nothing stored gives a Monte Carlo error for {plan.statistic}, which "
            "needs converged fits with a true value (and an se, for coverage or power). "
            f"Name what to watch in replications.of, from: {', '.join(sorted(blocks))}."
        )


def _mcse(values: np.ndarray) -> float:
    n = len(values)
    if n < 2:
        return math.inf
    if ((values == 0) | (values == 1)).all():
        # A rate that has been 0 or 1 so far is not thereby known exactly (Agresti and Coull).
        rate = (values.sum() + 2) / (n + 4)
        return math.sqrt(rate * (1 - rate) / n)
    return float(values.std(ddof=1)) / math.sqrt(n)


def _statistic(plan: Precision, rows: pd.DataFrame) -> pd.Series:
    """The value in each replication whose mean is the statistic."""
    error = rows["estimate"] - rows["truth"]
    if plan.statistic == "bias":
        return error.fillna(rows["estimate"]) if plan.of else error
    if plan.statistic == "mse":
        return error**2
    distance = (error if plan.statistic == "coverage" else rows["estimate"]).abs()
    # A rate and its complement have the same error, so one comparison serves both.
    return (distance > Z * rows["se"]).astype(float).where(distance.notna() & rows["se"].notna())


def _values(
    plan: Precision, models: Mapping[str, Collection[str]], store: Store, damaged: list[str]
) -> tuple[dict[str, list[tuple[np.ndarray, np.ndarray]]], set[str]]:
    """Condition -> for each model and quantity, its converged replications and their values;
    and the names of all that is stored."""
    pieces, known = [], set()
    for part in set(store.parts()).difference(damaged):
        fits = store.read("fits", part, [*KEYS, "status"])
        fits = fits.filter(pc.field("status") == "converged").select(KEYS)
        for table, named in named_tables(store, part):
            known.update(pc.unique(named["name"]).to_pylist())
            if plan.of:
                wanted = [n for n in known if n in plan.of or split_name(n)[0] in plan.of]
                named = named.filter(pc.field("name").isin(pa.array(wanted, pa.string())))
            elif table == "measures":
                continue
            rows = named.join(fits, list(KEYS), join_type="left semi").to_pandas()
            if table == "estimates":
                rows["value"] = _statistic(plan, rows)
            pieces.append(rows.loc[np.isfinite(rows["value"]), [*KEYS, "name", "value"]])
    values: dict[str, list[Any]] = {}
    if pieces:
        ordered = pd.concat(pieces).sort_values("replication")
        for (name, model, _), rows in ordered.groupby(["condition", "model", "name"]):
            if model in models.get(name, ()):
                pair = rows["replication"].to_numpy(), rows["value"].to_numpy()
                values.setdefault(name, []).append(pair)
    return values, known


def named_tables(store: Store, part: str) -> Iterator[tuple[str, pa.Table]]:
    estimates = store.read("estimates", part, [*KEYS, "truth", "estimate", "se", "parameter"])
    yield "estimates", estimates.append_column("name", estimates["parameter"])
    measures = store.read("measures", part, [*KEYS, "measure", "target", "value"])
    full = pc.binary_join_element_wise(measures["measure"], "[", measures["target"], "]", "")
    names = pc.if_else(pc.equal(measures["target"], ""), measures["measure"], full)
    yield "measures", measures.append_column("name", names)
