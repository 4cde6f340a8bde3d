"""Every feature of a design at once, under each attribute model, from study to saved fit."""

import json

import numpy as np
import pandas as pd
import pytest
from modelling import simulate

import simstudy

Q = np.vstack([*[np.eye(3)] * 3, 1 - np.eye(3)]).astype(int).tolist()
STEPS = {"item1": 2, "item2": 2, "item10": 2}
BY_SEX = {"by": "sex", "items": ["item1", "item10"]}
DRIFT = {"by": "occasion", "items": ["item2"], "q_matrix": {"item9": [[0, 0, 1], [1, 0, 1]]}}
DESIGN = {
    "n_persons": 2000,
    "n_occasions": 2,
    "q_matrix": Q,
    "steps": STEPS,
    "covariates": {"sex": "binary"},
    "nested_in": {"size": 10, "intercept_sd": 0.5},
    "weights": {"oversample_masters": 3},
    "items": {
        "kind": "dina",
        "guess": 0.2,
        "slip": 0.2,
        "differ": [BY_SEX | {"shift": 0.7}, DRIFT | {"shift": -0.5}],
    },
}
ITEMS = {"kind": "dina", "differ": [BY_SEX, DRIFT], "fixed": {"guess": {"item3": 0.2}}}
NO_LOSS = {"forgetting": False}
MODELS = {  # each model's options, and its true values
    "higher_order_growth": ({}, {"slope": 2, "covariate_on_trait": {"sex": [0, 0.5]}}),
    "logistic_transition": (NO_LOSS, {"covariate_on_gain": {"sex": 0.6}}),
    "transition": (NO_LOSS, {"covariate_on_gain": {"sex": 0.6}}),
    "loglinear": ({}, {"differ": {"by": "sex", "main": [-0.5, 0]}}),
}


def assert_recovers(generate, model, out):
    run = simstudy.run(
        generate=generate,
        fit={"model": model},
        replications=1,
        out=out,
        cluster="serial",
        progress=False,
    )
    found = run.estimates
    assert run.fits["status"].tolist() == ["converged"]
    assert found["truth"].notna().all()
    assert found["se"].notna().mean() > 0.9
    z = (found["estimate"] - found["truth"]) / found["se"]
    assert 0.6 < np.sqrt((z**2).mean()) < 1.5
    return found.set_index("parameter")["truth"]


@pytest.mark.parametrize("kind", MODELS)
def test_a_study_a_fit_its_scores_and_its_own_study_agree(kind, tmp_path):
    options, values = MODELS[kind]
    design = DESIGN | {"attributes": {"kind": kind, **options, **values}}
    model = {"items": ITEMS, "attributes": {"kind": kind, **options}, "starts": 1}
    assert_recovers(design, model | {"covariates": ["sex"]}, tmp_path / "study")

    data, _ = simulate(**design)
    q_matrix = pd.DataFrame(
        [
            [name, step + 1, *row]
            for name, row in zip(data.item_names, Q, strict=True)
            for step in range(STEPS.get(name, 1))
        ],
        columns=["item", "step", *data.attribute_names],
    )
    sex, sampling = (
        {"sex": data.covariates[:, 0]},
        {"weights": data.weights, "nested_in": data.nested_in},
    )
    fit = simstudy.fit(data.responses, q_matrix, covariates=sex, dif=False, **model, **sampling)
    (tmp_path / "fit.json").write_text(json.dumps(fit.saved_form))
    scored = simstudy.score(tmp_path, data.responses, covariates=sex)
    np.testing.assert_allclose(scored.mastery, fit.mastery, atol=1e-4)

    again = fit.saved_form["fit"] | {"starts": 1}
    truth = assert_recovers({"from_fit": str(tmp_path)}, again, tmp_path / "again")
    inside = fit.parameters[~fit.parameters["boundary"]]
    assert inside["parameter"].map(truth).tolist() == pytest.approx(inside["estimate"], abs=1e-4)
