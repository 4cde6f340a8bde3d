import json
import os
import subprocess
import sys

import pytest
from toy_study import run, troubled

import simstudy
from simstudy import shell
from simstudy.cli.main import main
from simstudy.usercode.snapshot import command_words


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(shell, "WINDOWS", True)


def test_a_suggested_command_reaches_the_program_through_this_system_s_shell():
    words = ["my runs\\Ana's study", "condition=n=500,quality=low", "R&D (2)", "a b\\", "é"]
    script = "import json, sys; print(json.dumps(sys.argv[1:]))"
    line = shell.command_line(sys.executable, "-S", "-c", script, *words)
    assert json.loads(subprocess.check_output(line, shell=True)) == words


def test_windows_gets_double_quotes_also_round_commas(windows, no_summaries):
    run(out="my run", fit=troubled("raise"), grid={"n": [10], "mean": [0]})
    assert 'replay "my run" "condition=mean=0,n=10" replication=' in str(simstudy.status("my run"))


@pytest.mark.parametrize(("folder", "hinted"), [('my run"', True), ("my run", False)])
def test_a_backslash_that_took_the_closing_quote_is_named(windows, capsys, folder, hinted):
    assert main(["status", folder]) == 2
    assert ("backslash before a closing quote" in capsys.readouterr().err) == hinted


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (r"C:\R\bin\Rscript.exe fit.R", [r"C:\R\bin\Rscript.exe", "fit.R"]),
        (r'"C:\Program Files\R.exe" \\host\a#1', [r"C:\Program Files\R.exe", r"\\host\a#1"]),
        ("Rscript -e 'print(1 + 1)'", ["Rscript", "-e", "print(1 + 1)"]),
    ],
)
def test_a_command_keeps_its_backslashes_on_windows(windows, line, words):
    assert command_words(line) == words


@pytest.mark.skipif(os.name == "nt", reason="a backslash is no escape on Windows")
def test_a_backslash_escapes_elsewhere():
    assert command_words(r"Rscript my\ fit.R") == ["Rscript", "my fit.R"]
