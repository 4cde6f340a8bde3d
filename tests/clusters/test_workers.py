"""Real worker processes: on this machine, and on a Dask cluster that the user has."""

import operator
import socket
import subprocess
import sys
import time
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path

import dask
import psutil
import pytest
from distributed import Client, KilledWorker, LocalCluster
from toy_study import (
    DINA,
    assert_same_rows,
    command,
    interpreter,
    n_stored,
    rows,
    run,
    troubled,
    wait_for,
)

import simstudy
from simstudy.clusters import supervisor
from simstudy.clusters.dask_clusters import DASK_CONFIG, DaskCluster, ExistingCluster
from simstudy.study.driver import WorkersLost

pytestmark = pytest.mark.usefixtures("no_summaries")
ABOVE = 2.5  # one of the toy study's data sets starts above this


@pytest.fixture(scope="module")
def local():
    with simstudy.cluster("local", workers=2) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    config = {
        "distributed.scheduler.allowed-failures": 0,
        # Or Dask gives up a killed worker that a busy machine takes 15 s to start again.
        "distributed.deploy.lost-worker-timeout": "1h",
    }
    with (
        dask.config.set(DASK_CONFIG | config),
        LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def assert_only_the_troubled_failed(message, above):
    """Against a run in which nothing goes wrong."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOY_CURED", "1")
        sound = run(fit=troubled("raise"), out="sound").estimates
    guilty = sound.query(f"parameter == 'first' and estimate > {above}")
    fits, keys = rows("run", "fits"), ["condition", "replication", "model"]
    failed = fits[fits["status"] == "failed"]
    assert len(fits) == 40 and len(guilty) > 0
    assert failed[keys].values.tolist() == guilty[keys].values.tolist()
    assert failed["message"].str.contains(message).all()


def test_two_workers_give_the_serial_numbers(local):
    keys = {"study": "quickstart", "replications": 2, "generate": {"n_persons": 300}}
    assert "failed" not in set(run(cluster=local, **keys).fits["status"])
    run(out="serial", **keys)
    assert_same_rows("run", "serial")


def listening():
    return {c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"}


def test_the_local_cluster_opens_no_port():
    before = listening()
    with simstudy.cluster("local", workers=1) as cluster:
        run(cluster=cluster)
        assert listening() == before


def test_a_batch_cluster_speaks_only_tls_at_one_address():
    before = listening()
    with DaskCluster() as cluster:
        cluster._serve("127.0.0.1")
        ((ip, port),) = wait_for(lambda: len(ports := listening() - before) == 1 and ports)
        assert cluster.scheduler.address == f"tls://{ip}:{port}" and ip == "127.0.0.1"
        with socket.create_connection((ip, port), timeout=30) as plain:
            plain.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            with suppress(ConnectionResetError):
                assert not plain.recv(100).startswith(b"HTTP")


def test_a_local_run_outlasts_a_pause_longer_than_dasks_patience(monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__WORKER_TTL", "1s")  # Dask allows 5 s at least
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP", "1s")
    with command("run", "toy.yaml", "cluster.workers=1", "out=run", pause=0.1) as driver:
        try:
            wait_for(lambda: n_stored("run"))
            interpreter(driver).suspend()
            time.sleep(6)
            assert n_stored("run") < 20
            interpreter(driver).resume()
            driver.communicate(timeout=60)
        finally:
            driver.kill()
    assert driver.returncode == 0 and n_stored("run") == 20


@pytest.mark.parametrize(
    ("trouble", "timeout", "message"),
    [("hang", 1, "timed out after 1 s"), ("crash", None, "killed its worker process 3 times")],
)
def test_a_fit_that_hangs_or_crashes_fails_alone(local, trouble, timeout, message):
    run(cluster=local, fit=troubled(trouble, ABOVE), timeout=timeout)
    assert_only_the_troubled_failed(message, ABOVE)


def test_a_serial_fit_times_out():
    run(fit=troubled("sleep", ABOVE), timeout=0.5)
    assert_only_the_troubled_failed("timed out", ABOVE)


def test_a_script_with_no_main_guard_runs_its_own_function_with_one_blas_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")
    Path("script.py").write_text(
        "import simstudy, threadpoolctl\n"
        "def threads(data, rng):\n"
        "    return {'n': max(pool['num_threads'] for pool in threadpoolctl.threadpool_info())}\n"
        "simstudy.run('toy.yaml', 'cluster.workers=1', fit={'mean': threads}, out='run')\n"
    )
    subprocess.run([sys.executable, "script.py"], check=True, timeout=120)
    assert set(rows("run", "estimates")["estimate"]) == {1}


def test_an_existing_cluster_by_client_and_by_address(client):
    run(study=DINA, out="serial")
    run(study=DINA, cluster=client, replications=2)
    run(study=DINA, cluster={"kind": "dask", "address": client.scheduler.address})
    assert_same_rows("run", "serial")
    assert client.submit(abs, -1).result() == 1


def test_a_batch_that_fails_while_its_result_is_fetched_is_not_awaited_for_ever(
    client, monkeypatch
):
    """As when a worker dies with the result, and those that compute it again die too."""

    async def lost(*arguments):
        raise KilledWorker("batch", None, 0)

    monkeypatch.setattr(supervisor, "run_batch", operator.eq)
    monkeypatch.setattr(client, "_gather", lost)
    with ExistingCluster(client) as cluster:
        cluster.start(None, 1)
        future = cluster.submit("batch")
        assert wait([future], timeout=20).done
        with pytest.raises(WorkersLost):
            cluster.result(future)


def test_a_fit_that_takes_its_dask_worker_down_fails_alone(client):
    run(cluster=client, fit=troubled("kill_worker", ABOVE))
    assert_only_the_troubled_failed("every worker that tried this replication was lost", ABOVE)
