"""loglinear, higher_order_growth and the transition models, as users meet them."""

import json
from copy import copy
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import reference
from modelling import simulate

import simstudy
from simstudy.cdm.fitted import fit_model
from simstudy.cdm.foundations.geometry import Metric, project
from simstudy.cdm.foundations.setting import make_setting
from simstudy.cdm.foundations.values import Values
from simstudy.cdm.inference.nested_models import nesting
from simstudy.cdm.model import Model
from simstudy.errors import InputError
from simstudy.methods.model_parts import build_model

CASES = [
    case
    for case in json.loads((reference.SIMULATED / "designs.json").read_text())
    if case["data"] in ("learning", "traits") or case["fit"].get("attributes") == "loglinear"
]
Q = np.vstack([*[np.eye(2)] * 4, np.ones((1, 2))]).astype(int).tolist()
DESIGN = {"q_matrix": Q, "items": {"kind": "dina", "guess": 0.1, "slip": 0.1}, "n_occasions": 3}
TRAITS = {"kind": "higher_order_growth"}
LOGISTIC = {"kind": "logistic_transition"}
NO_LOSS = {"forgetting": False}


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['data']}-{case['n_parameters']}")
def test_fits_match_enumeration(case):
    files = (reference.folder(case["data"]) / name for name in ("responses.csv", "q.csv"))
    fit = simstudy.fit(*files, **case["fit"])
    assert fit.log_likelihood == pytest.approx(case["log_likelihood"], abs=0.005)
    assert fit.n_parameters == case["n_parameters"]
    for block, rows in fit.parameters.groupby("block"):
        if block in case:
            assert rows["estimate"].tolist() == pytest.approx(case[block], abs=0.003)


@pytest.mark.parametrize(
    "attributes",
    [
        TRAITS,
        TRAITS | {"structure": "first_order"},
        LOGISTIC | {"trait": True},
        LOGISTIC | NO_LOSS,
        {"kind": "transition"} | NO_LOSS,
    ],
    ids=str,
)
def test_a_saved_fit_scores_and_generates_as_the_fit_does(attributes):
    dose = {"dose": {"kind": "discrete", "values": [10, 30, 40], "p": [0.3, 0.3, 0.4]}}
    data, _ = simulate(n_persons=400, attributes=attributes, covariates=dose, **DESIGN)
    dose = {"dose": data.covariates[:, 0]}
    keys = {"items": "dina", "attributes": attributes, "covariates": dose, "starts": 1}
    fit = simstudy.fit(data.responses, Q, **keys)
    scored = fit.score(data.responses, covariates=dose)
    pd.testing.assert_frame_equal(scored.mastery, fit.mastery, atol=1e-3)
    truth = simulate(**fit.saved_form["generate"])[1].parameters
    found = fit.parameters[~fit.parameters["boundary"]]
    assert found["parameter"].map(truth).tolist() == pytest.approx(found["estimate"], abs=1e-4)


@pytest.mark.parametrize("attributes", [TRAITS, LOGISTIC], ids=str)
def test_a_covariates_origin_and_unit_change_no_posterior_mode(attributes):
    normal = {"z": {"kind": "normal", "mean": 0, "sd": 1}}
    design = DESIGN | {"n_occasions": 2, "covariates": normal, "attributes": attributes}
    data, _ = simulate(n_persons=200, **design)
    keys = {"items": "dina", "attributes": attributes, "method": "pm", "starts": 1}
    first, second = (
        simstudy.fit(data.responses, Q, covariates={"z": z}, **keys).log_likelihood
        for z in (data.covariates[:, 0], 2000 + 300 * data.covariates[:, 0])
    )
    assert first == pytest.approx(second, abs=0.01)


@pytest.mark.parametrize("start_at_limits", [False, True])
def test_traits_behind_uncorrelated_attributes_converge_where_the_lattice_holds(start_at_limits):
    q_matrix = np.vstack([*[np.eye(3)] * 3, 1 - np.eye(3)]).tolist()
    data, _ = simulate(n_persons=500, attributes=LOGISTIC, **DESIGN | {"q_matrix": q_matrix})
    found = simstudy.fit(data.responses, q_matrix, items="dina", attributes=TRAITS, starts=1).fitted
    if start_at_limits:
        values = Values({"slope": [10, 0.05, 0.05], "trait_sd": [6, 10], "trait_mean": [1, 4]})
        x = np.append(found.model.split(found.x)[0], found.model.attributes.parameters(values))
        found = fit_model(found.model, found.observations, np.random.default_rng(0), 1, first=x)
    assert found.maximum.converged
    finer = copy(found.model.attributes)
    finer.rule = (60,)
    exact = Model(found.model.items, finer).evaluate(found.x[None], found.sample).log_likelihood
    assert found.maximum.log_likelihood == pytest.approx(exact[0], abs=0.1)


def test_slopes_and_sds_come_back_within_their_limits_together():
    part = build_model("dina", TRAITS, make_setting(Q, 3)).attributes
    x = part.parameters(Values({"slope": [10, 1], "trait_sd": 10}))[None] * 1.2
    root = np.random.default_rng(0).standard_normal((part.size, 2 * part.size))
    found = project(x, part.limits, Metric.inverse_of([(root @ root.T)[None, None]]))[0]
    assert all(limit.slack(found).min() > -1e-8 for limit in part.limits)


def test_which_models_are_special_cases():
    models = {
        "independent": "independent",
        "pairs": "loglinear",
        "saturated": "saturated",
        "one trait": "higher_order_1pl",
        "first order": TRAITS | {"structure": "first_order"},
        "traits": TRAITS,
        "gains": LOGISTIC | NO_LOSS,
        "logistic": LOGISTIC,
        "with trait": LOGISTIC | {"trait": True},
        "no loss": {"kind": "transition"} | NO_LOSS,
        "chain": "transition",
    }
    setting = make_setting(np.eye(3), 3)
    built = {name: build_model("dina", spec, setting) for name, spec in models.items()}
    found = {name: {} for name in models}
    for special, general in permutations(models, 2):
        if where := nesting(built[special], built[general]):
            found[general][special] = where[0]  # inside, or on a boundary
    assert found["pairs"] == {"independent": "i"}
    assert found["saturated"] == {"independent": "i", "pairs": "i", "one trait": "i"}
    assert found["traits"] == {"independent": "b", "one trait": "i", "first order": "i"}
    assert found["gains"] == {}
    assert found["logistic"] == {"independent": "i", "gains": "b"}
    assert found["with trait"] == {"independent": "b", "gains": "b", "logistic": "b"}
    assert found["no loss"] == {"gains": "i"}
    over_time = {"gains": "b", "logistic": "i", "no loss": "b"}
    assert found["chain"] == dict.fromkeys(list(models)[:4], "i") | over_time


@pytest.mark.parametrize(
    ("attributes", "n_attributes", "n_occasions", "message"),
    [
        (TRAITS, 2, 1, "two or more occasions"),
        (LOGISTIC, 2, 1, "two or more occasions"),
        (TRAITS, 1, 3, "behind one attribute"),
        (TRAITS, 13, 3, "allows 12 attributes"),
        (TRAITS | {"structure": "unstructured"}, 2, 5, "Use first_order"),
        (LOGISTIC | {"trait": True}, 12, 3, "allows 11 attributes"),
        ({"kind": "loglinear", "order": 3}, 15, 1, "lower order"),
        ({"kind": "loglinear", "order": 0}, 3, 1, "at least 1"),
    ],
)
def test_limits(attributes, n_attributes, n_occasions, message):
    with pytest.raises(InputError, match=message):
        build_model("dina", attributes, make_setting(np.eye(n_attributes), n_occasions))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        (TRAITS | {"trait_correlation": 1}, "not from −0.98 to 0.98"),
        (TRAITS | {"trait_correlation": [0.9, -0.9, 0.9]}, "contradict each other"),
        (TRAITS | {"trait_sd": 0}, "from 0.1 to 10"),
        (LOGISTIC | NO_LOSS | {"loss_logit": -1}, "loss_logit"),
        ({"kind": "transition", "transition_probability": [0.25] * 4} | NO_LOSS, "be lost"),
    ],
)
def test_true_values_that_the_model_cannot_have(attributes, message):
    with pytest.raises(InputError, match=message):
        simulate(n_persons=10, attributes=attributes, **DESIGN)
