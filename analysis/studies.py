"""The studies behind the papers' tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

import simstudy

Runs = Mapping[str, "simstudy.Run"]

GROWTH_MODELS = {"unconditional": "Unconditional LG-CDM", "conditional": "Conditional LG-CDM"}
LIN_MODELS = GROWTH_MODELS | {"rdina": "RDINA", "rdina_covariate": "RDINA with covariate"}
ZHANG_MODELS = {"saturated": "Saturated", "rasch": "Rasch", "1pl": "1PL", "2pl": "2PL"}
READINGS = {"per_attribute": "per-attribute effects", "shared": "shared effects"}


def _without_errors(*models: str) -> list[str]:
    """No table of Lin et al. uses standard errors. The rank check is still made."""
    return [f"fit.{model}.standard_errors=false" for model in models]


# Name -> overrides. Cross-fitting holds Study I's fits at N = 2000, so they are not made twice.
STUDIES = {
    "de_la_torre": [],
    "higher_order": [],
    "zhang_validation": [],
    "lgcdm_study1": ["grid.n=[1000]", *_without_errors("lgcdm")],
    "lgcdm_crossfit": _without_errors(*LIN_MODELS),
    "lgcdm_study2": _without_errors("lgcdm"),
}


def run_all(folder: Path, cluster: Any, keys: Mapping[str, Any]) -> Runs:
    return {
        name: simstudy.run(name, *overrides, cluster=cluster, out=folder / name, **keys)
        for name, overrides in STUDIES.items()
    }


def study1(runs: Runs, summary: str) -> pd.DataFrame:
    """A summary, such as `recovery`, of Study I at both sample sizes."""
    small, large = (getattr(runs[name], summary)() for name in ("lgcdm_study1", "lgcdm_crossfit"))
    large = large[large["model"] == large["generating"]].assign(model="lgcdm")
    return pd.concat([small, large], ignore_index=True)


def where(frame: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """The rows that have these values; a list means any of its own, in its order."""
    for column, value in values.items():
        wanted = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
        frame = pd.concat([frame[frame[column] == each] for each in wanted])
    return frame
