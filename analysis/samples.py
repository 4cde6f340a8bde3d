"""The papers' real-data analyses. Their data are not public, so one simulated sample stands in."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

import simstudy

from .studies import READINGS, ZHANG_MODELS, Runs

ZHANG_ATTRIBUTES = ["B1", "B2", "B3", "B4"]
Exhibit = Any  # a Table or a Figure


@dataclass(frozen=True)
class Sample:
    """The keywords of `simstudy.analyse` that give the data, and a note on where they are from."""

    keys: Mapping[str, Any]
    source: str

    @classmethod
    def own(cls, keys: Mapping[str, Any]) -> "Sample":
        given = keys["responses"]
        name = Path(given).name if isinstance(given, str | Path) else "given by the user"
        return cls(keys, f"Data: {name}.")


def first_data(run: "simstudy.Run", **levels: Any) -> "simstudy.Data":
    """Replication 1 of the first condition that has these levels."""
    name = next(name for name, own in run.conditions.items() if levels.items() <= own.items())
    return simstudy.replay(run.path, condition=name, replication=1, models=[]).data


def q_matrix(data: "simstudy.Data") -> pd.DataFrame:
    items = pd.Index(data.item_names or [], name="Item")
    return pd.DataFrame(data.q_matrix.astype(int), items, list(data.attribute_names or []))


def simulated_lin(runs: Runs) -> Sample:
    data = first_data(runs["lgcdm_study1"], effects="per_attribute", generating="conditional")
    covariates = pd.DataFrame(data.covariates, columns=data.covariate_names)
    return Sample(
        {"responses": data.responses, "q_matrix": q_matrix(data), "covariates": covariates},
        "Stand-in data: the first sample of Study I (conditional model, per-attribute effects, "
        f"N = {len(data.responses)}).",
    )


def simulated_zhang(runs: Runs) -> Sample:
    data = first_data(runs["zhang_validation"])
    initial = q_matrix(data).set_axis(ZHANG_ATTRIBUTES, axis=1)
    initial.iloc[[0, 2], 0] = 1  # the experts had B1 in items 1 and 3
    return Sample(
        {"responses": data.responses, "q_matrix": initial},
        f"Stand-in data: the first sample (N = {len(data.responses)}) drawn from the paper's "
        "estimates.",
    )


def lin_exhibits(sample: Sample) -> list[Exhibit]:
    """Tables 1 to 4: both models, under both readings of the random effects."""
    models: dict[str, dict[str, Any]] = {}
    for effects, reading in READINGS.items():
        attributes: dict[str, Any] = {"kind": "latent_growth", "effects": effects}
        name = f"Unconditional, {reading}"
        models[name] = {"items": "rdina", "attributes": attributes, "covariates": []}
        if sample.keys.get("covariates") is not None:
            attributes = {**attributes, "fixed": {"covariate_on_growth": 0}}
            name = f"Conditional, {reading}"
            models[name] = {"items": "rdina", "attributes": attributes}
    keys = {"method": "pm", "starts": 100, **sample.keys}
    document = simstudy.analyse(models=models, **keys).document()
    numbers = {
        "classification": 1,
        "prevalence": 2,
        "item_parameters": 3,
        "attribute_parameters": 4,
    }
    return _renumbered(document, simstudy.Table, numbers, sample.source)


def zhang_exhibits(sample: Sample) -> list[Exhibit]:
    """Tables 3 to 7 and Figures 1 to 3: choose by BIC, validate the Q-matrix, and fit again."""
    models = {
        label: {"items": "gdina", "attributes": f"higher_order_{name}"}
        for name, label in ZHANG_MODELS.items()
    }
    models[ZHANG_MODELS["saturated"]]["attributes"] = "saturated"
    initial = simstudy.analyse(models=models, **{"choose": "bic", **sample.keys})
    validated = {"q_matrix": initial.fit.validate_q().wald, "choose": initial.chosen}
    chosen = {initial.chosen: models[initial.chosen]}
    final = simstudy.analyse(models=chosen, **{**sample.keys, **validated}).document()
    note = (
        f"{sample.source} From the {initial.chosen} model, with every change that the stepwise "
        "Wald method suggested."
    )
    before = {"q_matrix": 3, "comparison": 4, "q_changes": 5}
    return [
        *_renumbered(initial.document(), simstudy.Table, before, sample.source),
        *_renumbered(final, simstudy.Figure, {"prevalence": 1, "class_shares": 2}, note),
        *_renumbered(final, simstudy.Table, {"item_probabilities": 6, "examples": 7}, note),
        *_renumbered(final, simstudy.Figure, {"examples": 3}, note),
    ]


def _renumbered(
    document: "simstudy.Document", kind: type, numbers: Mapping[str, int], note: str
) -> list[Exhibit]:
    found = {part.name: part for part in document.all(kind)}
    return [
        numbered(found[name], str(number), notes=[*found[name].notes, note])
        if name in found
        else f"{kind.__name__} {number} has no content for these data."
        for name, number in numbers.items()
    ]


def numbered(part: Exhibit, number: str, **changes: Any) -> Exhibit:
    """Files are named by the paper's number, as in table5.tex."""
    return replace(part, number=number, name=f"{type(part).__name__.lower()}{number}", **changes)
