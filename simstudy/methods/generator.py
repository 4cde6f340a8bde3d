"""The built-in generator."""

import json
from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np

from simstudy.cdm.foundations.observations import Observations
from simstudy.errors import checked
from simstudy.methods.design import Design, GeneratorOptions
from simstudy.methods.distributions import Distribution, canonical
from simstudy.methods.q_matrices import RandomQ
from simstudy.study.contracts import Data, Streams, Truth

_designs: dict[tuple[str, float], Design] = {}  # building one costs as much as a small fit


def generate(rng: np.random.Generator, streams: Streams, **keys: Any) -> tuple[Data, Truth]:
    """One data set from checked keys; see `GeneratorOptions`."""
    design = _design(keys, streams)
    setting, n_persons = design.setting.as_given, design.options.n_persons
    covariates, profiles, weights, nests = design.population.sample(n_persons, rng)
    correct = design.items.simulate(design.x_items, profiles, covariates, rng)
    aberrant = np.zeros(n_persons, dtype=bool)
    if design.aberrance:
        correct, aberrant = design.aberrance.disturb(correct, design.setting.layout, rng)
    responses = (rng.random(correct.shape) < correct).astype(float)
    if layout := design.setting.layout:
        responses = layout.collapse(Observations(responses, covariates)).responses
    design.missingness.leave_out(responses, covariates, rng)
    if setting.n_occasions == 1:
        responses, profiles = responses[:, 0], profiles[:, 0]
    data = Data(
        responses,
        setting.q_matrix.copy(),
        covariates if setting.covariate_names else None,
        setting.item_names,
        setting.attribute_names,
        setting.covariate_names or None,
        setting.times.tolist(),
        weights,
        nests,
        copy(setting.steps),
    )
    extra = {"q_matrix": setting.q_matrix.copy(), "design": design, "aberrant": aberrant}
    return data, Truth(dict(design.truth), profiles, design.meanings, extra)


def _design(keys: Mapping[str, Any], streams: Streams) -> Design:
    text = json.dumps(keys, sort_keys=True, default=lambda _: "_target_")
    identity = text, streams("design").random()
    if identity in _designs:
        return _designs[identity]

    def stream(key: str, spec: Distribution | RandomQ) -> np.random.Generator:
        return streams([key, canonical(spec)], spec.per == "replication")

    options = checked(GeneratorOptions, keys)
    q_matrix = options.q_matrix
    if isinstance(q_matrix, Mapping):
        random = checked(RandomQ, q_matrix)
        q_matrix = random.draw(stream("q_matrix", random))
    design = Design(options, q_matrix, lambda key, spec, count: spec.draw(stream(key, spec), count))
    if '"replication"' not in text and '"_target_"' not in text:
        if len(_designs) >= 8:
            _designs.clear()
        _designs[identity] = design
    return design
