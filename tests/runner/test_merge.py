"""Joining runs that were made apart gives the run that one machine would have made."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import yaml
from toy_study import METHODS, assert_same_rows, rows, run, troubled

import simstudy
from simstudy.cli.main import main
from simstudy.planning.plan import Plan
from simstudy.study.store import Store

STORED = Path(__file__).parents[1] / "stored" / "run-format-1"
TRIMMED = "+fit.trimmed={_target_: toy.estimate, trim: 2}"
STUDY = """
replications: 2
values: {guess: 0.1}
grid: {q: [a.csv, b.csv], n: [40, 50], quality: {high: {slip: 0.1}, low: {slip: 0.2}}}
generate:
  n_persons: ${grid.n}
  q_matrix: ${grid.q}
  items: {kind: dina, guess: "${values.guess}", slip: "${grid.quality.slip}"}
fit: {share: {_target_: means.estimate}}
"""
Z_TEST = """
import simstudy

def generate(rng, n, mean, sd):
    return rng.normal(mean, sd, n), {"mean": mean}

def estimate(data, rng):
    return simstudy.Estimate({"mean": data.mean()}, {"mean": data.std() / len(data) ** 0.5})
"""
SEARCH = """
plan: {effect: mean, tolerance: 0.25}
grid: {n: [100], mean: [0.3, 0.6], sd: [1, 2]}
generate: {_target_: z.generate, n: "${grid.n}", mean: "${grid.mean}", sd: "${grid.sd}"}
fit: {z: {_target_: z.estimate}}
"""
QUIETLY = {"cluster": "serial", "progress": False, "verify": False}


@pytest.fixture(autouse=True)
def quick(request, monkeypatch):
    if "capsys" not in request.fixturenames:
        request.getfixturevalue("no_summaries")
        monkeypatch.setattr("simstudy.runner.merge.update_summaries", lambda run: None)


@pytest.fixture
def with_files():
    Path("a.csv").write_text("item,add,carry\ni1,1,0\ni2,0,1\ni3,1,1\n")
    Path("b.csv").write_text("item,add,borrow\nj1,1,0\nj2,0,1\nj3,1,1\nj4,1,0\n")
    Path("means.py").write_text(
        "def estimate(data, rng):\n    return {'p': data.responses.mean()}\n"
    )
    Path("files.yaml").write_text(STUDY)
    return lambda *overrides, out: run(*overrides, study="files.yaml", out=out, verify=False)


def contents(*folders):
    return {f: f.read_bytes() for folder in folders for f in Path(folder).rglob("*") if f.is_file()}


def test_runs_of_other_conditions_models_and_replications(capsys):
    whole = run(TRIMMED, out="whole")
    run("grid.n=[40]", out="a")
    run("grid.n=[10]", "replications=4", out="b")
    run(TRIMMED, "~fit.mean", out="c")
    before = contents("a", "b", "c")
    Path("toy.py").unlink()
    assert main(["merge", "a", "b", "c", "b", "out=runs/all"]) == 0
    assert "Merged 4 runs" in capsys.readouterr().out and contents("a", "b", "c") == before
    assert len(rows("runs/all", "fits")) == 34
    assert simstudy.status("runs/all").conditions["n=10"] == (14, 0, 6)
    assert main(["run", "runs/all", "cluster=serial"]) == 0
    assert_same_rows("runs/all", "whole")
    pd.testing.assert_frame_equal(simstudy.load("runs/all").recovery(), whole.recovery())


def test_no_code_is_run_and_no_link_followed():
    run("grid.n=[10]", out="a")
    run("grid.n=[40]", out="b")
    for folder in "ab":
        Path(folder, "code/toy.py").write_text("open('ran', 'w')")
    Path("toy.py").write_text("open('ran', 'w')")
    Path("b/code/link.py").symlink_to(Path("toy.yaml").resolve())
    assert len(simstudy.merge("a", "b", out="both").fits) == 20
    assert not Path("ran").exists() and not Path("both/code/link.py").exists()


@pytest.mark.parametrize("sizes", ["[10]", "[40]"])
@pytest.mark.parametrize(
    "change, key",
    [
        ("seed=2", "seed"),
        ("+generate.mean=1", "generate.mean"),
        ("+fit.mean.trim=1", "fit.mean.trim"),
        ("~measures.spread", "measures.spread"),
        ("+grid.other=[1]", "grid.other"),
    ],
)
def test_runs_that_disagree_are_refused_by_key(change, key, sizes):
    run("grid.n=[10]", out="a", replications=2, verify=False)
    run(f"grid.n={sizes}", change, out="b", replications=2, verify=False)
    with pytest.raises(simstudy.InputError, match=f"b does not agree with a: {key} "):
        simstudy.merge("a", "b", out="both")
    assert not Path("both").exists()


def test_other_code_is_refused():
    run("grid.n=[10]", out="a")
    Path("toy.py").write_text(METHODS.replace("mean, 1, n", "mean, 2.0, n"))
    run("grid.n=[40]", out="b", verify=False)
    with pytest.raises(simstudy.InputError, match="the code of generate has changed"):
        simstudy.merge("a", "b", out="both")


def test_other_results_under_the_same_settings_are_refused(monkeypatch):
    Path("own.py").write_text(
        "import os\ndef f(data, rng):\n    return {'mean': int(os.getenv('X'))}\n"
    )
    for number, folder in enumerate("ab"):
        monkeypatch.setenv("X", str(number))
        run(fit={"own": {"_target_": "own.f"}}, out=folder, verify=False)
    with pytest.raises(simstudy.InputError, match=r"different results .* fit\.own"):
        simstudy.merge("a", "b", out="both")


def test_a_fit_that_failed_in_one_run_is_taken_from_another(monkeypatch):
    assert "failed" in set(run(fit=troubled("raise", 0), out="a").fits["status"])
    monkeypatch.setenv("TOY_CURED", "1")
    run(fit=troubled("raise", 0), out="b")
    for order in ("ab", "ba"):
        simstudy.merge(*order, out=order)
        assert_same_rows(order, "b")


def test_levels_that_name_files_and_a_grid_that_is_not_crossed(with_files):
    with_files("grid.q=[a.csv]", "grid.n=[40]", out="a")
    with_files("grid.q=[b.csv]", "grid.quality=[low]", out="b")
    assert len(simstudy.merge("a", "b", out="both").conditions) == 4
    assert simstudy.status("both").state == "finished"
    assert len(run("replications=3", study="both", out="both", verify=False).fits) == 12
    with_files("replications=3", out="both")
    with_files("replications=3", out="whole")
    assert_same_rows("both", "whole")


@pytest.mark.parametrize(
    "change, key",
    [
        ("grid.quality.low.slip=0.3", "grid.quality.low.slip"),
        ("values.guess=0.2", "values.guess"),
        ("replications=2", "generate.q_matrix"),
    ],
)
def test_a_level_must_mean_the_same_in_other_conditions(with_files, change, key):
    with_files("grid.n=[40]", out="a")
    if "q_matrix" in key:
        Path("a.csv").write_text(Path("a.csv").read_text().replace("i3,1,1", "i3,0,1"))
    with_files("grid.n=[50]", change, out="b")
    with pytest.raises(simstudy.InputError, match=f"agree with a: {key} was"):
        simstudy.merge("a", "b", out="both")


@pytest.fixture
def search(monkeypatch):
    """Plans a z test in one cell of a grid of means and spreads."""
    Path("z.py").write_text(Z_TEST)
    Path("z.yaml").write_text(SEARCH)
    monkeypatch.setattr(Plan, "files", lambda self: {})  # drawing takes longer than searching

    def search(mean, sd, *overrides, out):
        cell = f"grid.mean=[{mean}]", f"grid.sd=[{sd}]"
        return simstudy.plan("z.yaml", *cell, *overrides, out=out, **QUIETLY)

    return search


def test_searches_keep_their_answers_and_continue_with_nothing_to_do(search):
    apart = search(0.3, 1, out="a"), search(0.6, 2, out="b")
    expected = pd.concat([each.sizes for each in apart], ignore_index=True)
    assert set(expected["verdict"]) == {"found"}
    simstudy.merge("a", "b", out="both")
    pd.testing.assert_frame_equal(Plan("both").sizes, expected)
    assert simstudy.status("both").state == "finished"
    pd.testing.assert_frame_equal(simstudy.plan("both", **QUIETLY).sizes, expected)
    assert len(rows("both", "fits")) == expected["replications"].sum()


def test_a_search_joins_only_a_search_for_the_same_thing(search):
    search(0.3, 1, out="a")
    search(0.6, 1, "power=0.9", out="b")
    run(out="c", study="z.yaml", plan=None, replications=2, verify=False)
    with pytest.raises(simstudy.InputError, match=r"agree with a: plan\.power "):
        simstudy.merge("a", "b", out="both")
    with pytest.raises(simstudy.InputError, match="only one of them has a plan"):
        simstudy.merge("a", "c", out="both")


def test_a_folder_of_the_first_release():
    shutil.copytree(STORED, "old")
    study = yaml.safe_load(Path("old/study.yaml").read_text())
    study["grid"] = {"quality": study["grid"]["quality"], "n": [80]}
    run("replications=1", study=study, out="new")
    merged = simstudy.merge("new", "old", out="both")
    assert [levels["n"] for levels in merged.conditions.values()] == [60, 80, 100]
    old = rows("both", "estimates").query("n != 80").reset_index(drop=True)
    pd.testing.assert_frame_equal(old[rows("old", "estimates").columns], rows("old", "estimates"))
    assert sorted(part.has_origins for part in Store(Path("both")).scan().parts) == [False, True]
    assert "node1" in json.loads(Path("both/provenance.json").read_text())["hosts"]
    assert len(run(study="both", out="both").fits) == 18


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("a a", "name the new folder"),
        ("a out=new", "two or more"),
        ("a a out=a", "exists already"),
        ("a a out=a/new", "lies in a"),
        ("a . out=new", "not a run folder"),
    ],
)
def test_bad_arguments(arguments, message, capsys, no_summaries):
    run(out="a", replications=1, verify=False)
    assert main(["merge", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_an_interrupted_merge_leaves_nothing(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    run(out="runs/a")
    monkeypatch.setattr(Store, "adopt", full)
    with pytest.raises(simstudy.RunError, match="No space"):
        simstudy.merge("runs/a", "runs/a", out="runs/both")
    assert [folder.name for folder in Path("runs").iterdir()] == ["a"]
