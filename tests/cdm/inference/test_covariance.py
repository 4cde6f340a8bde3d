"""Each kind of covariance, and Wald tests, against a DINA likelihood that is written out here."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import reference
from modelling import as_data, block, fit, simulate
from scipy import stats
from scipy.linalg import block_diag

from simstudy.cdm.fitted import fit_model
from simstudy.cdm.inference.hypotheses import parse
from simstudy.cdm.inference.wald import wald_test

Q = np.array([[1, 0], [0, 1], [1, 1]] * 3)
PROFILES = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
NAMES = [f"{block}[item{j}]" for j in range(1, 10) for block in ("guess", "slip")]
NAMES += [f"class_probability[{label}]" for label in ("10", "01", "11")]
N = 600


@cache
def fitted_to(design="simple"):
    items = {"kind": "dina", "guess": 0.2, "slip": 0.15}
    keys = {"n_occasions": 2} if design == "repeated" else {}
    data = simulate(n_persons=N, q_matrix=Q.tolist(), items=items, missing=0.1, **keys)[0]
    fitted, rng = fit(data, items="dina", starts=1), np.random.default_rng(1)
    if design in ("simple", "repeated"):
        return fitted
    weights = rng.uniform(0.2, 2, N)
    nests = rng.integers(40, size=N) if design == "nested" else None
    sampled = replace(fitted.observations, weights=weights / weights.mean(), nests=nests)
    return fit_model(fitted.model, sampled, rng, 1)


def by_person(theta, responses):
    capable = Q.sum(axis=1) == (PROFILES @ Q.T)
    right = np.where(capable, 1 - theta[1:18:2], theta[:18:2])
    logs = (responses == 1) @ np.log(right).T + (responses == 0) @ np.log(1 - right).T
    return np.log(np.exp(logs) @ [1 - theta[18:].sum(), *theta[18:]]).sum(axis=1)


def slopes(function, theta):
    steps = 1e-4 * np.eye(len(theta))
    return np.array([function(theta + step) - function(theta - step) for step in steps]) / 2e-4


def places_and_values(fitted):
    places = np.array([fitted.estimates.names.index(name) for name in NAMES])
    return places, fitted.estimates.values[places]


@cache
def by_hand(design):
    fitted = fitted_to(design)
    theta, given = places_and_values(fitted)[1], fitted.observations
    weights = 1 if given.weights is None else given.weights

    def scores_at(point):
        return slopes(lambda t: weights * by_person(t, given.responses), point)

    scores = scores_at(theta) @ (given.units[:, None] == np.arange(given.n_units))
    outer, bread = scores @ scores.T, np.linalg.inv(-slopes(lambda t: scores_at(t).sum(1), theta))
    blocks = [outer[j : j + 2, j : j + 2] for j in range(0, 18, 2)]
    correction = given.n_units / (given.n_units - 1) if given.sampling else 1
    return {
        "observed": bread,
        "outer_product": np.linalg.inv(outer),
        "sandwich": bread @ outer @ bread * correction,
        "item": np.linalg.inv(block_diag(*blocks, outer[18:, 18:])),
    }


def assert_covariance(design, kind, expected):
    fitted = fitted_to(design)
    root = fitted.covariance_root(places_and_values(fitted)[0], kind)
    errors = np.sqrt(np.diagonal(expected))
    assert np.abs((root @ root.T - expected) / np.outer(errors, errors)).max() < 2e-3


@pytest.mark.parametrize("kind", ["observed", "outer_product", "sandwich", "item"])
def test_each_kind_of_covariance(kind):
    assert_covariance("simple", kind, by_hand("simple")[kind])


@pytest.mark.parametrize(
    ("design", "kind"), [("repeated", "sandwich"), ("weighted", "observed"), ("nested", "item")]
)
def test_the_sandwich_sums_scores_by_unit(design, kind):
    assert_covariance(design, kind, by_hand(design)["sandwich"])


@pytest.mark.parametrize(("design", "kind"), [("simple", "observed"), ("nested", "sandwich")])
def test_a_joint_test_ignores_what_follows_from_the_rest(design, kind):
    fitted = fitted_to(design)
    texts = ["guess[item1] = guess[item2] = guess[item3]", "guess[item1] = guess[item3]"]
    test = fitted.wald(parse(texts, fitted.estimates.names))
    weights = np.zeros((2, len(NAMES)))
    weights[:, [0, 2, 4]] = [[1, -1, 0], [0, 1, -1]]
    gaps = weights @ places_and_values(fitted)[1]
    chi2 = gaps @ np.linalg.solve(weights @ by_hand(design)[kind] @ weights.T, gaps)
    p = stats.chi2.sf(chi2, 2) if design == "simple" else stats.f.sf(chi2 / 2 * 38 / 39, 2, 38)
    assert (test.df, test.p) == (2, pytest.approx(p, rel=5e-3))


def test_a_joint_test_of_means_over_few_units_holds_its_level():
    draws = np.random.default_rng(0).standard_normal((2000, 5, 10))
    roots = (draws - draws.mean(axis=2, keepdims=True)) / np.sqrt(10 * 9)
    p = [wald_test(mean, root, 9).p for mean, root in zip(draws.mean(axis=2), roots, strict=True)]
    assert stats.kstest(p, "uniform").pvalue > 0.001


def test_a_joint_test_needs_four_classes_for_each_constraint():
    fitted = fitted_to("nested")
    assert fitted.wald(parse("guess = 0.2", fitted.estimates.names)).denominator_df == 40 - 9
    test = fitted.wald(parse(["guess = 0.2", "slip = 0.15"], fitted.estimates.names))
    assert np.isnan(test.p)
    assert "needs 72 classes" in test.caution


def test_shares_that_sum_to_one_lose_a_degree_of_freedom():
    fitted = fitted_to()
    assert fitted.wald(parse("class_probability = 0.25", fitted.estimates.names)).df == 3
    impossible = fitted.wald(parse("class_probability = 0.2", fitted.estimates.names))
    assert np.isnan(impossible.p)
    assert "depend on each other" in impossible.caution


def test_a_null_on_a_boundary_is_cautioned():
    fitted = fitted_to()
    assert "not χ²" in fitted.wald(parse("guess[item1]", fitted.estimates.names)).caution


def test_item_by_item_errors_are_those_of_gdina():
    """GDINA's coef(fit, "gs", withSE = TRUE, SE.type = 1), for items 1, 15 and 30."""
    q_matrix = reference.q_matrix("dina30")
    fitted = fit(as_data(reference.responses("dina30")[q_matrix.index], q_matrix), items="dina")
    errors = [block(fitted, name, fitted.standard_errors("item")) for name in ("guess", "slip")]
    expected = [[0.024803, 0.015940, 0.015404], [0.017331, 0.019566, 0.032149]]
    assert np.array(errors)[:, [0, 14, 29]] == pytest.approx(np.array(expected), abs=1e-5)
