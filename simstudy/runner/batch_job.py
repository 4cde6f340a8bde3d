"""What a submitted job runs, as the driver, as one task of an array, or as its standby."""

import os
import pickle
import shutil
import sys
import time
from contextlib import suppress
from pathlib import Path

from simstudy.clusters import scripts
from simstudy.clusters.dialects import COME_BACK, DIALECTS
from simstudy.clusters.jobs import Jobs
from simstudy.clusters.journal import JournalledPool
from simstudy.clusters.schedulers import RUNNING
from simstudy.clusters.supervisor import TRIES
from simstudy.config.request import Request
from simstudy.errors import InputError, RunError
from simstudy.runner.execution import execute, finish, stopping_rule
from simstudy.runner.ownership import disk_errors_reported, owning
from simstudy.runner.submission import JOB, n_stored, queue_settings, submit_array
from simstudy.study.driver import Driver, OutOfTime, Share
from simstudy.study.locks import STALE, Lock, holders, stop_request
from simstudy.study.progress import say
from simstudy.study.signals import interruptible
from simstudy.study.store import Store

IDLE_SUCCESSORS = 3  # jobs in a row that reach their walltime with no result, before we give up
IDLE_ARRAYS = TRIES + 1  # and arrays, which need TRIES to find a fit that takes its job down


def _drive(request: Request, private: Path, deadline: float) -> None:
    results = execute(request, job=private, deadline=deadline)
    _clean_up(request.out, private)
    print(results.summary())


def _clean_up(out: Path, private: Path) -> None:
    """With no record left, a job that has yet to leave the queue holds up no later run."""
    shutil.rmtree(private, ignore_errors=True)
    jobs = Jobs(out)
    with suppress(RunError):  # a standby that does start finds nothing to do
        standbys = jobs.active(["standby"]).items()  # one that runs may be this very job
        jobs.cancel({job: record for job, record in standbys if RUNNING not in record["states"]})
    jobs.forget_all()


def _work_in_array(request: Request, private: Path, n_shares: int, deadline: float) -> None:
    """A task takes any share that is free, so that those of lost or queued tasks get done too."""
    out, cores = request.out, queue_settings(request).cores
    last_task, is_last = Lock(out, "last-task"), False
    first = os.getpid() % n_shares  # so that the tasks do not all try the same lock first

    def open_shares() -> list[int]:
        done = {file.stem for file in private.glob("*.done")}
        return [i for i in [*range(first, n_shares), *range(first)] if str(i) not in done]

    try:
        with JournalledPool(cores) as cluster:
            while private.exists() and not stop_request(out).exists():
                for index in open_shares():
                    _do_share(request, private, (index, n_shares), cluster, deadline)
                # One task stays to the end, to stand in for any that dies and to write the tables.
                if not (is_last := is_last or last_task.acquire()):
                    return
                if private.exists() and not open_shares():
                    with owning(out, job=private):
                        Store(out).repair()
                        results = finish(request, shown=True)
                        _clean_up(out, private)
                    print(results.summary())
                elif time.monotonic() > deadline:
                    raise OutOfTime("the job is about to reach its walltime.")
                else:
                    time.sleep(1)
    finally:
        if is_last:
            last_task.release()


def _do_share(
    request: Request, private: Path, share: Share, cluster: JournalledPool, deadline: float
) -> None:
    done, lock = private / f"{share[0]}.done", Lock(request.out, f"share-{share[0]}")
    if done.exists() or not lock.acquire(cluster.size):
        return
    try:
        if private.exists() and not done.exists():
            array = f"array-{private.name[-8:]}-"
            store = Store(request.out, writer=f"{array}{share[0]}-", others=array)
            rule = stopping_rule(request.study)
            driver = Driver(request.study, store, cluster, rule, deadline=deadline, share=share)
            stored = store.repair()
            cluster.take_over(private / f"{share[0]}.notes", stored)
            try:
                driver.run(stored)
            except OutOfTime:
                cluster.withdraw_notes()
                raise
            done.touch()
    finally:
        lock.release()


def _n_stored(out: Path) -> int:
    return n_stored(Store(out).scan())


def _progress(out: Path, private: Path) -> int:
    """The stored fits. Once there are any, lost batches count too: each helps to find a fit that
    takes its job down."""
    n_fits = _n_stored(out)
    return n_fits + len(list(private.glob("*.notes/*"))) if n_fits else 0


def _stand_in(request: Request, private: Path, n_shares: int, idle: int, before: int) -> bool:
    """Follows an array that left work with another. False if this node cannot submit one."""
    out = request.out
    patience = time.monotonic() + STALE
    while holders(out) and time.monotonic() < patience:  # the dead on other hosts seem to live
        time.sleep(1)
    with owning(out, job=private):  # so that the run cannot end before the new jobs are on record
        if stop_request(out).exists() or not private.exists():
            return True
        return _submit_again(request, private, n_shares, idle, before)


def _submit_again(request: Request, private: Path, n_shares: int, idle: int, before: int) -> bool:
    out = request.out
    progress = _progress(out, private)
    idle = 0 if progress > before else idle + 1
    if idle == IDLE_ARRAYS:
        raise RunError(
            f"{idle} arrays in a row ended with no result. Raise cluster.walltime or "
            f"cluster.memory, or see why in {Jobs(out).logs}."
        )
    tasks = max(n_shares - len(list(private.glob("*.done"))), 1)
    try:
        job = submit_array(queue_settings(request), Jobs(out), private, tasks, progress, idle)
    except RunError as error:
        say(f"This job continues the run alone, as it cannot submit another array: {error}")
        return False
    say(f"The array ended before the study did. Job {job} continues the run.")
    return True


def main(private: Path, idle: int = 0, before_array: int | None = None) -> None:
    """A standby is given the run's `_progress` as it was `before_array`."""
    if not private.exists():
        say(f"simstudy: {private} is missing. The run is over, or this node does not see it.")
        return
    request, n_shares = pickle.loads((private / "study.pickle").read_bytes())
    settings = queue_settings(request)
    role = "array" if settings.array else "driver"
    seconds = scripts.walltime(settings, role)
    deadline = time.monotonic() + seconds - min(seconds / 4, 120)
    before = _n_stored(request.out)
    try:
        with disk_errors_reported(request.out):
            if not settings.array:
                _drive(request, private, deadline)
            elif before_array is None or not _stand_in(
                request, private, n_shares, idle, before_array
            ):
                _work_in_array(request, private, n_shares, deadline)
    except OutOfTime:
        advanced = _n_stored(request.out) > before
        if settings.array:
            advice = "" if advanced else " It stored no result: raise cluster.walltime."
            say(f"This task is near its walltime, and leaves its share to a later one.{advice}")
            sys.exit(COME_BACK if advanced and not DIALECTS[settings.kind].can_follow else 0)
        idle = 0 if advanced else idle + 1
        if idle == IDLE_SUCCESSORS:
            raise RunError(
                f"{idle} jobs in a row reached their walltime with no result. "
                "Raise cluster.driver_walltime."
            ) from None
        script = scripts.script(settings, role, JOB, private, idle)
        job = Jobs(request.out).submit(settings.kind, role, script)
        say(f"This job is near its walltime. Job {job} continues the run.")


if __name__ == "__main__":
    try:
        with interruptible():
            main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
    except (InputError, RunError) as error:
        sys.exit(f"simstudy: {error}")
    except KeyboardInterrupt:
        sys.exit("simstudy: the job was stopped. Finished results are kept.")
