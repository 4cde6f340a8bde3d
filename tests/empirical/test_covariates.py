"""How covariates are coded, and whose growth is reported."""

import json

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import reference

import simstudy
from simstudy.data import read_responses

Q = reference.q_matrix("growth2")
Y, Z = (values[:300] for values in reference.repeated("growth2"))
Z = Z[:, 0]
AGE = np.random.default_rng(0).normal(12, 1, 300)
FIRST = pd.DataFrame(Y[:, 0], columns=Q.index)


def fitted(attributes="latent_growth", **covariates):
    return simstudy.fit(Y, Q, covariates=covariates, items="rdina", attributes=attributes, starts=1)


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (Z, ["arm"]),
        (Z == 1, ["arm"]),
        (Z + 1, ["arm=2"]),
        (2 * Z - 1, ["arm=1"]),
        (Z + 9, ["arm=10"]),
        (Z - 0.5, ["arm=0.5"]),
        (np.where(Z, "a", np.resize(["control", "Control"], 300)), ["arm=a"]),
    ],
)
def test_two_values_are_coded_alike_from_every_source(values, names, tmp_path):
    frame = FIRST.assign(arm=values)
    frame.to_csv(tmp_path / "y.csv", index=False)
    for source, given in (tmp_path / "y.csv", "arm"), (frame, "arm"), (Y, {"arm": values}):
        data = read_responses(source, Q, given)
        assert data.covariate_names == names
        np.testing.assert_array_equal(data.covariates[:, 0], Z)


def test_labelled_codes_are_categories_and_a_scale_with_some_labels_is_not(tmp_path):
    codes = np.resize([1, 2, 3], 300)
    labels = {"arm": {1: "Tutor", 2: "Control", 3: "App"}, "liking": {1: "low", 3: "high"}}
    frame = FIRST.assign(arm=codes, liking=codes)
    pyreadstat.write_sav(frame, str(tmp_path / "y.sav"), variable_value_labels=labels)
    data = read_responses(tmp_path / "y.sav", Q, ["arm", "liking"])
    assert data.covariate_names == ["arm=1", "arm=3", "liking"]
    assert data.covariates[:3].tolist() == [[1, 0, 1], [0, 0, 2], [0, 1, 3]]
    assert "1 (Tutor), 3 (App) are each compared with 2 (Control)" in data.describe()


def test_a_categorical_column_keeps_its_order():
    school = pd.Categorical(np.resize([1, 2, 3], 300), categories=[3, 1, 2, 4])
    for source, given in (FIRST.assign(school=school), "school"), (Y, {"school": school}):
        assert read_responses(source, Q, given).covariate_names == ["school=1", "school=2"]


@pytest.mark.parametrize("common", [[], ["growth"], ["growth", "covariate_on_growth"]])
def test_growth_is_that_of_the_baseline_at_the_mean_age(common):
    attributes = {"kind": "latent_growth", "common": common}
    fit = fitted(attributes, arm=Z + 1, age=AGE)
    growth = fit.effects.query("block == 'growth'")
    assert set(growth["at"]) == {f"arm = 1, age = {AGE.mean():.5g} (the mean)"}
    assert any("age = 0, which nobody has" in caution for caution in fit.cautions)
    if common == ["growth"]:  # only at an age of 0, so centring would give another model
        values = fit.parameters.set_index("parameter")["estimate"]
        slopes = values[[f"covariate_on_growth[{name},age]" for name in Q.columns]]
        np.testing.assert_allclose(growth["estimate"], values["growth"] + slopes * AGE.mean())
        return
    centred = fitted(attributes, arm=Z, age=AGE - AGE.mean()).parameters.query("block == 'growth'")
    assert growth["parameter"].tolist() == centred["parameter"].tolist()
    np.testing.assert_allclose(growth[["estimate", "se"]], centred[["estimate", "se"]], atol=5e-3)


@pytest.mark.parametrize(
    ("attributes", "block"),
    [("higher_order_growth", "trait_mean"), ("logistic_transition", "gain_logit")],
)
def test_a_rival_models_growth_at_an_age_of_0_has_a_caution(attributes, block):
    cautions = fitted(attributes, age=AGE.round()).cautions
    assert any(block in text and "age = 0, which nobody has" in text for text in cautions)


def test_new_persons_are_coded_as_the_fitted_ones_were():
    fit = fitted(arm=Z + 1, age=AGE)
    assert fit.saved_form["generate"]["covariates"]["arm"]["levels"] == ["1", "2"]
    two = np.flatnonzero(Z)[:2]  # one arm, and two ages
    scored = fit.score(Y[two], covariates={"arm": [2, 2], "age": AGE[two]})
    np.testing.assert_allclose(scored.mastery, fit.mastery.loc[two], atol=1e-4)
    with pytest.raises(simstudy.InputError, match="'0' is none of 1, 2"):
        fit.score(Y[two], covariates={"arm": [0, 1], "age": AGE[two]})


def test_a_saved_fit_that_took_two_values_as_a_scale_still_does(tmp_path):
    fit = fitted(arm=Z)
    saved = json.loads(json.dumps(fit.saved_form))
    saved["generate"]["covariates"]["arm"] = {"kind": "discrete", "values": [1, 2]}
    own = saved["generate"]["attributes"]
    for block in "intercept", "growth":
        own[block] = np.subtract(own[block], own[f"covariate_on_{block}"]["arm"]).tolist()
    (tmp_path / "fit.json").write_text(json.dumps(saved))
    scored = simstudy.score(tmp_path, Y, covariates={"arm": Z + 1})
    np.testing.assert_allclose(scored.mastery, fit.mastery, atol=1e-4)


def test_a_group_that_names_persons_is_refused():
    names = [f"pupil{n}" for n in range(280)] + ["Lee"] * 20
    frame = FIRST.assign(id=range(300), name=names, pair=np.arange(1, 301) // 2)
    for column in "id", "name":
        with pytest.raises(simstudy.InputError, match=f"'{column}'.*would name them"):
            read_responses(frame, Q, group=column)
    assert len(set(read_responses(frame, Q, group="pair").groups["pair"])) == 151


@pytest.mark.parametrize(
    ("values", "groups"),
    [
        (Z, ["arm=0", "arm=1"]),
        (Z + 1, ["arm=1", "arm=2"]),
        (np.resize(["b", "control", "a"], 300), ["arm=control", "arm=a", "arm=b"]),
    ],
)
def test_transition_names_its_groups_by_their_categories(values, groups):
    fit, first = fitted("transition", arm=values), Q.columns[0]
    estimates = fit.parameters.set_index("parameter")["estimate"]
    shares = fit.prevalence.groupby("group")["prevalence"].first()
    for group in groups:
        share = shares[group.replace("=", " = ")]
        assert estimates[f"prevalence[{first},t1,{group}]"] == pytest.approx(share)
    assert f"covariate_on_gain[{first},t1-t2,{groups[1]}]" in fit.effects["parameter"].tolist()
