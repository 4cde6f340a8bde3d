"""Job scripts: a scheduler's directives with the user's settings, and the quoted commands."""

import math
import re
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from simstudy.clusters import schedulers
from simstudy.clusters.dialects import COME_BACK, DIALECTS
from simstudy.clusters.settings import QueueSettings
from simstudy.errors import InputError

# HTCondor takes no script and no line break, so a shell puts its arguments together as lines.
_RUN_LINES = r'printf -v lines "%s\n" "$@"; set --; eval "$lines"'


def n_jobs(settings: QueueSettings, n_fits: int) -> int:
    return math.ceil(min(settings.workers, n_fits) / settings.cores)


def script(
    settings: QueueSettings,
    role: str,
    module: str,
    *arguments: object,
    tasks: int = 1,
    after: Sequence[str] = (),
) -> str:
    """The script of a `driver`, `worker`, `array` or `standby` job, which runs one of our modules.

    The job starts once those that it comes `after` have ended.
    """
    words = [settings.python or sys.executable, "-P", "-m", module, *map(str, arguments)]
    for word in (*words, str(Path.cwd())):
        if not word.isprintable():
            raise InputError(f"the path {word!r} cannot stand in a job script. Use another folder.")
    commands = [f"cd {shlex.quote(str(Path.cwd()))}", *settings.setup, f"exec {shlex.join(words)}"]
    header = _header(settings, _fields(settings, role, tasks, after))
    if settings.kind != "htcondor":
        return "\n".join(["#!/usr/bin/env bash", *header, "", *commands, ""])
    quoted = " ".join(map(_quoted_for_htcondor, ["-c", _RUN_LINES, "bash", *commands]))
    ending = ["Executable = /bin/bash", f'Arguments = "{quoted}"', f"Queue {tasks}", ""]
    return "\n".join([*header, *ending])


def _quoted_for_htcondor(word: str) -> str:
    return "'" + word.replace("'", "''").replace('"', '""').replace("$", "$(DOLLAR)") + "'"


def _header(settings: QueueSettings, fields: dict[str, object]) -> list[str]:
    dialect = DIALECTS[settings.kind]
    standard = [
        dialect.prefix + directive.format_map(fields)
        for directive in dialect.directives
        if all(fields[name] for name in re.findall(r"{(\w+)}", directive))
    ]
    kept = [line for line in standard if not any(_holds(line, text) for text in settings.drop)]
    added = [dialect.prefix + line.removeprefix(dialect.prefix) for line in settings.directives]
    return kept + added


def _holds(line: str, text: str) -> bool:
    """As whole words, so that `-t` is not found in `--cpus-per-task`."""
    ending = "(?![A-Za-z])" if text[-1].isalpha() else ""
    return bool(re.search(f"(?<![A-Za-z]){re.escape(text.strip())}{ending}", line))


def _fields(
    settings: QueueSettings, role: str, tasks: int, after: Sequence[str]
) -> dict[str, object]:
    """What directives can name. No path is among it: jobs are submitted from their logs' folder."""
    from dask.utils import parse_bytes

    driver = role == "driver"
    cores = 1 if driver else settings.cores
    megabytes = math.ceil(
        parse_bytes(settings.driver_memory if driver else settings.memory) / 2**20
    )
    seconds = walltime(settings, role)
    minutes = math.ceil(seconds / 60)
    name, numbers = f"simstudy-{role}", [schedulers.number(job) for job in after]
    return {
        "name": name,
        "single_name": tasks == 1 and name,
        "array": tasks > 1 and tasks,
        "array_of_any_size": role == "array" and tasks,
        "queue": settings.queue,
        "account": settings.account,
        "cores": cores,
        "several_cores": cores > 1 and cores,
        "megabytes": megabytes * cores,
        "megabytes_a_core": megabytes,
        "memory_resource": schedulers.memory_resource(settings.kind),
        "seconds": seconds,
        "clock": f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}",
        "hours_minutes": f"{minutes // 60}:{minutes % 60:02}",
        "after": ":".join(after),
        "after_numbers": ":".join(numbers),
        "after_list": ",".join(numbers),
        "after_ended": " && ".join(f"ended({number})" for number in numbers),
        "come_back": role == "array" and COME_BACK,
    }


def walltime(settings: QueueSettings, role: str) -> int:
    return (settings.driver_walltime if role == "driver" else None) or settings.walltime


def log_tail(logs: Path, job: str, lines: int = 20) -> str:
    """The end of a job's log."""
    pattern = rf"\D{re.escape(schedulers.number(job).removesuffix('[]'))}\D"
    files = [f for f in logs.glob("*") if f.suffix != ".sh" and re.search(pattern, f" {f.name} ")]
    if not files:
        return f"It left no log in {logs}. Can the compute nodes write there?"
    if not (files := [file for file in files if file.stat().st_size]):
        return f"Its log in {logs} is empty, as that of a killed job often is."
    newest = max(files, key=lambda f: (f.suffix == ".err", f.suffix != ".log", f.stat().st_mtime))
    with newest.open("rb") as file:
        file.seek(max(0, newest.stat().st_size - 8000))
        tail = file.read().decode(errors="replace").splitlines()[-lines:]
    return "\n".join([f"{newest} ends:", *(f"  {line}" for line in tail)])
