"""What every cluster is, and the one that is just this process."""

from concurrent.futures import Future
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from simstudy.blas import threadpool_limits
from simstudy.clusters.watchdog import TimedOut, timed_out, watching_this_thread
from simstudy.study.batches import Batch, BatchLog, BatchResults, perform
from simstudy.study.design import Study
from simstudy.study.replication import own_random_state


class Cluster:
    """Workers that start when first needed, and can serve one study after another."""

    kind = "serial"
    slots = 1  # fits that can run at once just now
    size = 1  # and once every worker is there

    def __init__(self) -> None:
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    @property
    def capacity(self) -> int:
        """Each worker has its next batch waiting, and never idles for the driver."""
        return 2 * max(self.slots, 1)

    def attach(self, folder: Path) -> None:
        """Names the run folder that is about to be served."""

    def start(self, study: Study, n_fits: int) -> None:
        pass

    def submit(self, batch: Batch) -> Future[BatchResults]:
        raise NotImplementedError

    def result(self, future: Future[BatchResults]) -> BatchResults:
        return future.result()

    def watch(self, n_fits: int) -> str:
        return ""


class Serial(Cluster):
    capacity = 1

    def submit(self, batch: Batch) -> Future[BatchResults]:
        batch_log = BatchLog(batch)
        with own_random_state(), closing(perform(batch)) as messages, ExitStack() as limits:
            batch_log.add(next(messages))  # READY: only now is every BLAS loaded
            limits.enter_context(threadpool_limits(1))
            try:
                with watching_this_thread(batch.timeout) as watchdog:
                    for message in messages:
                        watchdog.restart()
                        batch_log.add(message)
            except TimedOut:
                if batch_log.left():
                    batch_log.fail_current(timed_out(batch.timeout))
        future: Future[BatchResults] = Future()
        future.set_result(batch_log.results())
        return future
