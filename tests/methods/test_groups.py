"""Groups, items that differ, and fixed items: generated, fitted, saved and scored."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from modelling import simulate
from scipy.special import expit, logit

import simstudy
from simstudy.errors import InputError
from simstudy.methods.estimator import estimate
from simstudy.methods.from_fit import expand
from simstudy.methods.key_checks import check_estimator, check_generator

CASES = [
    case
    for case in json.loads((reference.SIMULATED / "designs.json").read_text())
    if case["data"] == "groups" or isinstance(case["fit"]["items"], dict)
]
Q = np.vstack([*[np.eye(2)] * 3, np.ones((2, 2))]).astype(int).tolist()
ITEMS = {"kind": "dina", "guess": 0.2, "slip": 0.1}
DESIGN = {"n_persons": 3000, "q_matrix": Q, "items": ITEMS, "covariates": {"sex": "binary"}}
BY_SEX = {"kind": "dina", "differ": {"by": "sex", "items": ["item3", "item11"]}}


def files(name):
    return reference.folder(name) / "responses.csv", reference.folder(name) / "q.csv"


def truth_of(**keys):
    return simulate(**DESIGN | keys)[1].parameters


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case['data']}-{case['n_parameters']}")
def test_fits_match_enumeration_and_are_saved_whole(case):
    fit = simstudy.fit(*files(case["data"]), **case["fit"])
    assert fit.log_likelihood == pytest.approx(case["log_likelihood"], abs=0.005)
    assert fit.n_parameters == case["n_parameters"]
    pd.testing.assert_frame_equal(fit.score(files(case["data"])[0]).mastery, fit.mastery, atol=1e-6)


def test_true_values_by_level_and_in_logits():
    differ = [
        {"by": "sex", "items": ["item1", "item2"], "guess": [0.1, {"item2": 0.4}]},
        {"by": "occasion", "items": "item2", "shift": [0, 0.5, -1]},
    ]
    drawn = {"kind": "uniform", "low": 0.05, "high": 0.2}
    true = truth_of(n_occasions=3, items=ITEMS | {"slip": drawn, "differ": differ})
    assert [true[f"guess[item1,sex={sex}]"] for sex in (0, 1)] == [0.1, 0.2]
    assert true["guess[item2,t3,sex=1]"] == pytest.approx(expit(logit(0.4) - 1))
    assert true["slip[item1,sex=0]"] == true["slip[item1,sex=1]"] != true["slip[item3]"]


@pytest.mark.parametrize("kind", ["acdm", "rrum", "llm", "gdina"])
def test_a_shift_moves_the_ends_of_any_item(kind):
    true = truth_of(items=ITEMS | {"kind": kind, "differ": {"by": "sex", "shift": 0.7}})
    ends = [true[f"probability[item8,sex=1,{pattern}]"] for pattern in ("00", "11")]
    assert ends == pytest.approx(expit(logit([0.2, 0.9]) + 0.7))


@pytest.mark.parametrize(
    "attributes",
    [
        {"kind": "saturated"},
        {"kind": "independent", "covariate_on_intercept": 1.0},
        {"kind": "independent", "differ": {"by": "arm", "intercept": [-1, 0, [1, 0.5]]}},
    ],
)
def test_every_estimate_meets_its_true_value(attributes):
    others = {"age": "normal"} if "differ" in attributes else {}
    data, truth = simulate(
        **DESIGN
        | {
            "covariates": {"arm": {"kind": "categorical", "levels": ["c", "a", "b"]}} | others,
            "items": ITEMS | {"differ": {"by": "arm", "items": "item1", "shift": [0, 1, -1]}},
            "attributes": attributes,
        }
    )
    items = {"kind": "dina", "differ": {"by": "arm", "items": ["item1", "item2"]}}
    found = estimate(data, np.random.default_rng(0), truth, items=items, start_at_truth=True)
    true = {**truth.parameters, **found.true_values}
    assert max(abs(v - true[name]) / found.se[name] for name, v in found.parameters.items()) < 4
    assert found.measures["item_rmse"] < 0.03
    if "differ" in attributes:
        assert true["prevalence[A2,arm=a=0,arm=b=1]"] == pytest.approx(expit(0.5))


def test_every_group_is_known_beside_many_covariates():
    covariates = {"a": "binary", "x": "normal", "y": "normal", "z": "normal"}
    true = truth_of(covariates=covariates, items=ITEMS | {"differ": {"by": "a"}})
    assert true["guess[item1,a=1]"] == 0.2


def test_a_saved_fit_generates_with_its_estimates(tmp_path):
    fit = simstudy.fit(*files("groups"), items=BY_SEX)
    fit.save(tmp_path / "fit", formats=[])
    generator = check_generator(expand({"from_fit": "fit"}, tmp_path), tmp_path)
    true, found = simulate(**generator)[1], fit.parameters.set_index("parameter")["estimate"]
    for name in "guess[item3,sex=b]", "prevalence[A2,sex=b]":
        assert true[name.replace("=b", "=b=1")] == pytest.approx(found[name])
    fixed = {"items": BY_SEX | {"fixed": "fit"}}
    data, truth = simulate(**generator)
    keys = check_estimator(fixed, generator, tmp_path)
    again = estimate(data, np.random.default_rng(0), truth, **keys)
    assert again.n_parameters == 14
    assert again.measures["item_rmse"] < 1e-9


def test_models_nest_across_groups_and_layouts():
    models = {
        "one": {"items": "dina", "covariates": []},
        "two": {"items": "dina"},
        "some": {"items": BY_SEX},
        "other": {"items": {"kind": "dina", "differ": {"by": "sex", "items": "item1"}}},
    }
    tests = simstudy.analyse(*files("groups"), models=models).likelihood_ratio
    assert tests.set_index(["model", "against"])["df"].to_dict() == {
        ("one", "two"): 7,
        ("one", "some"): 11,
        ("one", "other"): 9,
        ("two", "some"): 4,
        ("two", "other"): 2,
    }


def test_the_usual_models_all_have_the_groups():
    analysis = simstudy.analyse(*files("groups"), items=BY_SEX)
    assert list(analysis.fits) == ["dina saturated + sex", "dina higher_order_1pl + sex"]
    assert not analysis.left_out


def test_growth_by_group_is_reported_for_each():
    table = reference.responses("learning").assign(year=lambda table: table["id"] % 3 + 1)
    attributes = {"kind": "latent_growth", "effects": "shared", "differ": {"by": "year"}}
    fit = simstudy.fit(table, files("learning")[1], items="dina", attributes=attributes, dif=False)
    assert fit.effects["parameter"].iloc[-1] == "growth[A3,year=3]"
    assert not any("nobody has" in text for text in fit.cautions)
    pd.testing.assert_frame_equal(fit.score(table).mastery, fit.mastery, atol=1e-4)


def test_what_assumes_common_items_is_withheld():
    fit = simstudy.fit(*files("groups"), items=BY_SEX)
    assert "differ by group" in fit.unavailable["m2"]
    with pytest.raises(InputError, match="one q-vector"):
        fit.validate_q()


def test_a_group_without_items_is_not_scored():
    table = reference.responses("groups").assign(year=np.arange(1600) % 3)
    items = {"kind": "dina", "differ": {"by": "year", "items": "item1"}}
    fit = simstudy.fit(table, files("groups")[1], items=items, attributes="independent")
    with pytest.raises(InputError, match="no parameters for the group 3"):
        fit.score(table.assign(year=table["year"] + 1))


@pytest.mark.parametrize("kind", ["dina", "gdina", "llm", "rrum"])
def test_items_fixed_at_a_fit_give_that_fit_in_any_order(kind):
    responses, q_matrix = files("survey")[0], reference.q_matrix("survey")
    first = simstudy.fit(responses, q_matrix, items=kind)
    fixed = {"from_fit": first, "items": list(q_matrix.index[1:])}
    again = simstudy.fit(responses, q_matrix.iloc[::-1, ::-1], items={"kind": kind, "fixed": fixed})
    assert again.n_parameters == 7 + 2
    assert again.log_likelihood == pytest.approx(first.log_likelihood, abs=0.005)
    assert again.item_probabilities.dropna()["item"].unique().tolist() == ["item1"]
    assert again.cautions[-1].startswith("Fixed, so without a standard error")


def test_steps_are_not_fixed_at_a_right_or_wrong_items_values():
    responses, q_matrix = reference.responses("groups"), files("groups")[1]
    first = simstudy.fit(responses, q_matrix, items="dina")
    responses["item1"] += responses["item1"] * responses["item2"]
    with pytest.raises(InputError, match="item1 has partial credit here"):
        simstudy.fit(responses, q_matrix, items={"sequential": True, "fixed": first})


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ({"differ": {"by": "age"}}, r"unknown covariate 'age'"),
        ({"differ": {"by": "sex", "items": ["itm1"]}}, r"items.differ.items: unknown item"),
        ({"differ": "occasion"}, r"items.differ.by: there is only one occasion"),
        ({"differ": {"by": "sex", "shift": 1}}, r"items.differ.shift: unknown key"),
        ({"differ": {"by": "sex", "q_matrix": {"item1": [[1, 0]]}}}, r"give 2 rows of 2"),
        ({"fixed": {"guess": 1.2}}, r"items.fixed.guess.item1: 1.2 is not a probability"),
        ({"fixed": {"guess": {"item0": 0.2}}}, r"unknown name 'item0'"),
        ({"fixed": {"probability": {"item8": [0.1, 0.2, 0.1, 0.9]}}}, r"do not follow"),
        ({"kind": "acdm", "fixed": {"slip": 0.1}}, r"slip of item7 is a sum"),
        ({"fixed": "nowhere"}, r"items.fixed: cannot read the saved fit"),
    ],
)
def test_a_bad_fit_is_refused(items, message):
    with pytest.raises(InputError, match=message):
        check_estimator(
            {"items": {"kind": "dina"} | items}, check_generator(DESIGN, Path()), Path()
        )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"items": ITEMS | {"differ": {"by": "sex", "shift": [0, 1, 2]}}}, r"each of the 2 groups"),
        ({"items": ITEMS | {"differ": "sex"}, "n_persons": 2 * 10**7}, r"12,500,000 persons"),
        ({"items": ITEMS | {"differ": {"by": "sex", "shfit": 1}}}, r"Did you mean 'shift'"),
        ({"attributes": {"kind": "independent", "differ": {"by": "sex", "intercept": 1}}}, r"list"),
        ({"attributes": {"kind": "saturated", "differ": {"by": "sex", "x": [1, 2]}}}, r"key 'x'"),
    ],
)
def test_a_bad_design_is_refused(keys, message):
    with pytest.raises(InputError, match=message):
        check_generator(DESIGN | keys, Path())
