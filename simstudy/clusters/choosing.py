"""The cluster that some settings, or a user's Dask client, stand for."""

from typing import Any

from simstudy.clusters.base import Cluster, Serial
from simstudy.clusters.on_dask import Existing, Local
from simstudy.clusters.settings import LocalSettings, QueueSettings


def cluster_for(given: Any) -> Cluster:
    if isinstance(given, LocalSettings):
        return Serial() if given.kind == "serial" else Local(given.workers)
    if isinstance(given, QueueSettings):
        from simstudy.clusters.queued import Queued

        return Queued(given)
    return Existing(given)
