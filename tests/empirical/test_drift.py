"""The check of a repeated test for drift, and a Q-matrix for each occasion."""

import numpy as np
import pandas as pd
import pytest
import reference
from modelling import simulate

import simstudy
from simstudy.cdm.inference.wald import WaldTest
from simstudy.cli.main import main
from simstudy.empirical.comparison import Comparison
from simstudy.empirical.report import growth
from simstudy.errors import InputError

MODEL = {"items": "dina", "attributes": "transition"}
Q = np.vstack([*[np.eye(2)] * 4, np.ones((2, 2))]).astype(int)
NAMES = [f"item{number}" for number in range(1, 11)]


def learning(**options):
    folder = reference.folder("learning")
    return simstudy.fit(folder / "responses.csv", folder / "q.csv", **MODEL | options)


def drift_cautions(fit):
    return [text for text in fit.cautions if text.startswith("Drift")]


def summary(fit):
    return growth.parts(Comparison.of_one(fit))[0]


def two_waves(**items):
    return simulate(
        n_persons=1500,
        n_occasions=2,
        q_matrix=Q.tolist(),
        items={"kind": "dina", "guess": 0.15, "slip": 0.15, **items},
        attributes="transition",
    )[0].responses


def test_drift_is_noted_beside_the_attributes_that_it_affects():
    fit = learning()
    assert drift_cautions(fit)[0].startswith("Drift in item2, item7:")
    cautioned = fit.prevalence[fit.prevalence["caution"].str.contains("Drift")]
    assert set(cautioned["attribute"]) == {"A1", "A2"}
    assert "It was found in item2, item7" in summary(fit)


def test_drift_that_the_model_allows_is_no_caution():
    fit = learning(
        items={"kind": "dina", "differ": {"by": "occasion", "items": ["item2", "item7"]}}
    )
    assert not drift_cautions(fit)
    assert "13 items" in summary(fit)
    assert "None was found" in summary(fit)


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"dif": False}, "switched off"), ({"attributes": "saturated"}, "longitudinal")],
)
def test_the_report_says_why_there_was_no_check(options, reason):
    fit = learning(**options)
    assert not drift_cautions(fit)
    assert reason in summary(fit)


def test_items_with_growth_of_their_own_are_checked_too():
    items = {"kind": "dina", "growth": True}
    fit = simstudy.fit(two_waves(item_growth=0.5)[:200], Q, items=items, starts=1)
    assert "None was found" in summary(fit)


def test_other_items_under_the_same_names_are_noticed():
    shifts = dict(zip(NAMES, [-2, 1.5, -1.5, -2.5, 1, -1, -2, 1.2, -1.5, 1.5], strict=True))
    fit = simstudy.fit(two_waves(differ={"by": "occasion", "shift": shifts}), Q, **MODEL)
    assert "stands for the same item" in drift_cautions(fit)[0]


@pytest.fixture(scope="module")
def waves(tmp_path_factory):
    """item9 needs only A2 in the post-test, which lacks item1 and has its Q-matrix in reverse."""
    folder, differ = tmp_path_factory.mktemp("waves"), {"item9": [[1, 1], [0, 1]]}
    responses = two_waves(differ={"by": "occasion", "q_matrix": differ})
    responses[:, 1, 0] = np.nan
    q_matrix = pd.DataFrame(Q, pd.Index(NAMES, name="item"), ["A1", "A2"])
    q_matrix.to_csv(folder / "q_pre.csv")
    q_matrix.loc["item9", "A1"] = 0
    q_matrix.iloc[:0:-1, ::-1].to_csv(folder / "q_post.csv")
    for wave, name in enumerate(("pre", "post")):
        table = pd.DataFrame(responses[:, wave], columns=NAMES).dropna(axis=1)
        table.rename_axis("id").to_csv(folder / f"{name}.csv")
    items = {"kind": "dina", "differ": {"by": "occasion", "q_matrix": differ}}
    return folder, simstudy.fit(responses, Q, **MODEL | {"items": items})


@pytest.mark.parametrize("order", [("pre", "post"), ("post", "pre")])
def test_each_occasion_has_its_own_q_matrix(waves, order):
    folder, expected = waves
    files, q_files = ([folder / f"{stem}{name}.csv" for name in order] for stem in ("", "q_"))
    fit = simstudy.fit(files, q_files, **MODEL)
    assert fit.log_likelihood == pytest.approx(expected.log_likelihood, abs=0.01)
    assert fit.items.loc["item9,t2", "attributes"] == "A2"
    assert fit.item_probabilities.query("item == 'item9,t2'")["probability"].tolist() == (
        pytest.approx([0.15, 0.85], abs=0.06)
    )
    scores = fit.score(fit.data.responses).mastery
    np.testing.assert_allclose(scores, fit.mastery, atol=1e-6)


def test_a_wave_is_scored_without_the_items_that_it_lacks(waves):
    folder, fit = waves
    files = [folder / "pre.csv", folder / "post.csv"]
    np.testing.assert_allclose(fit.score(files).mastery, fit.mastery, atol=1e-6)
    post = pd.read_csv(files[1])
    pd.testing.assert_frame_equal(
        fit.score(post, occasion=1).mastery,
        fit.score(post.assign(item1=np.nan), occasion=1).mastery,
    )
    with pytest.raises(InputError, match="no column for item1, item2"):
        fit.score(post.drop(columns="item2"), occasion=1)


def test_drifting_items_are_not_fixed_at_another_occasions_values():
    drift = {"kind": "dina", "differ": {"by": "occasion", "items": "item1"}}
    tables = [
        pd.DataFrame(wave, columns=NAMES).reset_index(names="id")
        for wave in two_waves().swapaxes(0, 1)
    ]
    saved = simstudy.fit({"pre": tables[0], "mid": tables[1], "post": tables[1]}, Q, items=drift)

    def fixed(*occasions):
        responses = dict(zip(occasions, tables, strict=True))
        return simstudy.fit(responses, Q, items=drift | {"fixed": saved})

    assert fixed("pre", "mid").n_parameters == 3
    for occasions in ("pre", "post"), ("before", "after"):
        with pytest.raises(InputError, match=r"occasions \(pre, mid, post\)"):
            fixed(*occasions)


def test_the_command_takes_them(waves, monkeypatch, capsys):
    monkeypatch.chdir(waves[0])
    main(["fit", "pre.csv", "post.csv", "q_matrix=q_pre.csv,q_post.csv", "attributes=transition"])
    assert "change between occasions: item9" in capsys.readouterr().out


def test_q_matrices_that_do_not_go_with_the_occasions_are_refused(waves, monkeypatch):
    monkeypatch.chdir(waves[0])
    for q_matrix, message in [
        (["q_pre.csv"] * 3, "3 Q-matrices and 2 occasions"),
        ({"a": "q_pre.csv", "b": "q_post.csv"}, "by their occasions, pre, post"),
    ]:
        with pytest.raises(InputError, match=message):
            simstudy.fit({"pre": "pre.csv", "post": "pre.csv"}, q_matrix, **MODEL)
    with pytest.raises(InputError, match="item1 was answered at occasion 1"):
        simstudy.fit(waves[1].data.responses[:, ::-1], ["q_pre.csv", "q_post.csv"], **MODEL)


def test_an_item_whose_test_failed_is_not_said_to_be_free_of_drift(monkeypatch):
    failed = WaldTest.unavailable("a fit that it needs did not converge")
    monkeypatch.setattr("simstudy.cdm.diagnostics.dif._likelihood_ratio", lambda *_: failed)
    assert "The test failed for item2, item7" in summary(learning())
