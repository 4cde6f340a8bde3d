"""Clusters on a Dask scheduler: our own on this machine, or one that the user has."""

import logging
import os
import pickle
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from simstudy.clusters import supervisor
from simstudy.clusters.base import Cluster
from simstudy.clusters.settings import SchedulerSettings
from simstudy.errors import RunError
from simstudy.study.batches import Batch, BatchResults
from simstudy.study.design import Study
from simstudy.study.driver import WorkersLost

LOOPBACK = "127.0.0.1"
DASK_CONFIG = {
    # With no dashboard Dask would still serve its logs and more over plain HTTP.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A worker's threads only wait for their child processes.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.tick.limit": "1h",
    # Dask's records of past tasks would fill the driver's memory.
    "distributed.admin.low-level-log-length": 10,
    "distributed.scheduler.dashboard.tasks.task-stream-length": 10,
    "distributed.scheduler.allowed-failures": 2,
}
WORKER_OPTIONS: dict[str, Any] = {
    "memory_limit": 0,
    "dashboard": False,
    "dashboard_address": f"{LOOPBACK}:0",
}


@contextmanager
def own_dask() -> Iterator[None]:
    """Our settings, and no log: what matters reaches the user as an error or in the progress."""
    import dask
    import distributed

    with ExitStack() as restore, dask.config.set(DASK_CONFIG):
        # The last two would report each batch that is cancelled as it is being fetched.
        for name in (distributed.__name__, "distributed.client", "tornado.application"):
            logger = logging.getLogger(name)
            restore.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


class DaskCluster(Cluster):
    def __init__(self) -> None:
        super().__init__()
        self.client: Any = None
        self._id = uuid.uuid4().hex

    def close(self) -> None:
        super().close()
        self.client, self._id = None, uuid.uuid4().hex

    def start(self, study: Study, n_fits: int) -> None:
        if self.client is None:
            self.client = self._connect(study, n_fits)

    def _connect(self, study: Study, n_fits: int) -> Any:
        raise NotImplementedError

    def _serve(self, host: str) -> Any:
        """Starts a scheduler behind mutual TLS, and returns its client."""
        from distributed import Security

        self._cleanup.enter_context(own_dask())
        self.security = Security.temporary()
        listening = {"protocol": "tls://", "security": self.security, "host": host, "port": 0}
        return self._start_scheduler(listening, {})

    def _start_scheduler(self, options: dict[str, Any], workers: dict[int, Any]) -> Any:
        from distributed import Client, Scheduler, SpecCluster

        options = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0", **options}
        cluster: Any = SpecCluster(
            scheduler={"cls": Scheduler, "options": options},
            workers=workers,
            security=options.get("security"),
        )
        self._cleanup.enter_context(cluster)
        self.scheduler = cluster.scheduler
        for server in (cluster.scheduler, *cluster.workers.values()):
            cluster.loop.add_callback(server.http_server.stop)
        return self._cleanup.enter_context(Client(cluster, set_as_default=False))

    def submit(self, batch: Batch) -> Future[BatchResults]:
        import asyncio

        # Dask's own executor never ends a future whose task fails while its result is fetched.
        task = self.client.submit(supervisor.run_batch, self._id, pickle.dumps(batch), pure=False)
        return asyncio.run_coroutine_threadsafe(_fetched(task), self.client.loop.asyncio_loop)

    def result(self, future: Future[BatchResults]) -> BatchResults:
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            raise WorkersLost from None
        except (CancelledError, OSError) as error:
            raise RunError(f"lost the Dask scheduler or its work: {error!r}.") from error


async def _fetched(task: Any) -> BatchResults:
    try:
        return await task
    finally:
        task.release()  # which also withdraws a task that is no longer wanted


def usable_cores() -> int:
    from dask.system import CPU_COUNT

    return CPU_COUNT


class LocalCluster(DaskCluster):
    """One Dask worker in this process, with a thread and a child process for each core."""

    kind = "local"

    def __init__(self, workers: int | None) -> None:
        super().__init__()
        self.slots = self.size = workers or usable_cores()

    def _connect(self, study: Study, n_fits: int) -> Any:
        # First, so that the children do their imports while this process does Dask's.
        first = next(iter(study.conditions.values()))
        built_in = [step for step in (first.generate, *first.fit.values()) if not step.own]
        preload = {step.function.rpartition(".")[0] for step in built_in}
        self._cleanup.callback(supervisor.close_pool, self._id)
        supervisor.pool(self._id).warm(min(self.slots, n_fits), preload)
        import dask
        from distributed import Worker

        # A pause, as by Ctrl-Z or a closed lid, must not look like a dead worker or connection.
        self._cleanup.enter_context(own_dask())
        in_memory = {"protocol": "inproc://"}
        options = {"nthreads": self.slots, "protocol": "inproc://", **WORKER_OPTIONS}
        with dask.config.set({"distributed.scheduler.worker-ttl": None}):
            client = self._start_scheduler(in_memory, {0: {"cls": Worker, "options": options}})
        # Again, to come before Dask's closing, which waits for running tasks.
        self._cleanup.callback(supervisor.close_pool, self._id)
        return client

    def watch(self, n_fits: int) -> str:
        if not self.scheduler.workers:
            raise RunError("the local Dask worker has ended. Run the study again to continue.")
        return ""


class ExistingCluster(DaskCluster):
    """A user's scheduler. It is left running, with no process or setting of ours."""

    kind = "dask"
    slots = size = 0

    def __init__(self, given: Any) -> None:
        super().__init__()
        self._given = given  # a Client, or where to find the scheduler
        self._next_look = 0.0

    def _connect(self, study: Study, n_fits: int) -> Any:
        client = self._given
        if isinstance(client, SchedulerSettings):
            self._cleanup.enter_context(own_dask())
            client = self._cleanup.enter_context(_client(client))
        self._cleanup.callback(self._end_fitters, client)
        return client

    def _end_fitters(self, client: Any) -> None:
        if client.status == "running":
            with suppress(OSError):
                client.run(supervisor.close_pool, self._id, on_error="ignore")

    def result(self, future: Future[BatchResults]) -> BatchResults:
        try:
            return super().result(future)
        except (ImportError, RuntimeError) as error:
            if isinstance(error, RunError):
                raise
            raise RunError(
                f"the Dask cluster cannot run the study: {error}\n"
                "Its scheduler and workers need the same version of simstudy."
            ) from error

    def watch(self, n_fits: int) -> str:
        if self.client.status != "running":
            raise RunError("lost the connection to the Dask scheduler.")
        if time.monotonic() > self._next_look:
            with suppress(OSError):
                self.slots = self.size = sum(self.client.nthreads().values())
            self._next_look = time.monotonic() + 2
        return "" if self.slots else "waiting for the Dask scheduler to get workers"


def _client(settings: SchedulerSettings) -> Any:
    from distributed import Client, Security

    files = {
        "tls_ca_file": settings.tls_ca_file,
        "tls_client_cert": settings.tls_cert,
        "tls_client_key": settings.tls_key,
    }
    given = {key: os.path.expanduser(path) for key, path in files.items() if path}  # noqa: PTH111
    try:
        security = Security(require_encryption=True, **given) if given else None
        return Client(settings.address, security=security, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        no_keys = settings.address.startswith("tls:") and not given
        hint = "\nGive cluster.tls_ca_file, cluster.tls_cert and cluster.tls_key." * no_keys
        raise RunError(
            f"cannot reach a Dask scheduler at cluster.address={settings.address}: {error}{hint}"
        ) from error
