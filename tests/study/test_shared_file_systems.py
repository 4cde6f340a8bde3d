"""Locks and readers on NFS and Lustre. Hosts are processes with a made-up host name."""

import errno
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import psutil
import pyarrow.parquet as pq
import pytest
from toy_study import assert_same_rows, run

import simstudy
from simstudy.runner.ownership import owning
from simstudy.study import locks, stale_handles
from simstudy.study.store import LockLost, Store, write_json

pytestmark = pytest.mark.usefixtures("no_summaries")

HOST = """
import errno, os, socket, sys, time
from pathlib import Path
from simstudy.study.locks import Lock

name, mount = sys.argv[1:]
socket.gethostname = lambda: name
def flock(*_):  # with localflock it never meets the other host's lock
    if mount == "noflock":
        raise OSError(errno.ENOSYS, "Function not implemented")
if os.name == "posix":
    import fcntl
    fcntl.flock = fcntl.lockf = flock
print("ready", flush=True)
for line in sys.stdin:
    folder, start = line.split()
    while time.time() < float(start):
        pass
    print(Lock(Path(folder)).acquire(), flush=True)
"""


@pytest.fixture
def host():
    """Starts a process that takes the lock of each folder that it is told, and never lets go."""
    with ExitStack() as stack:

        def start(name, mount="localflock"):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            process = subprocess.Popen([sys.executable, "-c", HOST, name, mount], **pipes)
            stack.enter_context(process)
            stack.callback(process.kill)
            assert process.stdout.readline() == "ready\n"
            return process

        yield start


def contend(folder, *hosts):
    start = time.time() + 0.005
    for process in hosts:
        print(folder, start, file=process.stdin, flush=True)
    return [process.stdout.readline().strip() for process in hosts]


def records(folder="run"):
    return list(Path(folder).glob(".work/*.holder/*/owner.json"))


def age(folder="run"):
    for record in records(folder):
        os.utime(record, (time.time() - locks.STALE - 1,) * 2)


def test_of_two_hosts_that_start_at_once_exactly_one_wins(host):
    hosts = host("node1", "localflock"), host("node2", "noflock")
    for attempt in range(100):
        Path(folder := f"run{attempt}", ".work").mkdir(parents=True)
        assert sorted(contend(folder, *hosts)) == ["False", "True"]


def test_of_two_hosts_that_find_a_dead_holder_at_once_exactly_one_wins(host):
    dead, *hosts = host("node0"), host("node1"), host("node2")
    for attempt in range(100):
        Path(folder := f"run{attempt}", ".work").mkdir(parents=True)
        contend(folder, dead)
        age(folder)
        assert sorted(contend(folder, *hosts)) == ["False", "True"]


def test_a_holder_killed_on_another_host_is_freed_after_a_minute(host, monkeypatch):
    run()
    other = host("elsewhere", "noflock")
    assert contend("run", other) == ["True"]
    other.kill()
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda now=time.time: now() + 3600)  # this host's clock is off
        with pytest.raises(simstudy.InputError, match=r"process \d+ on elsewhere"):
            run("replications=11")
    age()
    assert len(run("replications=11").fits) == 22
    assert not list(Path("run/.work").glob("*.holder"))


def test_a_holder_on_this_host_keeps_its_lock_through_any_pause_and_loses_it_by_death(host):
    run()
    other = host(socket.gethostname(), "noflock")
    contend("run", other)
    process = psutil.Process(locks.Lock(Path("run")).holder()["pid"])
    process.suspend()
    os.utime(*records(), (0, 0))
    with pytest.raises(simstudy.InputError, match=f"in use by process {process.pid}"):
        run()
    shutil.copytree("run", "copy")
    assert len(run("replications=11", out="copy").fits) == 22
    os.utime(*records())
    process.kill()
    other.wait()
    assert len(run("replications=11").fits) == 22


def test_a_reused_process_number_holds_no_lock():
    run()
    with owning(Path("run")):
        owner = locks.Lock(Path("run")).holder() | {"pid": psutil.Process().ppid(), "started": 0}
    (inner := Path("run/.work/driver.holder/earlier")).mkdir(parents=True)
    (inner / "owner.json").write_text(json.dumps(owner))
    age()
    assert not locks.holders(Path("run"))


def test_a_heartbeat_keeps_the_lock(host, monkeypatch):
    monkeypatch.setattr(locks, "HEARTBEAT", 0.01)
    other = host("elsewhere")
    with owning(Path("run")):
        age()
        while time.time() - records()[0].stat().st_mtime > locks.STALE:
            time.sleep(0.01)
        assert contend("run", other) == ["False"]


def test_a_paused_holder_that_lost_its_lock_changes_nothing(host, monkeypatch):
    run()
    path, other = Path("run"), host("elsewhere")
    results = {file: file.read_bytes() for file in [*path.glob("*/*.parquet"), *path.glob("*.*n")]}
    replace = os.replace

    def paused_at_the_last_moment(*files):
        age()
        assert contend("run", other) == ["True"]
        replace(*files)

    with owning(path):
        with monkeypatch.context() as patch, pytest.raises(LockLost):
            patch.setattr(Path, "replace", paused_at_the_last_moment)
            write_json(path, path / "conditions.json", {})
        store = Store(path)
        (part,) = store.scan().parts
        with pytest.raises(LockLost):
            store.write_part({t: part.read(t) for t in ("fits", "estimates", "measures")})
        with pytest.raises(LockLost):
            store.repair(unwanted=part.keys())
    assert results == {f: f.read_bytes() for f in [*path.glob("*/*.parquet"), *path.glob("*.*n")]}
    assert locks.Lock(path).holder()["host"] == "elsewhere"


def test_a_new_driver_also_shuts_out_an_array_task_that_seems_dead(monkeypatch):
    run()
    path = Path("run")
    with monkeypatch.context() as patch:
        patch.setattr(socket, "gethostname", lambda: "elsewhere")
        patch.setattr(locks, "_own_tokens", set())
        (task := locks.Lock(path, "share-0")).acquire()
    age()
    run()
    with pytest.raises(LockLost):
        write_json(path, path / "conditions.json", {})
    task.release()


STALE = os.strerror(errno.ESTALE)


@pytest.mark.parametrize("error", [OSError(errno.ESTALE, STALE), OSError(f"IOError: {STALE}")])
def test_readers_survive_stale_handles(monkeypatch, error):
    run(out="expected", replications=11)
    run()
    failures = Counter()

    def often_stale(owner, name):
        original, calls = getattr(owner, name), count()

        def read(source, *arguments, **keywords):
            is_ours = name != "read_bytes" or source.parent.name == "run"
            if is_ours and next(calls) % 4 == 0:
                failures[name] += 1
                raise error
            return original(source, *arguments, **keywords)

        patch.setattr(owner, name, read)

    with monkeypatch.context() as patch:
        often_stale(pq, "read_metadata")
        often_stale(pq.ParquetFile, "read")
        often_stale(Path, "read_bytes")
        for _ in range(3):
            assert simstudy.status("run").state == "finished"
            results = simstudy.load("run")
            assert (len(results.estimates), results.study["replications"]) == (40, 10)
        assert not Store(Path("run")).repair().damaged
    assert len(failures) == 3
    run(replications=11)
    assert_same_rows("run", "expected")


def test_a_handle_that_stays_stale_is_not_taken_for_damage(monkeypatch):
    def stale(*_):
        raise OSError(f"IOError: {STALE}")

    run()
    monkeypatch.setattr(stale_handles, "PAUSES", (0, 0))
    monkeypatch.setattr(pq, "read_metadata", stale)
    with pytest.raises(simstudy.RunError, match="shared file system keeps failing"):
        run()
    assert len(list(Path("run").glob("*/*.parquet"))) == 3
