"""Opening, reporting on and asking after a run runs none of its code."""

import subprocess
import sys
from pathlib import Path

import pytest
from toy_study import run

from simstudy import Estimate

# Each piece of the study's code leaves a mark when it is imported, unpickled or started.
MODULE = """
from pathlib import Path
Path({mark!r}).touch()

def generate(rng, n):
    return rng.normal(1, 1, n), {{"mean": 1}}
"""
LOOKING = """
import pathlib, sys, simstudy
from simstudy.cli.main import main

for folder in sys.argv[2:]:
    run = simstudy.load(folder)
    repr(run), run.study, run.fits, run.estimates, run.measures, run.recovery(), run.summary()
    for command in ["status"], ["cancel"], ["report", "formats=csv,html", "figures=false"]:
        assert main([*command, folder]) == 0
assert len(simstudy.Plan(folder).sizes) == 1
assert not pathlib.Path(sys.argv[1]).exists()
"""


class Marking:
    def __init__(self, mark):
        self.mark = mark

    def __reduce__(self):
        return eval, (f"open({self.mark!r}, 'a').close() or (lambda data, truth, estimate: 0)",)

    def __call__(self, data, truth, estimate):
        return 0


@pytest.fixture
def mark(tmp_path):
    return tmp_path / "mark"


def test_none_of_it_runs(mark):
    Path("theirs.py").write_text(MODULE.format(mark=str(mark)))
    Path("theirs.sh").write_text(f"touch '{mark}'; printf 'x\\n1' > fit.csv")
    study = {
        "generate": {"_target_": "theirs.generate", "n": 20},
        "fit": {
            "mean": lambda data, rng: Estimate({"mean": data.mean()}, {"mean": len(data) ** -0.5}),
            "program": {"_target_": "simstudy.external", "command": "sh theirs.sh"},
        },
        "measures": {"marking": Marking(str(mark))},
    }
    run(study=study, out="fixed", replications=2)
    run(study=study, out="precise", replications={"mcse": 1, "min": 2, "max": 5})
    run(study=study, out="search", plan={"effect": "mean", "min": 2, "replications": 10})
    assert mark.exists() and Path("fixed/code/theirs.py").exists()
    mark.unlink()
    looking = [sys.executable, "-Xutf8", "-c", LOOKING, mark, "fixed", "precise", "search"]
    done = subprocess.run(looking, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
