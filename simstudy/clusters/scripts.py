"""Job scripts. dask-jobqueue writes each scheduler's directives; the commands are quoted here."""

import math
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from simstudy.clusters.settings import QueueSettings
from simstudy.errors import InputError

_PREFIX = {"slurm": "#SBATCH ", "pbs": "#PBS ", "sge": "#$ ", "lsf": "#BSUB ", "htcondor": ""}
_ARRAY = {"slurm": "--array=1-{}", "pbs": "-J 1-{}", "sge": "-t 1-{}"}


def n_jobs(settings: QueueSettings, n_fits: int) -> int:
    return math.ceil(min(settings.workers, n_fits) / settings.cores)


def script(
    settings: QueueSettings, role: str, module: str, *arguments: object, tasks: int = 1
) -> str:
    """The script of a `driver`, `worker` or `array` job, which runs one of our modules."""
    words = [settings.python or sys.executable, "-P", "-m", module, *map(str, arguments)]
    for word in (*words, str(Path.cwd())):
        if not word.isprintable():
            raise InputError(f"the path {word!r} cannot stand in a job script. Use another folder.")
    commands = [f"cd {shlex.quote(str(Path.cwd()))}", *settings.setup, f"exec {shlex.join(words)}"]
    header = _header(settings, role, tasks)
    if settings.kind != "htcondor":
        return "\n".join(["#!/usr/bin/env bash", *header, "", *commands, ""])
    from dask_jobqueue.htcondor import quote_arguments

    quoted = quote_arguments(["-c", "; ".join(commands)]).replace("$", "$(DOLLAR)")
    ending = ["Executable = /bin/bash", f'Arguments = "{quoted}"', f"Queue {tasks}", ""]
    return "\n".join([*header, *ending])


def _header(settings: QueueSettings, role: str, tasks: int) -> list[str]:
    kind, prefix = settings.kind, _PREFIX[settings.kind]
    lines = _standard_header(settings, role, tasks)
    if tasks > 1 and kind in _ARRAY:
        lines.append(prefix + _ARRAY[kind].format(tasks))
    kept = [line for line in lines if not any(text in line for text in settings.drop)]
    return kept + [prefix + line.removeprefix(prefix) for line in settings.directives]


def _standard_header(settings: QueueSettings, role: str, tasks: int) -> list[str]:
    # Imported late: it writes to the user's configuration folder.
    from dask.utils import parse_bytes
    from dask_jobqueue import htcondor, lsf, pbs, sge, slurm

    driver = role == "driver"
    cores = 1 if driver else settings.cores
    memory = parse_bytes(settings.driver_memory if driver else settings.memory) * cores
    seconds = walltime(settings, role)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    name = f"simstudy-{role}"
    # Jobs are submitted from the folder of their logs, so no path has to stand in a directive.
    common: dict[str, Any] = {"cores": cores, "memory": memory, "processes": 1, "name": name}
    common |= {"job_name": name, "log_directory": "."}
    queue, account = settings.queue, settings.account
    job: Any
    match settings.kind:
        case "slurm":
            job = slurm.SLURMJob(queue=queue, account=account, walltime=clock, **common)
        case "pbs":
            job = pbs.PBSJob(queue=queue, account=account, walltime=clock, **common)
        case "sge":
            job = sge.SGEJob(
                queue=queue,
                project=account,
                walltime=clock,
                resource_spec=f"mem_free={math.ceil(memory / cores / 2**20)}M",
                job_extra_directives=["-S /bin/bash", *([f"-pe smp {cores}"] * (cores > 1))],
                **common,
            )
        case "lsf":
            minutes = math.ceil(seconds / 60)
            common["job_name"] = f'"{name}[1-{tasks}]"' if tasks > 1 else name
            clock = f"{minutes // 60}:{minutes % 60:02}"
            job = lsf.LSFJob(queue=queue, project=account, walltime=clock, **common)
        case "htcondor":
            entries = htcondor.HTCondorJob(disk="1GiB", **common).job_header_dict
            entries |= {"accounting_group": account} if account else {}
            return [f"{key} = {value}" for key, value in entries.items()]
    return job.job_header.splitlines()


def walltime(settings: QueueSettings, role: str) -> int:
    return (settings.driver_walltime if role == "driver" else None) or settings.walltime


def log_tail(logs: Path, job: str, lines: int = 20) -> str:
    """The end of a job's log."""
    pattern = rf"\D{re.escape(job.removesuffix('[]'))}\D"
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
