"""What a report warns of, and what it keeps to itself."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.empirical.comparison import Comparison
from simstudy.empirical.report.outline import document
from simstudy.report.writers import terminal

NAMES = ["add", "sub", "mul"]
SIMPLE = np.tile(np.eye(3, dtype=int), (3, 1))


def responses(q_matrix, n_occasions=1):
    """DINA, with guessing and slipping of 0.1."""
    rng = np.random.default_rng(1)
    profiles = rng.random((400, n_occasions, 3)) < np.linspace(0.4, 0.6, n_occasions)[:, None]
    able = ~profiles @ q_matrix.T == 0
    return (able ^ (rng.random(able.shape) < 0.1)).astype(float).squeeze()


def fitted(y, q_matrix, **keys):
    attributes = "latent_growth" if y.ndim == 3 else "saturated"
    q_matrix = pd.DataFrame(q_matrix, [f"Q{j + 1}" for j in range(len(q_matrix))], NAMES)
    return simstudy.fit(y, q_matrix, **{"items": "dina", "attributes": attributes} | keys, starts=1)


def parts(fit, kind):
    return {part.name: part for part in document(Comparison.of_one(fit)).all(kind)}


def test_a_sound_test_has_no_caution():
    fit = fitted(responses(SIMPLE), SIMPLE)
    assert fit.cautions == []
    assert "†" not in terminal.text(document(Comparison.of_one(fit)))


def test_thin_attributes_are_marked_wherever_they_have_a_figure():
    q_matrix = np.array([[1, 0, 0]] * 4 + [[1, 1, 0]] * 3 + [[0, 0, 1]])
    fit = fitted(responses(q_matrix, 2), q_matrix)
    add, sub, mul = fit.effects["caution"]
    assert not add
    assert sub.startswith("Never measured alone: 'sub'")
    assert mul.startswith("Rests on a single item: 'mul'")
    assert {sub, mul} <= set(fit.cautions)
    tables, figures = parts(fit, simstudy.Table), parts(fit, simstudy.Figure)
    assert [cell.mark for cell in tables["effects"].frame["Estimate"]] == ["", "†", "†"]
    shown = [tables[name] for name in ("prevalence", "effects", "groups", "attribute_parameters")]
    for part in [*shown, figures["prevalence"], figures["growth"], figures["examples"]]:
        assert {f"† {sub}", f"† {mul}"} <= set(part.notes), part.name


@pytest.mark.parametrize(
    ("unanswered", "start"),
    [([2, 5, 8], "Not measured at occasion 0: 'mul'"), ([2, 5], "Rests on a single item at occ")],
)
def test_attributes_are_judged_by_the_items_answered_at_each_occasion(unanswered, start):
    y = responses(SIMPLE, 3)
    y[:, 0, unanswered] = np.nan
    fit = fitted(y, SIMPLE)
    cautioned = fit.prevalence[fit.prevalence["caution"] != ""]
    assert cautioned[["occasion", "attribute"]].to_numpy().tolist() == [[0, "mul"]]
    assert cautioned["caution"].item().startswith(start)
    changes = parts(fit, simstudy.Table)["groups"].frame["Change, first to last"]
    assert [cell.mark for cell in changes] == ["", "", "†"]


def test_a_group_that_missed_an_occasion():
    y, arm = responses(SIMPLE, 3), np.resize(["a", "b"], 400)
    y[arm == "b", 2] = np.nan
    cautioned = fitted(y, SIMPLE, covariates={"arm": arm}).prevalence.query("caution != ''")
    assert cautioned[["group", "occasion"]].to_numpy().tolist() == [["arm = b", 2]] * 3
    assert cautioned["caution"].str.startswith("Not measured at occasion 2 for arm = b").all()


@pytest.mark.parametrize(
    ("items", "how", "discrimination"),
    [("gdina", "worse", -0.8), ({"kind": "dina", "monotone": True}, "no better", 0)],
)
def test_a_reversed_item(items, how, discrimination):
    y = responses(SIMPLE)
    y[:, 3] = 1 - y[:, 3]
    fit = fitted(y, SIMPLE, items=items)
    assert fit.items.index[fit.items["caution"] != ""].tolist() == ["Q4"]
    item = fit.items.loc["Q4"]
    assert item["discrimination"] == pytest.approx(discrimination, abs=0.1)
    assert item["caution"].startswith(f"Masters do {how} than non-masters on Q4")
    for name in "item_probabilities", "item_parameters":
        assert f"† {item['caution']}" in parts(fit, simstudy.Table)[name].notes


def test_only_the_files_of_persons_hold_ids(tmp_path):
    y = pd.DataFrame(responses(SIMPLE), columns=[f"Q{j + 1}" for j in range(9)])
    y.insert(0, "id", [f"pupil{row}x" for row in range(len(y))])
    y.iloc[5, 1:] = np.nan
    y.to_csv(tmp_path / "y.csv", index=False)
    q_matrix = pd.DataFrame(SIMPLE, y.columns[1:], NAMES)
    fit = simstudy.fit(tmp_path / "y.csv", q_matrix, items="dina", starts=1)
    fit.save(tmp_path / "out", formats=["html", "docx", "xlsx", "tex", "md"])

    def content(path):
        if not zipfile.is_zipfile(path):
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    with_ids = {file.name for file in files if b"pupil" in content(file)}
    assert with_ids == {"mastery.csv", "profiles.csv", "person_fit.csv"}
    from matplotlib.figure import Figure

    parts(fit, simstudy.Figure)["examples"].draw(canvas := Figure())
    assert [panel.get_title() for panel in canvas.axes] == [f"Person {p}" for p in "ABCD"]


def test_what_no_item_tells_apart_has_no_standard_error_in_any_group():
    q_matrix = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1]] * 3)  # sub is unknown without add
    groups = pd.DataFrame({"g": np.arange(400) % 2})
    attributes = {"kind": "saturated", "differ": "g"}
    fit = fitted(responses(q_matrix), q_matrix, attributes=attributes, covariates=groups)
    assert list(fit.prevalence["se"].isna()) == [False, True, False] * 3
    assert list(fit.class_shares["se"].isna()) == [True] * 4 + [False] * 4
