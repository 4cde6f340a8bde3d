"""One set of checks over every registered model."""

import numpy as np
import pytest

import simstudy
from simstudy.cdm.attributes import ATTRIBUTE_MODELS
from simstudy.cdm.attributes.saturated import Saturated
from simstudy.cdm.fitted import Fitted, fit_model
from simstudy.cdm.foundations.observations import Observations
from simstudy.cdm.inference.wald import wald_test
from simstudy.cdm.items import ITEM_MODELS
from simstudy.methods import model_checks

GROWTH = {"kind": "latent_growth"}
VARIANTS = {
    "mixed items": ([*ITEM_MODELS, "dina", "gdina", "acdm", "llm", "rrum"], "saturated", 1),
    "monotone": ({"kind": "gdina", "monotone": True}, "higher_order_1pl", 1),
    "shared effects": ("rdina", GROWTH | {"effects": "shared"}, 2),
    "three occasions": ("dina", GROWTH, 3),
    "correlated": ("dina", GROWTH | {"effects": "shared", "correlated": True}, 3),
    "common growth": ("dina", GROWTH | {"common": ["growth"], "free": ["intercept_sd"]}, 2),
    "stationary": ("dina", {"kind": "transition", "stationary": True}, 3),
    "no forgetting": ("dina", {"kind": "transition", "forgetting": False}, 2),
    "gains alone": ("dina", {"kind": "logistic_transition", "forgetting": False}, 3),
    "third order": ("dina", {"kind": "loglinear", "order": 3}, 1),
    "item covariates": ({"kind": "gdina", "covariates": ["z1"]}, "saturated", 1),
    "groups": (
        {"kind": "gdina", "differ": {"by": "z1", "items": ["item1", "item13"]}},
        "saturated",
        1,
    ),
    "drift": ({"kind": "dina", "differ": {"by": "occasion", "items": "item2"}}, "transition", 2),
    "fixed": ({"kind": "llm", "fixed": {"guess": {"item1": 0.1, "item13": 0.2}}}, "saturated", 1),
    "steps": ({"kind": "gdina", "sequential": True}, "saturated", 1),
    "drifting steps": (
        {"kind": "llm", "sequential": True, "differ": {"by": "occasion", "items": "item2"}},
        "logistic_transition",
        2,
    ),
    "item growth": ({"kind": "dina", "growth": True}, "saturated", 2),
}
SLOW_TO_RECOVER = {
    "trait": ("dina", {"kind": "logistic_transition", "trait": True}, 2),
    "three traits": ("dina", "higher_order_growth", 3),
    "first-order traits": ("dina", {"kind": "higher_order_growth", "structure": "first_order"}, 3),
}
PERSON_EFFECTS = {
    "covariates": {"covariates": ["z1"]},
    "growth": {"growth": True},
    "both": {"covariates": ["z1"], "growth": True, "residual_sd": 0.5},
}


@pytest.mark.parametrize("attributes", ATTRIBUTE_MODELS)
@pytest.mark.parametrize("items", ITEM_MODELS)
def test_any_item_model_works_with_any_attribute_model(items, attributes):
    case = model_checks.Case(items, attributes, None, seed=0)
    model_checks.likelihood(case)
    model_checks.gradient(case)


@pytest.mark.parametrize("effects", PERSON_EFFECTS)
@pytest.mark.parametrize("attributes", ATTRIBUTE_MODELS)
def test_person_effects_work_with_any_attribute_model(attributes, effects):
    every_kind = (list(ITEM_MODELS) * 13)[:13]
    case = model_checks.Case({"kind": every_kind} | PERSON_EFFECTS[effects], attributes, None, 0)
    model_checks.likelihood(case)
    model_checks.gradient(case)


@pytest.mark.parametrize("items", ITEM_MODELS)
def test_item_model(items):
    simstudy.check_model(items=items)


@pytest.mark.parametrize("attributes", ATTRIBUTE_MODELS)
def test_attribute_model(attributes):
    simstudy.check_model("dina", attributes)


@pytest.mark.parametrize("name", VARIANTS)
def test_options(name):
    simstudy.check_model(*VARIANTS[name])


@pytest.mark.parametrize("name", SLOW_TO_RECOVER)
def test_options_with_one_sample_for_recovery(name):
    case = model_checks.Case(*SLOW_TO_RECOVER[name], seed=0)
    for check in model_checks.CHECKS[:-1]:
        check(case)
    # The distance from the truth is χ² only if both the estimates and their covariance are right.
    level, _, responses = case.draw(4000)
    fitted = fit_model(case.model, Observations(responses, case.levels[level]), case.rng, 1)
    truth = np.concatenate([block.values[0] for block in case.model.report(case.x[None])])
    blocks = ["guess", "slip", *case.model.attributes.block_names]
    own = np.flatnonzero(np.isin(fitted.estimates.blocks, blocks))
    test = wald_test((fitted.estimates.values - truth)[own], fitted.covariance_root(own))
    assert fitted.maximum.converged
    assert test.df == case.model.n_parameters
    assert 0.001 < test.p < 0.999


def test_a_model_that_simulates_something_else_fails():
    class Lopsided(Saturated):
        def simulate(self, x, covariates, rng):
            return super().simulate(np.ones_like(x), covariates, rng)

    with pytest.raises(AssertionError, match="samples do not follow"):
        simstudy.check_model(attributes=Lopsided)


def test_a_redundant_parameter_fails():
    class Twice(simstudy.ProfileModel):
        def blocks(self, attributes):
            return {"main": attributes, "total": [""]}

        def log_weights(self, profiles, values):
            return profiles @ (values["main"] + values["total"])

    with pytest.raises(AssertionError, match="rank is"):
        simstudy.check_model(attributes=Twice)


@pytest.mark.parametrize(("factor", "block"), [(1.5, None), (0.7, None), (6, "slip")])
def test_wrong_standard_errors_fail(factor, block, monkeypatch):
    right = Fitted.standard_errors

    def wrong(fitted):
        return right(fitted) * [
            factor if block in (None, b) else 1 for b in fitted.estimates.blocks
        ]

    monkeypatch.setattr(Fitted, "standard_errors", wrong)
    with pytest.raises(AssertionError, match=f"spread of {block or 'all parameters'}"):
        simstudy.check_model("dina")
