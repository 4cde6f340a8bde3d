"""One writer at a time, also across the hosts of a cluster, and a way to ask it to stop."""

import json
import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from simstudy.study.store import WORK, write_json

HEARTBEAT = 10.0
STALE = 60.0


class Lock:
    """A file lock, which a kill releases, and an owner record that its holder keeps fresh.

    The record tells others who is working, and guards file systems whose locks stop at the host.
    """

    def __init__(self, run: Path, name: str = "driver") -> None:
        self._run = run
        self._record = run / WORK / f"{name}.owner"
        self._file = run / WORK / f"{name}.lock"

    def holder(self) -> dict[str, Any] | None:
        """The live owner's `host`, `pid` and `workers`."""
        try:
            owner = json.loads(self._record.read_bytes())
            alive = time.time() - self._record.stat().st_mtime < STALE
            if alive and owner["host"] == socket.gethostname():
                alive = psutil.Process(owner["pid"]).status() != psutil.STATUS_ZOMBIE
        except (OSError, ValueError, psutil.NoSuchProcess):
            return None
        return owner if alive and owner["folder"] == str(self._run.resolve()) else None

    def acquire(self, workers: int = 0, wait: float = 0) -> bool:
        self._lock = FileLock(self._file)
        try:
            self._lock.acquire(timeout=wait)
        except Timeout:
            return False
        try:
            host, owner = socket.gethostname(), self.holder()
            if owner and owner["host"] != host:
                self._lock.release()
                return False
            folder = str(self._run.resolve())
            record = {"host": host, "pid": os.getpid(), "workers": workers, "folder": folder}
            write_json(self._run, self._record, record)
        except BaseException:
            self._lock.release()
            raise
        self._released = threading.Event()
        threading.Thread(target=self._beat, args=[self._released], daemon=True).start()
        return True

    def _beat(self, released: threading.Event) -> None:
        while not released.wait(HEARTBEAT):
            with suppress(OSError):
                os.utime(self._record)

    def release(self) -> None:
        self._released.set()
        self._record.unlink(missing_ok=True)
        self._lock.release()


def holders(run: Path) -> list[dict[str, Any]]:
    """Every live writer of a run folder."""
    owners = (Lock(run, record.stem).holder() for record in (run / WORK).glob("*.owner"))
    return [owner for owner in owners if owner]


def stop_request(run: Path) -> Path:
    """While this file exists, writers store what they have and stop."""
    return run / WORK / "stop"
