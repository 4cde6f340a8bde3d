"""A study's `tests`: refusals, tables, stored runs and plans."""

from copy import deepcopy

import numpy as np
import pytest
from scipy import stats

import simstudy
from simstudy import InputError
from simstudy.config.pipeline import read_study

Q = [[1, 0], [0, 1], [1, 1]] * 3
DINA = {"kind": "dina", "guess": 0.15, "slip": 0.15}
STUDY = {
    "replications": 8,
    "grid": {"effect": [0, 1.5]},
    "generate": {
        "n_persons": 400,
        "q_matrix": Q,
        "items": DINA,
        "covariates": {"z": {"kind": "binary", "p": 0.5}},
        "attributes": {
            "kind": "higher_order_rasch",
            "intercept": 0,
            "covariate_on_trait": "${grid.effect}",
        },
    },
    "fit": {
        "plain": {"items": "dina", "attributes": "higher_order_rasch", "starts": 1},
        "full": {
            "items": "dina",
            "attributes": "higher_order_rasch",
            "covariates": ["z"],
            "starts": 1,
        },
    },
    "tests": {
        "joint": {"wald": "covariate_on_trait"},
        "ratio": {"likelihood_ratio": ["plain", "full"]},
    },
}
QUIET = {"cluster": "serial", "progress": False}


def study(**keys):
    return deepcopy(STUDY | keys)


def test_rejections_are_type_1_errors_or_power(tmp_path):
    run = simstudy.run(study(), out=tmp_path, **QUIET)
    found = run.tests(level=0.5).set_index(["effect", "test"])
    assert list(found["rate"]) == ["type_1_error"] * 2 + ["power"] * 2
    assert list(found["model"]) == ["full", "plain"] * 2
    effect = run.estimates.query("effect == 0 and block == 'covariate_on_trait'")
    fits = run.fits.query("effect == 0").pivot(index="replication", columns="model")
    chi2 = {
        "joint": (effect["estimate"] / effect["se"]) ** 2,
        "ratio": 2 * (fits["log_likelihood", "full"] - fits["log_likelihood", "plain"]),
    }
    for test, values in chi2.items():
        share = (stats.chi2.sf(values, 1) <= 0.5).mean()
        expected = share, np.sqrt(share * (1 - share) / 8)
        assert tuple(found.loc[(0, test), ["rejection", "rejection_mcse"]]) == pytest.approx(
            expected
        )
    assert (run.tests().query("effect > 0")["rejection"] == 1).all()
    assert "plain vs full" in run.summary()
    assert "test_p" not in set(run.other_measures()["measure"])
    assert (tmp_path / "report" / "tests.csv").exists()


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ({"wald": "covariate_on_trai"}, "Did you mean 'covariate_on_trait'"),
        ({"wald": "covariate_on_trait", "model": "plain"}, "In plain, there is no parameter"),
        ({"wald": "1 = 1"}, "names no parameter"),
        ({"wald": None}, "give a block"),
        ({"walt": "guess"}, "Did you mean 'wald'"),
        ({"likelihood_ratio": ["full", "plain"]}, r"special case first: \[plain, full\]"),
        ({"likelihood_ratio": ["dino", "full"]}, "dino is not nested in full"),
        ({"likelihood_ratio": ["other_q", "full"]}, "not nested"),
        ({"likelihood_ratio": ["mode", "full"]}, "different priors"),
        ({"likelihood_ratio": ["as_wrong", "full"]}, "different responses"),
        ({"likelihood_ratio": ["plain"]}, "name two models"),
        ({"likelihood_ratio": ["plain", "ful"]}, "unknown model 'ful'"),
        ("guess", "give one test"),
    ],
)
def test_a_bad_test_is_refused_before_any_work(tmp_path, test, message):
    plain = STUDY["fit"]["plain"]
    more = {"dino": plain | {"items": "dino"}, "other_q": plain | {"q_matrix": [[1, 1], *Q[1:]]}}
    more |= {"mode": plain | {"method": "pm"}, "as_wrong": plain | {"missing_as_wrong": True}}
    with pytest.raises(InputError, match=f"tests.mine.*{message}"):
        simstudy.run(study(fit=more | STUDY["fit"], tests={"mine": test}), out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_study_compares_likelihoods_only_as_far_as_they_are_comparable(tmp_path):
    q_matrix = [[1, 0, 0], [1, 1, 0], [1, 0, 1]] * 3  # DINA has 5 classes, so 1 df is left
    generate = {"n_persons": 400, "q_matrix": q_matrix, "items": DINA, "missing": 0.1}
    dina = {"items": "dina", "starts": 1, "standard_errors": False}
    fit = {"plain": dina | {"attributes": "independent"}, "full": dina}
    fit["as_wrong"] = dina | {"missing_as_wrong": True}
    keys = {"generate": generate, "fit": fit, "tests": {"ratio": STUDY["tests"]["ratio"]}}
    run = simstudy.run({"replications": 12, **keys}, out=tmp_path, **QUIET)
    values = run.fits.pivot(index="replication", columns="model")["log_likelihood"]
    p = stats.chi2.sf(2 * (values["full"] - values["plain"]).astype(float), 1)
    assert run.tests(level=0.5)["rejection"].item() == pytest.approx((p <= 0.5).mean())
    assert list(run.crossfit()["model"]) == ["plain", "full"]


LINEAR = {"kind": "saturated", "hierarchy": [["A1", "A2"]]}


@pytest.mark.parametrize(
    ("truth", "special", "general", "holds"),
    [
        ({}, {"items": "dina"}, {}, True),
        ({"items": DINA | {"kind": "dino"}}, {"items": "dina"}, {}, False),
        ({"attributes": LINEAR}, {"attributes": LINEAR}, {}, True),
        ({}, {"attributes": LINEAR}, {}, False),
        ({}, {"attributes": "independent"}, {}, True),
        ({"attributes": LINEAR}, {"attributes": "independent"}, {}, False),
        ({}, {"items": "dino", "attributes": "independent"}, {"items": "dino"}, None),
    ],
)
def test_the_truth_of_a_special_case_is_worked_out(truth, special, general, holds):
    keys = {
        "generate": {"n_persons": 100, "q_matrix": Q, "items": DINA} | truth,
        "fit": {"special": special, "general": general},
        "tests": {"t": {"likelihood_ratio": ["special", "general"]}},
    }
    (condition,) = read_study(keys, [], {}).study.conditions.values()
    assert condition.likelihood_ratios["t"]["holds"] is holds


def test_items_that_differ_by_group_contain_those_that_do_not():
    same = {"items": "dina", "covariates": ["z"]}
    differing = same | {"items": {"kind": "dina", "differ": {"by": "z", "items": ["item3"]}}}
    keys = study(fit={"plain": same, "full": differing})
    del keys["tests"]["joint"]
    for condition in read_study(keys, [], {}).study.conditions.values():
        test = condition.likelihood_ratios["ratio"]
        assert (test["nesting"], test["holds"]) == ("inside", True)


def test_only_a_wald_test_needs_new_fits(tmp_path):
    def run(*overrides, **tests):
        keys = study(tests=tests, replications=2)
        return simstudy.run(keys, *overrides, out=tmp_path, **QUIET)

    joint, ratio = STUDY["tests"].values()
    seconds = run().fits["seconds"]
    assert list(run(ratio=ratio).tests()["rejection_n"]) == [2, 2]
    assert simstudy.load(tmp_path).fits["seconds"].equals(seconds)
    with pytest.raises(InputError, match=r"tests.joint of fit.full was added.*redo=full"):
        run(joint=joint)
    assert list(run("redo=full", joint=joint).tests()["test"]) == ["joint"] * 2
    changed = {"wald": "covariate_on_trait = 1"}
    for overrides in [], ["grid.effect=[2]"]:
        with pytest.raises(InputError, match=r"tests.joint of fit.full was \['covariate_on_trait'"):
            run(*overrides, joint=changed)
    assert len(run("grid.effect=[2]", joint=joint).tests()) == 3
    assert len(simstudy.run(tmp_path, replications=3, **QUIET).tests()) == 3


def normal(rng, n, mean):
    return rng.normal(mean, 1, n), {"mean": mean}


def fitted_mean(data, rng, free=True, likelihood=True, penalty=0):
    value = -0.5 * ((data - free * data.mean()) ** 2).sum() - penalty
    return simstudy.Estimate(log_likelihood=value if likelihood else None, n_parameters=int(free))


def own_study(mean=0.25, holds=None, **free):
    return {
        "generate": {"_target_": normal, "n": 100, "mean": mean},
        "fit": {
            "zero": {"_target_": fitted_mean, "free": False},
            "free": {"_target_": fitted_mean} | free,
        },
        "tests": {"mean": {"likelihood_ratio": ["zero", "free"], "holds": holds}},
    }


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"likelihood": False}, "free gives no likelihood"),
        ({"free": False}, "no fewer parameters"),
        ({"penalty": 100}, "higher likelihood"),
    ],
)
def test_a_users_estimators_are_tried_first(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        simstudy.run(own_study(**keys), out=tmp_path, **QUIET)


def test_a_plan_finds_the_size_for_a_users_likelihood_ratio(tmp_path):
    keys = {"effect": "mean", "tolerance": 0.2, "start": 100} | QUIET
    sizes = simstudy.plan(own_study(), out=tmp_path / "a", **keys).sizes
    assert sizes["size"][0] == pytest.approx((2.8016 / 0.25) ** 2, rel=0.2)
    with pytest.raises(InputError, match="nothing to detect"):
        simstudy.plan(own_study(0, holds=True), out=tmp_path / "b", **keys)


def test_a_plan_takes_the_model_that_has_a_wald_tests_parameters(tmp_path):
    keys = {"effect": "joint", "tolerance": 0.6, "replications": 12, "min": 50, "start": 100}
    plan = simstudy.plan(study(), out=tmp_path, **keys, **QUIET)
    assert list(plan.sizes["verdict"] == "impossible") == [True, False]
    assert set(simstudy.load(tmp_path).fits["model"]) == {"full"}


def test_a_users_generator_gives_the_names(tmp_path):
    def generator(rng):
        return simstudy.Data(rng.integers(2, size=(50, 9)), np.array(Q)), {}

    with pytest.raises(InputError, match=r"no parameter 'guess\[item10\]'"):
        read_study(
            {"generate": generator, "fit": {"m": {}}},
            [],
            {"tests": {"t": {"wald": "guess[item10]"}}},
        )
