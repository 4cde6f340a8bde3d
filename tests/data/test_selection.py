"""Choosing data by options gives what editing the files would."""

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.cli.main import main
from simstudy.data import read_responses
from simstudy.errors import InputError

ITEMS = [f"item{number}" for number in range(1, 8)]
Q = pd.DataFrame([[1, 0], [0, 1]] * 3 + [[1, 1]], pd.Index(ITEMS, name="item"), ["add", "take"])
WAVES = ("pre", "mid", "post")
_rng = np.random.default_rng(0)
SCORES = (_rng.random((60, 3, 7)) < 0.2 + 0.6 * _rng.integers(2, size=(60, 1, 1))).astype(int)
PERSONS = pd.DataFrame(
    {"id": np.arange(101, 161), "arm": ["control", "tutored"] * 30, "age": 8 + np.arange(60) % 5}
)
ONE = pd.concat([PERSONS, pd.DataFrame(SCORES[:, 0], columns=ITEMS)], axis=1)
WIDE = pd.concat(
    [
        PERSONS,
        pd.DataFrame(SCORES.reshape(60, -1), columns=[f"{w}_{i}" for w in WAVES for i in ITEMS]),
    ],
    axis=1,
)
LONG = ONE.melt(list(PERSONS), var_name="item", value_name="score")


@pytest.mark.parametrize("names", [["item2", "Item_03"], "item2:item3", [2, 3]])
@pytest.mark.parametrize(
    "responses",
    [
        ONE,
        ONE.assign(item2="essay"),
        ONE.drop(columns="item3"),
        LONG,
        LONG[LONG["item"] != "item2"],
        SCORES[:, 0],
        pd.DataFrame(SCORES[:, 0]),
    ],
)
def test_items_are_left_out(responses, names):
    data = read_responses(responses, Q, drop_items=names)
    np.testing.assert_array_equal(data.responses, SCORES[:, 0, [0, 3, 4, 5, 6]])
    np.testing.assert_array_equal(data.q_matrix, Q.drop(["item2", "item3"]))
    assert "Items left out: item2, item3" in data.describe()


def test_an_attribute_goes_with_its_last_item():
    data = read_responses(ONE, Q, drop_items=[2, 4, 6, 7])
    assert data.attribute_names == ["add"]
    assert "Attributes left out with their items: take" in data.describe()


@pytest.mark.parametrize(
    ("times", "expected"), [(None, [0, 2]), ([0, 1, 6], [0, 6]), ([0, 5], [0, 5])]
)
def test_the_other_occasions_keep_their_spacing(times, expected):
    data = read_responses(WIDE, Q, drop_occasions="mid", times=times)
    np.testing.assert_array_equal(data.responses, SCORES[:, [0, 2]])
    assert (data.occasions, data.times.tolist()) == (["pre", "post"], expected)
    assert "Occasions left out: mid" in data.describe()


def test_a_pattern_picks_columns():
    for options in {"item_columns": "POST_*"}, {"ignore": ["pre*", "m?d_*"]}:
        np.testing.assert_array_equal(read_responses(WIDE, Q, **options).responses, SCORES[:, 2])


SURVEY = PERSONS.set_axis(["student_id", "student_arm", "student_age"], axis=1)
NAMED = pd.concat([SURVEY, ONE[ITEMS]], axis=1)


@pytest.mark.parametrize(
    ("responses", "options"),
    [
        (NAMED, {}),
        (NAMED.melt(list(SURVEY), var_name="item", value_name="score"), {}),
        ([NAMED, NAMED.rename(columns=str.upper)[::-1]], {}),
        (NAMED[["student_id", *ITEMS]], {"covariate_file": SURVEY[::-1]}),
        (NAMED.drop(columns="student_age"), {"covariate_file": SURVEY.drop(columns="student_arm")}),
    ],
)
def test_a_pattern_picks_covariates_but_not_the_ids(responses, options):
    expected = read_responses(NAMED, Q, ["student_arm", "student_age"])
    for names in "Student_*", ["student_a??", "student_age"]:
        data = read_responses(responses, Q, names, group="*_arm", **options)
        assert (data.covariate_names, data.ids) == (expected.covariate_names, expected.ids)
        np.testing.assert_array_equal(data.covariates, expected.covariates)
        assert not data.ignored


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("home_*", "covariates: no column .* fits"), ("*", "0 columns that could")],
)
def test_a_pattern_that_fits_no_covariate_or_an_item_is_refused(pattern, message):
    with pytest.raises(InputError, match=message):
        read_responses(ONE, Q, pattern)


def test_persons_with_a_missing_value_are_left_out():
    gaps = ONE.assign(arm=ONE["arm"].mask(ONE.index < 2), age=ONE["age"].mask(ONE.index == 5, 99))
    with pytest.raises(InputError, match="drop_missing=true"):
        read_responses(gaps, Q, ["arm", "age"], missing=99)
    weights = np.where(ONE.index == 7, np.nan, ONE.index + 1.0)
    kept = ~ONE.index.isin([0, 1, 5, 7])
    expected = read_responses(ONE[kept], Q, ["arm", "age"])
    for covariates in (
        ["arm", "age"],
        gaps[["arm", "age"]],
        gaps.set_index("id")[["arm", "age"]][::-1],
    ):
        data = read_responses(gaps, Q, covariates, missing=99, weights=weights, drop_missing=True)
        assert data.ids == expected.ids
        np.testing.assert_array_equal(data.responses, expected.responses)
        np.testing.assert_array_equal(data.covariates, expected.covariates)
        np.testing.assert_array_equal(data.weights, weights[kept])
        assert "4 of 60 ('arm' for 2, 'age' for 1, 'weights' for 1)" in data.describe()


def test_an_id_may_have_several_columns():
    who = pd.DataFrame({"school": np.arange(60) // 10, "pupil": np.arange(60) % 10})
    waves = [who.join(pd.DataFrame(SCORES[:, t], columns=ITEMS)) for t in (0, 1)]
    data = read_responses(
        [waves[0], waves[1][::-1]],
        Q,
        "age",
        id=["school", "pupil"],
        nested_in="school",
        covariate_file=who.assign(age=PERSONS["age"])[::-1],
    )
    np.testing.assert_array_equal(data.responses, SCORES[:, :2])
    np.testing.assert_array_equal(data.covariates[:, 0], PERSONS["age"])
    assert (data.ids[13], data.nested_in[13], data.ignored) == ("1|3", 1, [])


def test_covariates_are_joined_by_id(tmp_path):
    roster = pd.concat([PERSONS[:0:-1], PERSONS[:2].assign(id=[900, 901])])
    roster = roster.assign(id="0" + roster["id"].astype(str))
    (file := tmp_path / "roster.csv").write_text("Roster\n" + roster.to_csv(index=False))
    responses = ONE.drop(columns=["arm", "age"])
    with pytest.raises(InputError, match="missing for 1 persons, first for '101'"):
        read_responses(responses, Q, "age", covariate_file=file)
    data = read_responses(responses, Q, "age", covariate_file=file, drop_missing=True)
    np.testing.assert_array_equal(data.covariates[:, 0], PERSONS["age"][1:])
    assert "Its 2 other rows have no responses" in data.describe()
    assert file in data.files


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop_items": "item9"}, "unknown item 'item9'"),
        ({"drop_items": "item*"}, "no item is left"),
        ({"drop_occasions": "late"}, "unknown occasion 'late'"),
        ({"drop_occasions": WAVES}, "no occasion is left"),
        ({"item_columns": "late_*"}, "no column of responses fits"),
        ({"covariate_file": PERSONS}, "name the columns"),
        ({"covariate_file": PERSONS.assign(age=1), "covariates": "age"}, "differs from"),
        ({"covariate_file": PERSONS.assign(id=0), "covariates": "age"}, "none of the IDs"),
    ],
)
def test_choices_that_cannot_be_met_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        read_responses(WIDE, Q, **options)


def test_scoring_takes_what_is_left_out_as_missing():
    fit = simstudy.fit(WIDE, Q, items="dina", attributes="transition", starts=1)
    chosen = fit.score(WIDE, drop_items="item7", drop_occasions=["pre", "mid"])
    edited = fit.score(WIDE.filter(regex="^id|post").assign(post_item7=np.nan), occasion="post")
    np.testing.assert_allclose(chosen.mastery[["add", "take"]], edited.mastery[["add", "take"]])


def test_the_command_line_chooses_data(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    WIDE.drop(columns="arm").to_csv("all.csv", index=False)
    PERSONS[1:].to_csv("roster.csv", index=False)
    Q.to_csv("q.csv")
    keys = ["item_columns=pre_*", "id=age,id", "covariate_file=roster.csv", "drop_missing=true"]
    model = ["items=dina", "attributes=saturated", "covariates=arm", "starts=1", "formats=md"]
    assert main(["fit", "all.csv", "q.csv", *keys, *model, "drop_items=item1,item2", "out=f"]) == 0
    assert "Persons left out for a missing value: 1 of 60" in capsys.readouterr().out
    assert "Items left out: item1, item2" in (tmp_path / "f" / "report.md").read_text()
    assert main(["score", "f", "all.csv", "ignore=mid_*,post_*", *keys[1:], "out=s"]) == 0
    assert len(pd.read_csv("s/mastery.csv")) == 59
