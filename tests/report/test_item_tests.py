"""Tests of items in a study, summarised by the truth."""

import numpy as np
import pandas as pd
import pytest
import reference

import simstudy


def test_rejections_are_split_by_the_truth():
    q_matrix = reference.q_matrix("survey").to_numpy()
    wrong = q_matrix.copy()
    wrong[9], wrong[10] = np.eye(3)[wrong[9].argmax()], 1  # one entry too few, and one too many
    items = {"kind": ["dina"] * 12 + ["acdm"] * 3, "guess": 0.1, "slip": 0.1}
    tests = {"item_fit": True, "item_models": True, "starts": 1}
    study = {
        "replications": 3,
        "generate": {"n_persons": 1000, "q_matrix": q_matrix.tolist(), "items": items},
        "fit": {"right": tests, "wrong": tests | {"q_matrix": wrong.tolist()}},
    }
    run = simstudy.run(study, out="run", cluster="serial")
    rates = run.item_tests(level=0.9).set_index(["model", "test"])
    assert rates.loc[("right", "item_fit.p"), "power_n"] == 0
    assert rates.loc[("right", "item_models.p dina"), "power"] == 1
    assert rates.loc[("right", "item_models.p dina"), "type_1_error"] < 0.5
    assert rates.loc[("right", "item_models.p dino"), "type_1_error_n"] == 0
    stored = run.measures.query("model == 'wrong' and measure == 'item_fit.p'")
    shares = (stored["value"] <= 0.1).groupby(stored["target"] == "item10").mean()
    found = rates.loc[("wrong", "item_fit.p"), ["type_1_error", "power"]]
    assert found.tolist() == pytest.approx(shares.tolist())
    assert set(run.item_tests(level=0.8)["alpha"]) == {0.01, 0.05, 0.1}
    summary = run.summary()
    assert "A-CDM" in summary and "RMSD" not in summary


@pytest.mark.parametrize(("n_tested", "rates"), [(4, [np.nan, np.nan]), (6, [0.1, 0.8])])
def test_rates_from_under_half_of_the_fits_are_withheld(stored, n_tested, rates):
    """The power is from one replication, as no other had a false null. That withholds nothing."""
    fits = pd.DataFrame({"replication": range(1, 11)})
    true = fits.head(n_tested).assign(measure="rejected_true_nulls", value=0.1)
    false = fits.head(1).assign(measure="rejected_false_nulls", value=0.8)
    run = stored(measures=pd.concat([true, false]).assign(target="dif.p at 0.05"), fits=fits)
    np.testing.assert_allclose(run.item_tests()[["type_1_error", "power"]], [rates])
