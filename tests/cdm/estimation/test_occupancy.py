"""A large saturated model is fitted, and gets its errors, on its occupied classes."""

import numpy as np
import pytest
from modelling import as_data, block, fit

from simstudy.cdm.attributes import simplex
from simstudy.cdm.fitted import Fitted
from simstudy.cdm.foundations.profiles import all_profiles


def responses_to_nested_skills(n_attributes, n_persons=300):
    """Persons master the attributes in much the same order, so few profiles occur."""
    rng = np.random.default_rng(0)
    single = np.eye(n_attributes, dtype=int)
    q_matrix = np.vstack([single] * 4 + [single + np.roll(single, 1, axis=1)])
    trait = rng.normal(size=(n_persons, 1)) + 0.2 * rng.normal(size=(n_persons, n_attributes))
    profiles = trait > np.linspace(-1, 1, n_attributes)
    correct = np.where(profiles @ q_matrix.T == q_matrix.sum(axis=1), 0.9, 0.1)
    return rng.random(correct.shape) < correct, q_matrix


@pytest.fixture(scope="module", params=[False, True], ids=["one group", "two groups"])
def fitted(request):
    group = np.arange(300.0)[:, None] % 2 if request.param else None
    return fit(as_data(*responses_to_nested_skills(10), group), items="dina", starts=1)


def test_no_empty_class_would_gain(fitted):
    model, roots = fitted.model, fitted.model.class_tables(fitted.x)
    assert (roots == 0).mean() > 0.8
    right = model.items.probabilities(model.split(fitted.x)[0], all_profiles(10)).clip(
        1e-9, 1 - 1e-9
    )
    answers = fitted.responses[:, 0]
    likelihood = np.exp(answers @ np.log(right).T + (1 - answers) @ np.log1p(-right).T)
    log_likelihood = 0
    for group, shares in enumerate(simplex.shares(roots)):
        own = likelihood[group :: len(roots)]
        assert (own / (own @ shares)[:, None]).mean(axis=0).max() < 1.01  # EM's factor
        log_likelihood += np.log(own @ shares).sum()
    assert fitted.maximum.log_likelihood == pytest.approx(log_likelihood, abs=0.01)


def test_information_criteria_count_the_empty_classes(fitted):
    n_tables = len(fitted.model.class_tables(fitted.x))
    assert fitted.effective_parameters == 2 * 50 + n_tables * 1023


def test_errors_equal_those_from_all_classes(monkeypatch):
    monkeypatch.setattr(simplex, "MANY_CLASSES", 128)
    fitted = fit(as_data(*responses_to_nested_skills(7)), items="dina", starts=1)
    assert fitted.inference.model.n_classes < 64
    errors = fitted.standard_errors()
    monkeypatch.setattr(fitted.model, "sparse", False)
    whole = Fitted(fitted.maximum, fitted.sample, fitted.observations, 0.0)
    assert errors == pytest.approx(whole.standard_errors(), rel=1e-3, nan_ok=True)


@pytest.mark.parametrize("method", ["ml", "pm"])
def test_twelve_attributes_have_errors(method):
    fitted = fit(as_data(*responses_to_nested_skills(12)), items="dina", starts=1, method=method)
    errors, prevalence = fitted.standard_errors(), block(fitted, "prevalence")
    binomial = np.sqrt(prevalence * (1 - prevalence) / 300)  # if mastery could be seen
    assert block(fitted, "prevalence", errors) == pytest.approx(1.08 * binomial, rel=0.1)
    assert np.isfinite(block(fitted, "guess", errors)).all()
