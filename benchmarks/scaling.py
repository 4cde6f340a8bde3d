"""Time and peak memory of a fit at the edges of the stated limits, each in its own process."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor

from harness import Table  # isort: skip
import numpy as np
import pandas as pd
from modelling import simulate

import simstudy

NORMAL, BINARY = {"kind": "normal"}, {"kind": "binary"}
TRAIT = {"kind": "higher_order_1pl", "slope": 1.5}
GROWTH = {"kind": "latent_growth", "growth": 0.4, "growth_sd": 0.5}
SHARED = GROWTH | {"effects": "shared"}


def case(n, n_items, attributes, occasions=1, truth=TRAIT, per_item=3, fit=None, **keys):
    q_matrix = {"kind": "random", "n_items": n_items, "n_attributes": attributes}
    design = {
        "n_persons": n,
        "n_occasions": occasions,
        "q_matrix": q_matrix | {"max_per_item": per_item},
        "items": {"kind": "dina", "guess": 0.15, "slip": 0.15},
        "attributes": truth,
    }
    model = {key: truth[key] for key in ("kind", "effects") if key in truth}
    return design | keys, {"items": "dina", "attributes": model} | (fit or {})


SATURATED = {"items": "gdina", "attributes": "saturated"}
ITEM_GROWTH = {"kind": "dina", "guess": 0.15, "slip": 0.15, "item_growth": 0.3}
ITEM_GROWTH |= {"item_intercept_sd": 0.6, "item_growth_sd": 0.3}
CASES = {
    "N 100, K 1, 10 items": case(100, 10, 1, truth={"kind": "saturated"}),
    "N 1,000, K 5, 30 items, G-DINA": case(1000, 30, 5, fit=SATURATED),
    "N 10,000, the same": case(10_000, 30, 5, fit=SATURATED),
    "N 100,000, the same": case(100_000, 30, 5, fit=SATURATED),
    "N 100,000, K 8, 40 items, G-DINA": case(100_000, 40, 8, fit=SATURATED),
    "N 2,000, K 5, 500 items, 30% missing": case(2000, 500, 5, missing=0.3),
    "N 2,000, K 10, 50 items, G-DINA": case(2000, 50, 10, fit=SATURATED),
    "N 1,000, K 15, 60 items, higher-order": case(1000, 60, 15),
    "N 1,000, K 15, 60 items, saturated": case(1000, 60, 15, fit={"attributes": "saturated"}),
    "N 2,000, K 5, trait on a continuous covariate": case(2000, 30, 5, covariates={"z": NORMAL}),
    "N 2,000, K 5, continuous covariate on items": case(
        2000, 30, 5, covariates={"z": NORMAL}, fit={"items": {"kind": "dina", "covariates": ["z"]}}
    ),
    "N 1,000, K 5 × 4 occasions, per attribute": case(1000, 30, 5, 4, GROWTH),
    "N 1,000, K 10 × 2 occasions, per attribute": case(1000, 40, 10, 2, GROWTH),
    "N 1,000, K 5 × 3, continuous covariate": case(
        1000, 30, 5, 3, GROWTH, covariates={"z": NORMAL}
    ),
    "N 1,000, K 5 × 3, shared, continuous covariate": case(
        1000, 30, 5, 3, SHARED, covariates={"z": NORMAL}
    ),
    "N 10,000, K 5 × 3, treatment": case(10_000, 30, 5, 3, GROWTH, covariates={"z": BINARY}),
    "N 1,000, K 4 × 12, shared, dropout": case(1000, 20, 4, 12, SHARED, dropout=0.05),
    "N 1,000, K 4 × 12, one attribute per item": case(1000, 20, 4, 12, GROWTH, per_item=1),
    "N 1,000, K 4 × 3, transition by treatment": case(
        1000, 20, 4, 3, {"kind": "transition"}, covariates={"z": BINARY}
    ),
    "N 1,000, K 3 × 3, item-level growth": case(
        1000, 15, 3, 3, items=ITEM_GROWTH, fit={"items": {"kind": "dina", "growth": True}}
    ),
}


def measure(name):
    design, model = CASES[name]
    data = simulate(**design)[0]
    covariates = None if data.covariates is None else pd.DataFrame(data.covariates, columns=["z"])
    simstudy.fit(np.eye(3), np.ones((3, 1)), starts=1)  # imports are not the fit's cost
    times = [time.process_time()]
    simstudy.fit(data.responses, data.q_matrix, covariates=covariates, starts=1, **model)
    times.append(time.process_time())
    fit = simstudy.fit(data.responses, data.q_matrix, covariates=covariates, **model)
    for step in (lambda: None, lambda: fit.parameters, lambda: fit.mastery):
        step()
        times.append(time.process_time())
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return *(f"{seconds:.3g}" for seconds in np.diff(times)), f"{megabytes:.0f}", fit.converged


def main(pattern=""):
    table = Table(
        "Sizes, in seconds",
        *("Case", "One start", "Default starts", "Standard errors", "Mastery"),
        *("Peak MB", "Converged"),
    )
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for name in filter(lambda name: pattern in name, CASES):
            table.row(name, *pool.submit(measure, name).result())
