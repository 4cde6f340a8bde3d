import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from toy_study import DINA, run, troubled

import simstudy
from simstudy.cli.main import COMMANDS, main


def imported_by(*arguments):
    code = "import sys; from simstudy.cli.main import main; main(); print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).split())


def test_help_and_a_misspelt_key_wait_for_no_large_library():
    assert not imported_by("--help") & {"numpy", "pydantic", "yaml"}
    assert not imported_by("run", "sed=1") & {"scipy", "pandas", "dask", "pyarrow"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    assert main([command, "--help"]) == 0
    assert capsys.readouterr().out.startswith(f"usage: simstudy {command}")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rnu", "Did you mean 'run'"),
        ("run absent.yaml", "there is no study file absent.yaml"),
        ("run toy.yaml --seed 3", "Settings are written key=value"),
        ("run toy.yaml seed = 3", "with no spaces"),
        ("run toy.yaml study=quickstart", "not both"),
        ("run toy.yaml cluster=slurm cluster.array=true", "simstudy submit"),
        ("submit toy.yaml", "submit needs a batch scheduler"),
        ("status", "name a run folder"),
        ("cancel .", "not a run folder"),
        ("replay . condition=all", "replication is missing"),
    ],
)
def test_bad_input_exits_with_2(arguments, message, capsys):
    assert main(arguments.split()) == 2
    assert message in capsys.readouterr().err


def test_list_shows_studies_models_and_clusters(capsys):
    assert main(["list"]) == 0
    assert {"quickstart", "rdina", "latent_growth", "slurm"} <= set(capsys.readouterr().out.split())


def test_run_prints_tables_and_plain_progress(capsys):
    assert main(["run", "toy.yaml", "cluster=serial"]) == 0
    out, err = capsys.readouterr()
    assert "Recovery" in out and Path("runs/toy/report/recovery.csv").exists()
    assert err.startswith("toy: 0 of 20 fits\n") and "\x1b" not in err


def test_a_terminal_gets_a_bar_with_the_time_left(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setattr(os, "environ", {"TERM": "xterm", "TOY_PAUSE": "0.03"})
    monkeypatch.setattr("rich.console.detect_legacy_windows", lambda: False)  # which draws in ASCII
    run(progress=True)
    shown = capsys.readouterr().err
    assert "━" in shown and " left" in shown


def test_status_counts_the_failures_and_its_replay_command_shows_one(capsys):
    fits = run(fit=troubled("raise")).fits
    failed = int((fits["status"] == "failed").sum())
    assert main(["status", "run"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert ["total", str(40 - failed), str(failed), "0"] in [line.split() for line in lines]
    assert main(lines[-1].split()[1:]) == 0
    assert 'raise ValueError("bad luck")' in capsys.readouterr().err


def test_replay_exports_the_data_that_were_fitted():
    run(study=DINA, replications=2)
    arguments = ["replay", "run", "condition=n=100", "replication=2", "export=files"]
    assert main(arguments) == 0
    responses = pd.read_csv("files/responses.csv", index_col="id")
    np.testing.assert_array_equal(responses, simstudy.replay("run", "n=100", 2).data.responses)
    np.testing.assert_array_equal(pyreadstat.read_sav("files/data.sav")[0].iloc[:, 1:], responses)
    truth = pd.read_csv("files/truth.csv", index_col="parameter")["value"]
    assert truth["slip[item3]"] == pytest.approx(0.2)
    assert main(arguments) == 2  # nothing is overwritten
