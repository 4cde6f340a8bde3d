"""Simulated data have the properties that the design states."""

import numpy as np
import pytest
from modelling import by_name, fit, simulate
from scipy.stats import multivariate_normal, norm

from simstudy.methods.q_matrices import RandomQ, with_wrong_entries

Q = np.vstack([np.eye(3), np.eye(3), 1 - np.eye(3), np.ones(3)]).tolist()
DINA = {"kind": "dina", "guess": 0.2, "slip": 0.1}


def large(**keys):
    return simulate(**{"n_persons": 40_000, "q_matrix": Q, "items": DINA} | keys)


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        (DINA, [0.2, 0.2, 0.9]),
        (DINA | {"kind": "dino"}, [0.2, 0.9, 0.9]),
        (DINA | {"kind": "acdm"}, [0.2, 0.55, 0.9]),
        (DINA | {"kind": "rrum"}, [0.2, 0.18**0.5, 0.9]),
        (DINA | {"kind": "llm"}, [0.2, 0.6, 0.9]),
        ({"kind": "rdina", "f": 0, "d": np.log(3)}, [0.5, 0.5, 0.75]),
    ],
)
def test_an_item_of_two_attributes(items, expected):
    data, truth = large(items=items)
    mastered = truth.profiles[:, 1:].sum(axis=1)
    found = [data.responses[mastered == count, 6].mean() for count in range(3)]
    assert found == pytest.approx(expected, abs=0.02)


def test_multivariate_normal_attributes():
    attributes = {"kind": "multivariate_normal", "prevalence": [0.3, 0.5, 0.7], "correlation": 0.6}
    profiles = large(attributes=attributes)[1].profiles
    both = multivariate_normal(cov=[[1, 0.6], [0.6, 1]]).cdf(norm.ppf([0.3, 0.7]))
    assert profiles.mean(axis=0) == pytest.approx([0.3, 0.5, 0.7], abs=0.01)
    assert (profiles[:, 0] & profiles[:, 2]).mean() == pytest.approx(both, abs=0.01)


def test_a_hierarchy_leaves_only_its_profiles():
    attributes = {"kind": "saturated", "hierarchy": [["A1", "A2"], ["A1", "A3"]]}
    found = np.unique(large(attributes=attributes)[1].profiles, axis=0)
    assert found.tolist() == [[0, 0, 0], [1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]]


def test_transition_rates_by_group():
    attributes = {"kind": "transition", "gain": 0.25, "loss": 0.1, "covariate_on_gain": np.log(3)}
    data, truth = large(n_occasions=2, covariates={"z": "binary"}, attributes=attributes)
    before, after = truth.profiles[:, :, 0].T
    gains = [after[(before == 0) & (data.covariates[:, 0] == z)].mean() for z in (0, 1)]
    assert gains == pytest.approx([0.25, 0.5], abs=0.02)
    assert 1 - after[before == 1].mean() == pytest.approx(0.1, abs=0.01)


def test_missing_responses_dropout_and_items_by_occasion():
    assert np.isnan(large(missing=0.15)[0].responses).mean() == pytest.approx(0.15, abs=0.005)
    gone = np.isnan(large(n_occasions=3, dropout=0.2)[0].responses).all(axis=2)
    assert gone.mean(axis=0) == pytest.approx([0, 0.2, 0.36], abs=0.01)
    assert (gone[:, 2] >= gone[:, 1]).all()
    data = large(n_occasions=2, items_given=[["item1", "item2"], ["item2"]])[0]
    assert np.argwhere(~np.isnan(data.responses).all(axis=0)).tolist() == [[0, 0], [0, 1], [1, 1]]


def test_categorical_covariates_and_uneven_times_are_recovered():
    effects = {"school=b": 0.5, "school=c": -0.5, "treatment": 0}
    attributes = {"kind": "latent_growth", "growth": 0.3, "growth_sd": 0.4}
    attributes |= {"covariate_on_intercept": effects, "covariate_on_growth": {"treatment": 0.2}}
    covariates = {"school": {"kind": "categorical", "levels": list("abc")}, "treatment": "binary"}
    data, truth = large(
        n_persons=8000, times=[0, 1, 3], covariates=covariates, attributes=attributes
    )
    fitted = fit(data, items="dina", attributes="latent_growth", starts=1)
    true = [truth[name] for name in fitted.estimates.names]
    assert truth["covariate_on_intercept[A2,school=c]"] == -0.5
    assert np.abs((fitted.estimates.values - true) / fitted.standard_errors()).max() < 4


def test_item_covariates_and_item_growth_are_recovered():
    items = DINA | {"covariate_on_item": 0.4, "item_growth": 0.3, "item_intercept_sd": 0.7}
    keys = {
        "n_occasions": 2,
        "covariates": {"z": "binary"},
        "items": items | {"item_growth_sd": 0.5},
    }
    data, truth = large(n_persons=1500, **keys)
    fitted = fit(data, items={"kind": "dina", "covariates": ["z"], "growth": True}, starts=1)
    errors = by_name(fitted, fitted.standard_errors())
    assert (
        max(abs(value - truth[name]) / errors[name] for name, value in by_name(fitted).items()) < 4
    )


@pytest.mark.parametrize("seed", range(10))
def test_random_q_matrices_are_identifiable(seed):
    rng = np.random.default_rng(seed)
    q_matrix = RandomQ(kind="random", n_items=12, n_attributes=4, max_per_item=2).draw(rng)
    assert (q_matrix[:8] == np.vstack([np.eye(4)] * 2)).all()
    assert q_matrix[8:].any(axis=0).all() and set(q_matrix.sum(axis=1)) <= {1, 2}
    assert len(np.unique(q_matrix[8:].T, axis=0)) == 4
    wrong = with_wrong_entries(q_matrix, 0.25, rng)
    assert (wrong != q_matrix).sum() == 12
    assert wrong.any(axis=0).all() and wrong.any(axis=1).all()
