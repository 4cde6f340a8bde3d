"""Louis's identity over time, against differences of the likelihood and its gradient."""

import numpy as np
import pytest
from modelling import fit, simulate

from simstudy.cdm.attributes import products
from simstudy.cdm.inference.information import Differences
from simstudy.cdm.inference.louis import Louis

LINKED = np.vstack([np.eye(3), np.eye(3), 1 - np.eye(3)]).tolist()
TWO_SETS = [[1, 0, 0], [0, 1, 0], [1, 1, 0], [0, 0, 1]] * 3
SEPARATE = np.vstack([np.eye(2)] * 4).tolist()
BINARY, NORMAL = {"z": {"kind": "binary"}}, {"z": {"kind": "normal", "mean": 1, "sd": 2}}
GROWTH = {"kind": "latent_growth"}
SHARED = GROWTH | {"effects": "shared"}
COMMON = GROWTH | {"common": ["covariate_on_growth"], "correlated": True}

CASES = {
    "per attribute": (LINKED, 3, BINARY, "dina", GROWTH),
    "two occasions": (LINKED, 2, NORMAL, "rrum", GROWTH),
    "shared": (LINKED, 2, BINARY, "gdina", SHARED),
    "shared by node": (LINKED, 4, BINARY, "dina", SHARED),
    "shared, continuous": (LINKED, 3, NORMAL, "dina", SHARED),
    "two sets": (TWO_SETS, 3, BINARY, "gdina", COMMON),
    "double precision": (LINKED, 7, {}, "dina", SHARED),
    "separate attributes": (SEPARATE, 4, {}, "dina", GROWTH),
    "transition": (SEPARATE, 3, BINARY, "dina", {"kind": "transition"}),
    "stationary": (LINKED, 4, {}, "gdina", {"kind": "transition", "stationary": True}),
    "no forgetting": (LINKED, 2, BINARY, "acdm", {"kind": "transition", "forgetting": False}),
    "one occasion, two sets": (TWO_SETS, 1, BINARY, "llm", {"kind": "independent"}),
}


def check(name, method, missing):
    q_matrix, n_occasions, covariates, items, attributes = CASES[name]
    data = simulate(
        n_persons=80,
        n_occasions=n_occasions,
        q_matrix=q_matrix,
        covariates=covariates,
        items={"kind": "dina", "guess": 0.2, "slip": 0.2},
        attributes=SHARED if n_occasions > 1 else "independent",
        missing=missing,
    )[0]
    fitted = fit(data, items=items, attributes=attributes, method=method, starts=1)
    arguments = fitted.model, fitted.x, fitted.sample, fitted.prior_weight, fitted.inference.steps
    plain, basis = Differences(*arguments), fitted.inference.basis
    one_pass, scores_only = Louis(*arguments), Louis(*arguments)
    assert one_pass.observed(basis) == pytest.approx(plain.observed(basis), abs=2e-3)
    for fast in one_pass, scores_only:
        assert np.abs(basis.T @ (fast.outer_product - plain.outer_product) @ basis).max() < 1e-3


@pytest.mark.parametrize(("method", "missing"), [("ml", 0), ("pm", 0.2)])
@pytest.mark.parametrize("name", CASES)
def test_it_agrees_with_differences(name, method, missing):
    check(name, method, missing)


@pytest.mark.parametrize("name", ["per attribute", "two sets", "shared by node"])
def test_a_prior_needs_no_pairs(name, monkeypatch):
    for route in products.JointTable, products.KroneckerTable, products.NodeProduct:
        monkeypatch.setattr(route, "pairs", None)
    check(name, "pm", 0.2)
