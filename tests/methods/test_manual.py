"""The example in docs/models.md."""

import re
import runpy
import shlex
from pathlib import Path

import simstudy
from simstudy.cli.main import main

PAGE = (Path(__file__).parents[2] / "docs" / "models.md").read_text("utf-8")


def test_a_users_models_pass_the_checks_and_run_in_a_study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL))
    Path("my_models.py").write_text(blocks["python"])
    Path("own_models.yaml").write_text(blocks["yaml"])
    runpy.run_path("my_models.py", run_name="__main__")
    assert main(shlex.split(blocks["sh"])[1:]) == 0
    own = simstudy.load("runs/own_models").estimates.query("model == 'own'")
    assert {"association", "main[A1]", "delta[item30,step]"} <= set(own["parameter"])
    assert ((own["estimate"] - own["truth"]).abs() < 5 * own["se"]).all()
