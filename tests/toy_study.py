"""A study that takes no time, and helpers for the tests of running it."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest

import simstudy

METHODS = '''
import ctypes, os, signal, sys, time

KILL = getattr(signal, "SIGKILL", signal.SIGTERM)


def generate(rng, n=20, mean=0.0):
    return rng.normal(mean, 1, n), {"mean": mean}


def estimate(data, rng, trim=0):
    time.sleep(float(os.environ.get("TOY_PAUSE", 0)))
    if log := os.environ.get("TOY_LOG"):
        with open(log, "a") as file:
            print(os.getpid(), file=file)
    return {"mean": data[trim:].mean(), "noise": rng.random()}


def spread(data, truth, estimate):
    return data.std()


def troubled(data, rng, trouble, above):
    """Goes wrong on the data sets that start above a value."""
    if data[0] > above and not os.environ.get("TOY_CURED"):
        if trouble == "raise":
            raise ValueError("bad luck")
        if trouble == "sleep":
            time.sleep(600)
        if trouble == "hang":  # in compiled code that holds the interpreter's lock
            if os.name == "nt":
                ctypes.PyDLL("kernel32").Sleep(600_000)
            ctypes.PyDLL(None).sleep(600)
        if trouble == "crash":
            os.kill(os.getpid(), KILL)
        if trouble == "kill_worker":
            import psutil

            parent = psutil.Process().parent()
            is_launcher = os.name == "nt" and sys.prefix != sys.base_prefix  # see `interpreter`
            (parent.parent() if is_launcher else parent).kill()
            time.sleep(600)
    return {"mean": data.mean(), "first": data[0]}
'''
STUDY = """
replications: 10
grid: {n: [10, 40]}
generate: {_target_: toy.generate, n: "${grid.n}"}
fit:
  mean: {_target_: toy.estimate}
measures:
  spread: {_target_: toy.spread}
"""
DINA = {
    "replications": 4,
    "grid": {"n": [100, 200]},
    "generate": {
        "n_persons": "${grid.n}",
        "q_matrix": [[1, 0], [0, 1], [1, 1]] * 3,
        "items": {"kind": "dina", "guess": 0.1, "slip": 0.2},
    },
    "fit": {"dina": {"items": "dina", "starts": 2}, "gdina": {"items": "gdina", "starts": 2}},
}
TABLES = ("fits", "estimates", "measures")


def has_slurm():
    """Only the one that .ci/local-slurm.sh starts counts, and never a site's."""
    return Path(os.environ.get("SLURM_CONF", "none")).with_name(".local-slurm").exists()


needs_slurm = pytest.mark.skipif(not has_slurm(), reason="needs .ci/local-slurm.sh")


def posix_only(what):
    return pytest.mark.skipif(os.name == "nt", reason=f"Windows has no {what}")


def write_toy(folder):
    (folder / "toy.py").write_text(METHODS)
    (folder / "toy.yaml").write_text(STUDY)


def run(*overrides, out="run", study="toy.yaml", **keys):
    keys = {"cluster": "serial", "progress": False} | keys
    return simstudy.run(study, *overrides, out=out, **keys)


def troubled(trouble, above=1.0):
    return {"odd": {"_target_": "toy.troubled", "trouble": trouble, "above": above}}


def rows(folder, table):
    """As any reader of Parquet sees them, so that a stray file would show."""
    frame = pd.read_parquet(Path(folder, table)).drop(columns="seconds", errors="ignore")
    keys = ["condition", "replication", "model"]
    return frame.sort_values(keys, kind="stable", ignore_index=True)


def assert_same_rows(folder, expected):
    for table in TABLES:
        pd.testing.assert_frame_equal(rows(folder, table), rows(expected, table), check_exact=True)


def n_stored(folder):
    try:
        counts = simstudy.status(folder).conditions.values()
    except simstudy.InputError:  # the run has yet to begin
        return 0
    return sum(count.done + count.failed for count in counts)


def command(*arguments, pause=0.0, **options):
    """`simstudy` in a process and a session of its own."""
    options.setdefault("creationflags", getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0))
    return subprocess.Popen(
        [sys.executable, "-m", "simstudy", *arguments],
        env=os.environ | {"TOY_PAUSE": str(pause)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
        **options,
    )


def interpreter(started):
    """On Windows, a virtual environment's Python is a launcher with the real one as its child."""
    process = psutil.Process(started.pid)
    if os.name == "nt" and sys.prefix != sys.base_prefix:
        (process,) = (child for child in process.children() if "simstudy" in child.cmdline())
    return process


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value
