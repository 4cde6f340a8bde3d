"""Whatever happens to a run, running it again gives the rows of an undisturbed one."""

import ctypes
import errno
import itertools
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from toy_study import (
    TABLES,
    assert_same_rows,
    command,
    interpreter,
    n_stored,
    rows,
    run,
    troubled,
    wait_for,
    write_toy,
)

import simstudy
from simstudy.runner import execution
from simstudy.study import schedule, store

pytestmark = pytest.mark.usefixtures("no_summaries")
LONG = "replications=150"
TWO_WORKERS = ("run", "toy.yaml", LONG, "out=run", "cluster.workers=2")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    write_toy(folder)
    return run(LONG, study=folder / "toy.yaml", out=folder / "run").path


@pytest.fixture
def driver():
    """A run of a minute's work that has stored something."""
    with command(*TWO_WORKERS, pause=0.4) as process:
        wait_for(lambda: n_stored("run") or process.poll() is not None)
        yield process
        process.kill()


def fitters(driver):
    """Without their launchers: see `interpreter`."""
    family = psutil.Process(driver.pid).children(recursive=True)
    return [p for p in family if "-P" in p.cmdline() and not p.children()]


def gone(processes):
    return not any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


def assert_stops_cleanly(driver, status, workers, stored_before):
    _, errors = driver.communicate(timeout=60)
    assert driver.returncode == status and "Traceback" not in errors
    assert len(workers) == 2 and wait_for(lambda: gone(workers))
    assert simstudy.status("run").state == "stopped" and n_stored("run") >= stored_before


STOPS = (
    [("CTRL_BREAK_EVENT", 130), ("SIGTERM", 1)]
    if os.name == "nt"
    else [("SIGINT", 130), ("SIGTERM", 130), ("SIGKILL", -9)]
)


@pytest.mark.parametrize(("name", "status"), STOPS)
def test_a_stopped_driver_leaves_no_worker_and_continues(driver, undisturbed, name, status):
    number = getattr(signal, name)
    workers, before = fitters(driver), n_stored("run")
    time.sleep(random.Random(number).random() / 2)
    driver.send_signal(number) if os.name == "nt" else os.killpg(driver.pid, number)
    assert_stops_cleanly(driver, status, workers, before)
    run(LONG)
    assert_same_rows("run", undisturbed)


PRESS_CTRL_C = """
import ctypes, signal, sys
windows = ctypes.windll.kernel32
windows.FreeConsole()
assert windows.AttachConsole(int(sys.argv[1]))
windows.SetConsoleCtrlHandler(None, True)  # spares this process
assert windows.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)
"""


@pytest.mark.skipif(os.name != "nt", reason="needs a Windows console")
def test_ctrl_c_in_a_console_leaves_no_worker_and_continues(undisturbed):
    ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # or it may inherit deafness to it
    with command(*TWO_WORKERS, pause=0.4, creationflags=subprocess.CREATE_NO_WINDOW) as driver:
        try:
            before, workers = wait_for(lambda: n_stored("run")), fitters(driver)
            press = [sys.executable, "-c", PRESS_CTRL_C, str(driver.pid)]
            subprocess.run(press, creationflags=subprocess.CREATE_NO_WINDOW, check=True)
            assert_stops_cleanly(driver, 130, workers, before)
        finally:
            driver.kill()
    run(LONG)
    assert_same_rows("run", undisturbed)


def test_a_killed_worker_is_replaced(undisturbed):
    with command(*TWO_WORKERS, pause=0.015) as process:
        wait_for(lambda: n_stored("run"))
        fitters(process)[0].kill()
        process.communicate(timeout=120)
    assert process.returncode == 0
    assert_same_rows("run", undisturbed)


def test_a_second_driver_is_refused_and_cancel_stops_the_first(driver, undisturbed):
    with pytest.raises(simstudy.InputError, match=f"in use by process {interpreter(driver).pid} "):
        run(LONG)
    state = simstudy.status("run")
    assert state.state == "running" and state.seconds_left > 0
    assert "stop" in simstudy.cancel("run")
    assert "cancelled" in driver.communicate(timeout=60)[1]
    run(LONG)
    assert_same_rows("run", undisturbed)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("size", [0, 200, None])
def test_a_truncated_or_missing_file_is_recomputed(undisturbed, table, size):
    shutil.copytree(undisturbed, "run")
    file = next(Path("run", table).iterdir())
    file.unlink() if size is None else os.truncate(file, size)
    assert simstudy.status("run").state == "stopped"
    run(LONG)
    assert_same_rows("run", undisturbed)


def test_a_disk_that_fills_at_any_write(monkeypatch):
    """Nothing more is written from then on, so this is also a kill between any two files."""
    monkeypatch.setattr(execution, "finish", lambda *_: None)  # the tables take the time
    monkeypatch.setattr(schedule, "MOST_UNITS", 3)
    monkeypatch.setattr(store, "PART_ROWS", 20)
    monkeypatch.setattr(store.Store, "flush_if_due", store.Store.flush)
    keys = {"fit": troubled("raise", 0), "grid": {"n": [10]}}
    run(replications=4, out="start", **keys)
    assert "failed" in set(rows("start", "fits")["status"])
    monkeypatch.setenv("TOY_CURED", "1")
    run(out="undisturbed", **keys)

    def fsync(_):
        if next(writes) >= room:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    for failing in itertools.count():
        out = shutil.copytree("start", f"run{failing}")
        writes, room = itertools.count(), failing
        try:
            run(out=out, retry=True, **keys)
            break
        except simstudy.RunError as error:
            assert "No space left on device" in str(error)
        room = float("inf")
        run(out=out, retry=True, **keys)
        assert_same_rows(out, "undisturbed")
    assert failing > 12
