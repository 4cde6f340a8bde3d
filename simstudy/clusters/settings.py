"""The `cluster` key. Its values end up in job scripts, so each is held to one harmless line."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from simstudy import errors
from simstudy.clusters.dialects import DIALECTS
from simstudy.errors import InputError, unknown
from simstudy.study.settings import OneOrMore, Positive, Settings, Whole, clock_seconds

QUEUES = tuple(DIALECTS)
MAX_WORKERS = 10_000


def _word(value: Any) -> str:
    if type(value) not in (str, int) or not re.fullmatch(r"[\w.@:/+][\w.@:/+,=\-]*", str(value)):
        raise ValueError("should be one word of letters, digits and . @ : / + , = - _")
    return str(value)


def _line(text: str) -> str:
    if not text.isprintable() or not text.strip() or text.endswith("\\"):
        raise ValueError("should be one line of text")
    return text


def _walltime(value: Any) -> int:
    if (
        not isinstance(value, str)
        or not isinstance(seconds := clock_seconds(value), int)
        or not seconds
    ):
        raise ValueError('should be hours:minutes:seconds, in quotes, such as "01:30:00"')
    return seconds


def _size(value: Any) -> str:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([KMGT])(i?B)?", str(value), re.IGNORECASE)
    if not match or not float(match[1]):
        raise ValueError("should be a size with its unit, such as 2GB or 500MB")
    return f"{match[1]}{match[2].upper()}iB"  # schedulers count in powers of two


Word = Annotated[str, BeforeValidator(_word)]
Lines = Annotated[list[Annotated[str, AfterValidator(_line)]], OneOrMore]
Walltime = Annotated[int, BeforeValidator(_walltime)]  # seconds
Size = Annotated[str, BeforeValidator(_size)]
Workers = Annotated[Whole, Field(ge=1, le=MAX_WORKERS)]


class LocalSettings(Settings):
    kind: Literal["serial", "local"]
    workers: Workers | None = None  # every core
    interface: Word | None = None  # accepted and not needed: a local cluster stays on loopback


class SchedulerSettings(Settings):
    kind: Literal["dask"]
    address: Word
    tls_ca_file: str | None = None
    tls_cert: str | None = None
    tls_key: str | None = None


class QueueSettings(Settings):
    kind: Literal["slurm", "pbs", "torque", "sge", "lsf", "htcondor"]
    workers: Workers = 10
    cores: Workers = 1  # workers in each job
    memory: Size = "2GiB"  # for each worker
    driver_memory: Size = "2GiB"
    walltime: Walltime = 3600
    driver_walltime: Walltime | None = None
    queue: Word | None = None
    account: Word | None = None
    interface: Word | None = None
    array: bool = False
    directives: Lines = Field([])
    drop: Lines = Field([])
    setup: Lines = Field([])
    python: Annotated[str, AfterValidator(_line)] | None = None
    connect_timeout: Positive = 60


ClusterSettings = LocalSettings | SchedulerSettings | QueueSettings
_KINDS: dict[str, type[ClusterSettings]] = {
    "local": LocalSettings,
    "serial": LocalSettings,
    "dask": SchedulerSettings,
    **dict.fromkeys(QUEUES, QueueSettings),
}


def checked(values: Mapping[str, Any]) -> ClusterSettings:
    kind = str(values.get("kind"))
    if kind not in _KINDS:
        raise unknown("cluster.kind", kind, _KINDS)
    if "partition" in values:
        raise InputError("cluster.partition: give a Slurm partition as cluster.queue.")
    if kind == "htcondor" and values.get("queue") is not None:
        raise InputError(
            "cluster.queue: HTCondor has no queues. Put what your site uses instead, such as "
            "`requirements = ...`, in cluster.directives."
        )
    for key in values.keys() - _KINDS[kind].model_fields.keys():
        for other in ("slurm", "dask"):
            if key in _KINDS[other].model_fields:
                raise InputError(
                    f"cluster.{key} does not apply to cluster={kind}. Did you mean cluster={other}?"
                )
    with errors.under("cluster"):
        return errors.checked(_KINDS[kind], values)
