"""No command changes a file that it did not write, or that was edited since."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from toy_study import run

import simstudy
from simstudy import InputError
from simstudy.cli.main import main
from simstudy.output import RECORD, SET_ASIDE, OutputFolder

RUN = ["run", "toy.yaml", "cluster=serial", "progress=false", "out=run"]
PLAN = ["plan", "z.yaml", "effect=mean", "tolerance=0.2", "cluster=serial", "progress=false"]
FIT = ["fit", "responses.csv", "q.csv", "items=dina", "attributes=saturated", "starts=1"]


def contents(folder="."):
    files = (file for file in Path(folder).rglob("*") if file.is_file())
    return {
        file: file.read_bytes() for file in files if not {".work", "__pycache__"} & {*file.parts}
    }


def edit(file):
    with Path(file).open("ab") as opened:
        opened.write(b"\n# mine\n")
    return Path(file).read_bytes()


def refused(arguments, capsys):
    """The message of a command that must fail and change nothing."""
    before = contents()
    assert main(arguments) == 2
    assert contents() == before
    return capsys.readouterr().err


def as_released(folder):
    """The first release kept no record."""
    for record in Path(folder).rglob(RECORD):
        record.unlink()


def write_z_test():
    Path("z_test.py").write_text(
        "import simstudy\n"
        "def estimate(data, rng):\n"
        "    return simstudy.Estimate({'mean': data.mean()}, {'mean': len(data) ** -0.5})\n"
    )
    Path("z.yaml").write_text(
        "grid: {n: [50, 200]}\n"
        "generate: {_target_: toy.generate, n: '${grid.n}', mean: 0.3}\n"
        "fit: {z: {_target_: z_test.estimate}}\n"
    )


@pytest.fixture
def test_files():
    items, rng = [f"item{n}" for n in range(6)], np.random.default_rng(1)
    q_matrix = np.array([[1, 0], [0, 1], [1, 1]] * 2)
    able = rng.integers(0, 2, (120, 2)) @ q_matrix.T == q_matrix.sum(axis=1)
    responses = (rng.random(able.shape) < 0.15 + 0.7 * able).astype(int)
    pd.DataFrame(responses, columns=items).to_csv("responses.csv", index=False)
    pd.DataFrame(q_matrix, pd.Index(items, name="item"), ["A", "B"]).to_csv("q.csv")


@pytest.mark.parametrize("seed", range(4))
def test_no_command_changes_a_file_that_it_did_not_write(seed, test_files, capsys):
    rng = np.random.default_rng(seed)
    run(replications=2)
    assert main([*FIT, "formats=[]", "out=fit"]) == 0
    write_z_test()
    assert main([*PLAN, "out=planned"]) == 0
    commands = [
        lambda out: [*RUN, f"replications={rng.integers(2, 6)}"],
        lambda out: [*RUN, "replications=2", "redo=all"],
        lambda out: ["report", "run", "figures=false", "formats=csv,md"],
        lambda out: ["report", "run", "figures=false", "formats=csv,tex", f"out={out}"],
        lambda out: [*FIT, "formats=[]", f"seed={rng.integers(9)}", f"out={out}"],
        lambda out: ["score", "fit", "responses.csv", f"out={out}"],
        lambda out: ["example", out],
        lambda out: [*PLAN, f"out={rng.choice(['planned', out])}"],
        lambda out: ["replay", "run", f"condition={condition}", "replication=1", f"export={out}"],
    ]
    condition = next(iter(simstudy.load("run").conditions))
    folders = ["a", "b", "a/tables", "fit", "run/report", "planned/plan", "."]
    names = ["report.tex", "mastery.csv", "truth.csv", "q_wald.csv", "summary.json", "notes.txt"]
    users = {Path(name): Path(name).read_bytes() for name in ("toy.yaml", "toy.py", "q.csv")}
    outcomes = []
    for index in rng.permutation(2 * len(commands)) % len(commands):
        if rng.random() < 0.5:
            file = Path(rng.choice(folders), rng.choice(names))
            file.parent.mkdir(parents=True, exist_ok=True)
        else:
            written = [f for f in contents() if f.suffix in (".csv", ".tex", ".md", ".py", ".yaml")]
            file = rng.choice(sorted(f for f in written if len(f.parts) > 1))
        users[file] = edit(file)
        before = contents()
        outcomes.append(main(commands[index](str(rng.choice(folders)))))
        after = contents()
        assert users.items() <= after.items()
        assert outcomes[-1] == 0 or after == before, capsys.readouterr().err
    assert set(outcomes) == {0, 2}


def test_a_report_leaves_a_thesis_alone(capsys):
    run(replications=2)
    Path("thesis").mkdir()
    edit("thesis/report.tex"), edit("thesis/report.docx")
    error = refused(["report", "run", "out=thesis"], capsys)
    assert "report.tex" in error and "report.docx" in error
    with pytest.raises(InputError, match=r"report\.tex"):
        simstudy.write_document(simstudy.load("run").document(figures=False), "thesis", ["tex"])
    for _ in range(2):
        assert main(["report", "run", "out=thesis", "formats=md", "figures=false"]) == 0


def test_a_second_fit_keeps_edits(test_files, capsys, monkeypatch):
    assert main([*FIT, "formats=md,tex", "out=fit"]) == 0
    report = edit("fit/report.md")
    assert main([*FIT, "formats=[]", "out=fit"]) == 0
    assert Path("fit/report.md").read_bytes() == report and not Path("fit/report.tex").exists()
    assert "report.md has been edited" in capsys.readouterr().err
    edit("fit/q_wald.csv")
    monkeypatch.setattr("simstudy.empirical.analysis.Fit", None)  # refused before any fitting
    assert "q_wald.csv: it has been edited" in refused([*FIT, "out=fit"], capsys)


def test_a_run_ends_well_beside_an_edited_summary(capsys):
    run(replications=2)
    mine = edit("run/report/recovery.csv")
    run(replications=3)
    assert Path("run/report/recovery.csv").read_bytes() == mine
    assert "recovery.csv has been edited" in capsys.readouterr().err
    assert pd.read_csv("run/report/recovery_parameters.csv")["bias_n"].max() == 3


def test_edits_to_a_runs_study_and_code_are_kept(capsys):
    run(replications=2)
    study = Path("run/study.yaml")
    study.write_text(study.read_text().replace("replications: 2", "replications: 3"))
    mine = edit(study), edit("run/code/toy.py")
    assert run(study="run").fits["replication"].max() == 3
    assert (study.read_bytes(), Path("run/code/toy.py").read_bytes()) == mine
    error = refused([*RUN, "redo=all"], capsys)
    assert "study.yaml" in error and "toy.py" in error


@pytest.mark.parametrize("first", ["run", "report"])
def test_a_run_without_a_record_goes_on_and_loses_no_edit(first):
    run(replications=2).report(formats="md", figures=False)
    as_released("run")
    mine = {edit("run/report/recovery.csv"), edit("run/report/report.md"), edit("run/study.yaml")}
    if first == "report":
        simstudy.load("run").report(formats="csv", figures=False)
    run(replications=3).report(formats="md", figures=False)
    assert pd.read_csv("run/report/recovery.csv")["bias_n"].max() == 3
    assert mine <= {text for file, text in contents("run").items() if SET_ASIDE in str(file)}


def test_an_analysis_without_a_record_is_renewed_unless_it_was_edited(test_files, capsys):
    assert main([*FIT, "formats=[]", "out=fit"]) == 0
    as_released("fit")
    for file in contents("fit"):
        os.utime(file, (1e9, 1e9))
    edit("fit/q_wald.csv")
    assert "q_wald.csv" in refused([*FIT, "formats=[]", "out=fit"], capsys)
    Path("fit/q_wald.csv").rename("mine.csv")
    before = Path("fit/fit.json").read_bytes()
    assert main([*FIT, "formats=[]", "items=gdina", "out=fit"]) == 0
    assert Path("fit", SET_ASIDE, "fit.json").read_bytes() == before


def test_a_moved_folder_keeps_its_record():
    OutputFolder("a", "report").write({"x/1.csv": "one"})
    shutil.copytree("a", "b")
    OutputFolder("b", "report").write({"x/1.csv": "two"})
    assert Path("b/x/1.csv").read_text() == "two"


def test_links_and_a_forged_record_reach_nothing_outside():
    Path("out").mkdir(), Path("home").mkdir()
    digest = hashlib.sha256(edit("home/own.csv")).hexdigest()
    Path("out/folder").symlink_to("../home")
    Path("out/file.csv").symlink_to("../home/own.csv")
    Path("out/dangling.csv").symlink_to("../home/new.csv")
    names = ["../home/own.csv", str(Path("home/own.csv").absolute()), "folder/own.csv", "file.csv"]
    forged = {name: ["report", digest] for name in [*names, "", "a\0"]}
    Path("out", RECORD).write_text(json.dumps({"files": forged}))
    before, out = contents("home"), OutputFolder("out", "report")
    for name in [*names, "dangling.csv"]:
        with pytest.raises(InputError, match="outside the folder"):
            out.write({name: "new"})
    out.write({"other.csv": "new"}, clear=["*"])
    assert contents("home") == before


def test_a_linked_report_folder_is_not_taken_for_an_earlier_releases(capsys):
    run(replications=2)
    as_released("run")
    shutil.move("run/report", "thesis")
    Path("run/report").symlink_to("../thesis")
    edit("thesis/report.md")
    refused(["report", "run", "formats=md"], capsys)


@pytest.mark.parametrize(
    "record", ["", "[]", '{"files": 1}', '{"files": {"a": 1}}', '{"files": {"a": ["report", ""]}}']
)
def test_a_damaged_record_vouches_for_nothing(record):
    Path("out").mkdir()
    edit("out/a")
    Path("out", RECORD).write_text(record)
    with pytest.raises(InputError, match="not on record"):
        OutputFolder("out", "report").write({"a": "new"})


@pytest.mark.parametrize("n_renames", range(4))
def test_a_kill_between_files_and_record_leaves_every_file_ours(n_renames, monkeypatch):
    out = OutputFolder("out", "report")
    out.write({"a": "1", "b": "1"})
    replace, left = Path.replace, iter(range(n_renames))

    def dying(self, target):
        if next(left, None) is None:
            raise KeyboardInterrupt
        replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", dying)
        out.write({"a": "2", "b": "2"})
    out.write({"a": "3", "b": "3"})
    assert {file.name for file in contents("out")} == {"a", "b", RECORD}
    assert Path("out/a").read_text() == Path("out/b").read_text() == "3"


@pytest.mark.parametrize("name", ["lin/report.tex", "written.json"])
def test_paper_is_refused_before_its_studies_run(name, capsys):
    Path("thesis/lin").mkdir(parents=True)
    edit(Path("thesis", name))
    message = refused(["paper", "out=thesis", "replications=1", "cluster=serial"], capsys)
    assert str(Path(name)) in message
