"""The batch schedulers' commands: submitting, listing and cancelling jobs."""

import getpass
import re
import subprocess
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from simstudy.errors import RunError

QUEUED, RUNNING, STUCK = "queued", "running", "stuck"
_PATIENCE = 120  # seconds for a scheduler's command


class Scheduler(NamedTuple):
    submit: str
    job_id: str  # a pattern, in what `submit` prints
    cancel: str
    listing: str  # the command that lists the user's jobs
    line: str  # a pattern for a job's id and state in that list
    running: str  # patterns for states; any other state is a job that waits
    ended: str
    stuck: str


SCHEDULERS = {
    "slurm": Scheduler(
        "sbatch --parsable",
        r"^(\d+)",
        "scancel",
        "squeue --all --array --noheader --user={user} --format=%F,%T",
        r"(\d+),(\w+)",
        running="RUNNING",
        ended="COMPLET.*|CANCELLED|FAILED|TIMEOUT|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED",
        stuck="SPECIAL_EXIT",
    ),
    "pbs": Scheduler(
        "qsub",
        r"^(\d+(?:\[\])?)",
        "qdel",
        "qstat -u {user}",
        r"(\d+(?:\[\])?).*\s([A-Z])\s+\S+$",
        running="R|B",
        ended="C|E|F|X",
        stuck="",
    ),
    "sge": Scheduler(
        "qsub -terse",
        r"^(\d+)",
        "qdel",
        "qstat -u {user}",
        r"(\d+)\s+(?:\S+\s+){3}(\w+)",
        running="R?[rt]",
        ended="d.*",
        stuck="E.*",
    ),
    "lsf": Scheduler(
        "bsub",
        r"Job <(\d+)>",
        "bkill",
        "bjobs -w",
        r"(\d+)\s+\S+\s+(\w+)",
        running="RUN",
        ended="DONE|EXIT",
        stuck="ZOMBI",
    ),
    "htcondor": Scheduler(
        "condor_submit",
        r"submitted to cluster (\d+)",
        "condor_rm",
        "condor_q {user} -af ClusterId JobStatus",
        r"(\d+)\s+(\d)",
        running="2",
        ended="3|4",
        stuck="5",
    ),
}


def _call(command: list[str], folder: Path | None = None, text: str = "") -> str:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            input=text,
            capture_output=True,
            errors="replace",
            timeout=_PATIENCE,
            process_group=0,  # Ctrl-C must not cut off a submission before its id is known
        )
    except FileNotFoundError:
        raise RunError(f"there is no `{command[0]}` here. Run this on the cluster.") from None
    except subprocess.TimeoutExpired:
        raise RunError(f"`{command[0]}` gave no answer in {_PATIENCE} s.") from None
    message = (done.stderr or done.stdout).strip()
    if done.returncode and "No unfinished job" not in message:  # LSF's word for an empty list
        raise RunError(f"`{command[0]}` failed:\n{message}")
    return done.stdout


def submit(kind: str, script: Path) -> str:
    """Submits from the script's folder, where the job's log will lie. Returns the job's id."""
    scheduler = SCHEDULERS[kind]
    if kind == "lsf":  # reads directives only from its standard input
        answer = _call(scheduler.submit.split(), script.parent, script.read_text("utf-8"))
    else:
        answer = _call([*scheduler.submit.split(), script.name], script.parent)
    if match := re.search(scheduler.job_id, answer, re.MULTILINE):
        return match[1]
    raise RunError(f"found no job id in the answer of `{scheduler.submit}`:\n{answer}")


def queue(kind: str) -> dict[str, list[str]]:
    """The user's unfinished jobs: id -> the state of the job, or of each task of an array."""
    scheduler = SCHEDULERS[kind]
    command = [word.format(user=getpass.getuser()) for word in scheduler.listing.split()]
    jobs: dict[str, list[str]] = {}
    for line in _call(command).splitlines():
        match = re.match(scheduler.line, line.strip())
        if match and not re.fullmatch(scheduler.ended, match[2]):
            state = RUNNING if re.fullmatch(scheduler.running, match[2]) else QUEUED
            stuck = re.fullmatch(scheduler.stuck, match[2])
            jobs.setdefault(match[1], []).append(STUCK if stuck else state)
    return jobs


def cancel(kind: str, jobs: Collection[str]) -> None:
    """Cancels the jobs. That some have already ended is no error."""
    if jobs:
        try:
            _call([SCHEDULERS[kind].cancel, *jobs])
        except RunError:
            if queue(kind).keys() & set(jobs):
                raise
