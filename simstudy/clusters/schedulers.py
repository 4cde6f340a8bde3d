"""Calling a batch scheduler: submitting, listing, explaining and cancelling jobs."""

import getpass
import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from pathlib import Path

from simstudy.clusters.dialects import DIALECTS, Dialect
from simstudy.errors import InputError, RunError

QUEUED, RUNNING, STUCK = "queued", "running", "stuck"
_PATIENCE = 120  # seconds for a scheduler's command


class TooManyTasks(RunError):
    """An array is larger than the site allows."""


def number(job: str) -> str:
    return job.partition(".")[0]


def _site(job: str) -> str:
    return job.partition(".")[2]


def _command(dialect: Dialect, template: str, job: str = "", script: str = "") -> list[str]:
    site = dialect.site_option.format(_site(job)) if _site(job) else ""
    fields = {"job": job, "number": number(job), "site": site, "user": getpass.getuser()}
    words = (word.format(script=script, **fields) for word in shlex.split(template))
    return [word for word in words if word]


def _environment(dialect: Dialect, script: str) -> dict[str, str]:
    """This process's, without the variables that would hide jobs or override the script."""
    unwanted = {
        name
        for name, option in dialect.overrides.items()
        if not option or f"\n{dialect.prefix}{option}" in script
    }
    return {
        name: value
        for name, value in os.environ.items()
        if name not in unwanted and not name.startswith(dialect.filters)
    } | dict(dialect.variables)


def _run(
    dialect: Dialect, command: list[str], script: Path | None = None
) -> subprocess.CompletedProcess[str]:
    text = script.read_text("utf-8") if script else ""
    try:
        return subprocess.run(
            command,
            cwd=script.parent if script else None,
            env=_environment(dialect, text),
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


def _call(dialect: Dialect, command: list[str], script: Path | None = None) -> str:
    """What the command prints. Raises RunError if it fails."""
    done = _run(dialect, command, script)
    message = (done.stderr or done.stdout).strip()
    if done.returncode and not (dialect.empty and re.search(dialect.empty, message)):
        raise RunError(f"`{command[0]}` failed:\n{message}")
    return done.stdout


def is_here(kind: str) -> bool:
    """Whether this host has the scheduler's commands."""
    return shutil.which(DIALECTS[kind].cancel.split()[0]) is not None


def _check_is_no_other(kind: str) -> None:
    """Torque takes a script that was meant for PBS Professional, and then fails to list the job."""
    dialect = DIALECTS[kind]
    if not dialect.version:
        return
    with suppress(RunError):
        done = _run(dialect, _command(dialect, dialect.version))
        for name, other in DIALECTS.items():
            is_alike = name != kind and other.version == dialect.version
            if is_alike and re.search(other.signature, done.stdout + done.stderr, re.MULTILINE):
                raise InputError(
                    f"cluster: `{dialect.version}` shows that the scheduler here is {name}, "
                    f"not {kind}. Use cluster={name}."
                )


def submit(kind: str, script: Path) -> str:
    """Submits from the script's folder, where the job's log will lie. Returns the job's id."""
    _check_is_no_other(kind)
    dialect = DIALECTS[kind]
    command = _command(dialect, dialect.submit, script=script.name)
    try:
        answer = _call(dialect, command, script)
    except RunError as error:
        if re.search(dialect.too_many, str(error)):
            raise TooManyTasks(str(error)) from None
        raise
    if match := re.search(dialect.job_id, answer, re.MULTILINE):
        return ".".join(filter(None, match.groups()))
    raise RunError(f"found no job id in the answer of `{command[0]}`:\n{answer}")


def _by_site(jobs: Collection[str]) -> list[list[str]]:
    return [[job for job in jobs if _site(job) == site] for site in set(map(_site, jobs))]


def queue(kind: str, jobs: Collection[str] = ("",)) -> dict[str, list[str]]:
    """The user's unfinished jobs: id -> the state of the job, or of each task of an array.

    It asks the sites that `jobs` went to.
    """
    dialect = DIALECTS[kind]
    found: dict[str, list[str]] = {}
    for first, *_ in _by_site(jobs):
        for line in _call(dialect, _command(dialect, dialect.listing, first)).splitlines():
            match = re.match(dialect.line, line.strip())
            if match and not re.fullmatch(dialect.ended, match[2]):
                state = RUNNING if re.fullmatch(dialect.running, match[2]) else QUEUED
                job = f"{match[1]}.{_site(first)}".removesuffix(".")
                stuck = re.fullmatch(dialect.stuck, match[2])
                found.setdefault(job, []).append(STUCK if stuck else state)
    return found


def reason(kind: str, job: str) -> str:
    """Why a job does not run, in the scheduler's words, if it gives any."""
    dialect = DIALECTS[kind]
    for template, pattern in dialect.why.items():
        with suppress(RunError):
            answer = _run(dialect, _command(dialect, template, job)).stdout
            if reasons := re.findall(pattern, answer, re.MULTILINE):
                return "; ".join(list(dict.fromkeys(map(str.strip, reasons)))[:2])
    return ""


def first_reason(kind: str, job: str) -> str:
    """That of a job that was just submitted."""
    patience = time.monotonic() + 5
    while (why := reason(kind, job)) == DIALECTS[kind].provisional and time.monotonic() < patience:
        time.sleep(0.5)
    return why


def check_can_start(kind: str, why: str) -> None:
    """Raises RunError if no waiting will mend this reason."""
    if (hopeless := DIALECTS[kind].hopeless) and re.search(hopeless, why):
        raise RunError(
            f"the job would never start: {why}. Ask for less in cluster.walltime, cluster.memory "
            "or cluster.cores, or choose another cluster.queue."
        )


def cancel(kind: str, jobs: Collection[str]) -> None:
    """Cancels the jobs. That some have already ended is no error."""
    dialect = DIALECTS[kind]
    for together in _by_site(jobs):
        ids = [dialect.cancel_id.format(job=job, number=number(job)) for job in together]
        try:
            _call(dialect, [*_command(dialect, dialect.cancel, together[0]), *ids])
        except RunError:
            if queue(kind, together).keys() & set(together):
                raise


@cache
def memory_resource(kind: str) -> str | None:
    """The resource that reserves memory, where each site chooses its own."""
    dialect = DIALECTS[kind]
    if not dialect.memory_resources:
        return None
    counted = []
    with suppress(RunError):  # a dry run needs no scheduler
        answer = _call(dialect, dialect.resources.split())
        counted = re.findall(dialect.counted, answer, re.MULTILINE)
    names = dialect.memory_resources
    return next((name for name in names if name in counted), names[0])
