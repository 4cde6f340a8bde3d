"""Covariances, Wald and likelihood-ratio tests and the bootstrap, as users call them."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from modelling import simulate

import simstudy
from simstudy import InputError
from simstudy.cdm.foundations.links import LOGIT
from simstudy.empirical.report.hypotheses import joint_test_parts

Q = [[1, 0], [0, 1], [1, 1]] * 3
DINA = {"kind": "dina", "guess": 0.15, "slip": 0.15}
LINEAR = {"kind": "saturated", "hierarchy": [["A1", "A2"]]}
QUIET = {"cluster": "serial", "progress": False}


@cache
def responses(hierarchy=False):
    attributes = LINEAR if hierarchy else {"kind": "saturated"}
    return simulate(n_persons=500, q_matrix=Q, items=DINA, attributes=attributes)[0].responses


def fit(hierarchy=False, **keys):
    return simstudy.fit(responses(hierarchy), Q, **{"items": "dina", "starts": 1} | keys)


def test_a_covariance_has_the_standard_errors_and_gives_the_wald_test():
    fitted = fit(information="sandwich")
    covariance = fitted.covariance(["slip[item2]", "guess", "guess[item1]"])
    own = fitted.parameters.set_index("parameter").loc[covariance.index]
    assert list(covariance) == ["slip[item2]", *(f"guess[item{j}]" for j in range(1, 10))]
    assert np.sqrt(np.diagonal(covariance)) == pytest.approx(own["se"].to_numpy())
    gaps, test = own["estimate"] - 0.15, fitted.wald(["slip[item2] = 0.15", "guess = 0.15"])
    assert (test.statistic, test.df) == (
        pytest.approx(gaps @ np.linalg.solve(covariance, gaps)),
        10,
    )


def test_wald_says_what_it_cannot_test():
    with pytest.raises(InputError, match="no parameter 'growth'"):
        fit().wald("growth")
    with pytest.raises(InputError, match="depend on each other"):
        fit().wald("class_probability")
    with pytest.warns(UserWarning, match="on a boundary"):
        fit().wald("class_probability[01]")


@pytest.mark.parametrize("kind", ["nonparametric", "parametric"])
def test_bootstrap_errors_agree_with_the_information(kind):
    fitted = fit()
    found = fitted.bootstrap(100, kind=kind, **QUIET).parameters
    own = found["block"].isin(["guess", "slip", "class_probability"])
    ratio = (found["se"] / fitted.parameters["se"])[own]
    assert ratio.mean() == pytest.approx(1, abs=0.06)
    widths = ((found["high"] - found["low"]) / found["se"])[own]
    assert widths.mean() == pytest.approx(3.92, abs=0.3)


def test_any_cluster_gives_the_same_samples():
    class Own(simstudy.ItemModel):
        link = LOGIT

        def design(self, patterns):
            return {"base": np.ones(len(patterns)), "all": patterns.min(axis=1)}

    fitted = fit(items=Own)
    serial = fitted.bootstrap(6, **QUIET).replicates
    local = fitted.bootstrap(9, cluster={"kind": "local", "workers": 2}, progress=False).replicates
    pd.testing.assert_frame_equal(serial, local[:6], check_exact=True)
    assert not serial.equals(fitted.bootstrap(6, seed=1, **QUIET).replicates)


def test_the_bootstrap_test_of_a_hierarchy():
    special, general = fit(True, attributes=LINEAR), fit(True)
    with pytest.warns(UserWarning, match="not χ²"):
        assert special.likelihood_ratio(general).boundary
    drawn = special.likelihood_ratio(general, bootstrap=60, **QUIET).replicates
    assert 0.3 < (drawn < 0.01).mean() < 0.7  # half the free estimates would be below 0
    assert fit(attributes=LINEAR).likelihood_ratio(fit(), bootstrap=9, **QUIET).p == 0.1


def test_models_that_are_not_nested_are_refused():
    for special, general, message in [
        (fit(items="dino"), fit(), "not nested"),
        (fit(), fit(attributes=LINEAR), "the other model is the special case"),
        (fit(True, attributes=LINEAR), fit(), "different data"),
    ]:
        with pytest.raises(InputError, match=message):
            special.likelihood_ratio(general, bootstrap=10**5)


def test_profiles_that_no_item_tells_apart_are_no_degrees_of_freedom():
    q_matrix = [[1, 0, 0], [1, 1, 0], [1, 0, 1]] * 4  # without A1, DINA has one class: 5 in all
    y = simulate(n_persons=1000, q_matrix=q_matrix, items=DINA)[0].responses
    models = {
        "dina": {"items": "dina"},
        "gdina": {"items": "gdina"},
        "independent": {"items": "dina", "attributes": "independent"},
        "1pl": {"items": "dina", "attributes": "higher_order_1pl"},
    }
    tests = simstudy.analyse(y, q_matrix, models=models, starts=1).likelihood_ratio
    tests = tests.set_index(["model", "against"])
    assert tuple(tests.loc[("independent", "dina"), ["df", "boundary"]]) == (4 - 3, False)
    assert tuple(tests.loc[("dina", "gdina"), ["df", "boundary"]]) == (8 * 2 + 7 - 4, True)
    assert ("1pl", "dina") not in tests.index  # four parameters each


@pytest.mark.parametrize(
    ("special", "general", "boundary"),
    [
        ({"kind": "dina"}, {"kind": "gdina"}, False),
        ({"kind": "dina", "monotone": True}, {"kind": "gdina", "monotone": True}, True),
        ({"kind": "acdm", "monotone": True}, {"kind": "gdina", "monotone": True}, False),
        ({"kind": "dina", "fixed": {"guess": {"item1": 0.2}}}, "dina", False),
        ({"kind": "dina", "fixed": {"guess": {"item1": 0}}}, "dina", True),
    ],
)
def test_items_can_lie_on_a_boundary(special, general, boundary):
    models = {"special": {"items": special}, "general": {"items": general}}
    tests = simstudy.analyse(responses(), Q, models=models, starts=1).likelihood_ratio
    assert list(tests["boundary"]) == [boundary]


@pytest.mark.parametrize("method", ["ml", "pm"])
def test_more_classes_than_persons_can_fill_are_flagged(method):
    q_matrix = np.tile(np.eye(7, dtype=int), (3, 1)).tolist()
    y = simulate(n_persons=100, q_matrix=q_matrix, items=DINA)[0].responses
    keys = {"items": "dina", "attributes": ["saturated", "independent"], "method": method}
    analysis = simstudy.analyse(y, q_matrix, starts=1, **keys)
    assert list(analysis.likelihood_ratio["boundary"]) == [True]
    saturated, independent = (" ".join(fit.cautions) for fit in analysis.fits.values())
    assert "128 classes for 100 persons" in saturated
    assert "classes for" not in independent


def test_an_analysis_does_not_test_across_priors():
    models = {"mode": {"items": "dina", "method": "pm"}, "general": {}}
    assert simstudy.analyse(responses(), Q, models=models, starts=1).likelihood_ratio.empty


def test_an_analysis_reports_its_bootstrap():
    models = {"free": {}, "linear": {"attributes": LINEAR}}
    analysis = simstudy.analyse(responses(), Q, items="dina", starts=1, models=models)
    analysis.bootstrap(4, **QUIET)
    assert list(analysis.likelihood_ratio["p_bootstrap"]) == [0.2]
    tables = {table.name: table for table in analysis.document().all(simstudy.Table)}
    assert "Bootstrap p" in tables["likelihood_ratio"].frame


def test_the_report_asks_whether_a_treatment_affected_learning():
    growth = {"kind": "latent_growth", "intercept": 0, "growth": 0.3}
    data = simulate(
        n_persons=900,
        n_occasions=2,
        q_matrix=Q,
        items=DINA,
        covariates={"a": {"kind": "binary", "p": 0.5}},
        attributes=growth | {"covariate_on_growth": [2, 0]},
    )[0]
    arm = np.where(data.covariates[:, 0], np.resize(["new", "newer"], 900), "control")
    covariates = pd.DataFrame({"arm": arm, "age": np.arange(900) % 7})
    keys = {"items": "dina", "attributes": "latent_growth", "starts": 1}
    fitted = simstudy.fit(data.responses, Q, covariates=covariates, **keys)
    arm, age, table = joint_test_parts(fitted)
    names = [n for n in fitted.parameters["parameter"] if "on_growth" in n and "age" not in n]
    assert arm.startswith("Did arm affect learning on any attribute? Yes")
    assert f"χ²(4) = {fitted.wald(names).statistic:.2f}" in arm
    assert f"χ²(2) = {fitted.wald('covariate_on_growth[age]').statistic:.2f}" in age
    assert len(table.frame) == 4


def test_an_effect_on_a_traits_growth_is_one_that_changes():
    trait = {"kind": "higher_order_growth", "intercept": 0, "slope": 1.5, "trait_mean": 0.5}
    keys = {"n_occasions": 2, "covariates": {"a": {"kind": "binary", "p": 0.5}}}
    data = simulate(n_persons=600, q_matrix=Q, items=DINA, attributes=trait, **keys)[0]
    covariates = pd.DataFrame({"a": data.covariates[:, 0]})
    keys = {"items": "dina", "attributes": "higher_order_growth", "starts": 1}
    fitted = simstudy.fit(data.responses, Q, covariates=covariates, **keys)
    test = fitted.wald("covariate_on_trait[a,t1] = covariate_on_trait[a,t2]")
    assert f"χ²(1) = {test.statistic:.2f}" in joint_test_parts(fitted)[0]
