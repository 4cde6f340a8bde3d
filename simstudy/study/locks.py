"""One writer at a time, also across the hosts of a cluster, and a way to ask it to stop.

`flock` is not used, since on Lustre and NFS it may stop at the host or be missing. A lock is a
folder, `NAME.holder`, with one folder of a unique name inside it, which has the holder's record.

- It is taken by renaming such a folder into place, which fails if a holder is there.
- It is freed by removing the inner folder. Its name is unique, so however late that comes, it
  cannot free a later holder's lock.
- The holder drafts its files in the inner folder, so once that is gone it can write nothing.
"""

import json
import os
import shutil
import socket
import tempfile
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import psutil

from simstudy.held_files import patiently
from simstudy.study.stale_handles import rereading
from simstudy.study.store import WORK, drafting_in

HEARTBEAT = 10.0
STALE = 60.0  # seconds without a heartbeat, after which a holder on another host counts as dead
_BUSY = 5.0  # on Windows, a file that is being read cannot be moved or removed just then
_INVALID_NAME = 123  # Wine's error for a folder that is removed just as it is opened
_RECORD = "owner.json"
_own_tokens: set[str] = set()


class Lock:
    """A holder on this host keeps its lock while its process exists, even if it is paused."""

    def __init__(self, run: Path, name: str = "driver") -> None:
        self._run = run.resolve()
        self._folder = self._run / WORK / f"{name}.holder"

    def holder(self) -> dict[str, Any] | None:
        """The live owner's `host`, `pid` and `workers`."""
        return next(filter(None, map(self._owner, _entries(self._folder))), None)

    def acquire(self, workers: int = 0, wait: float = 0) -> bool:
        started = time.monotonic()
        while True:
            if self.free_if_dead():
                try:
                    self._take(workers)
                    return True
                except OSError:
                    if not self.holder() and time.monotonic() > started + wait + _BUSY:
                        raise
            elif time.monotonic() >= started + wait:
                return False
            time.sleep(0.25 if wait else 0.002)

    def free_if_dead(self) -> bool:
        """False if the lock has a live holder."""
        for entry in _entries(self._folder):
            if self._owner(entry):
                return False
            shutil.rmtree(entry, ignore_errors=True)
        with suppress(OSError):
            self._folder.rmdir()  # only ever an empty one
        return True

    def _take(self, workers: int) -> None:
        token = uuid.uuid4().hex[:12]
        draft, own = self._run / WORK / f"{token}.claim", self._folder / token
        with ExitStack() as undo:
            _own_tokens.add(token)
            undo.callback(_own_tokens.discard, token)
            undo.callback(self._remove, own)
            try:
                (draft / token).mkdir(parents=True)
                record = _this_process() | {"workers": workers, "place": self._place(draft / token)}
                (draft / token / _RECORD).write_text(json.dumps(record), encoding="utf-8")
                draft.rename(self._folder)
            except OSError:
                if not own.exists():  # NFS can report a failure for a request that it got twice
                    raise
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            undo.enter_context(drafting_in(self._run, own))
            released = threading.Event()
            undo.callback(released.set)
            threading.Thread(target=_beat, args=[own / _RECORD, released], daemon=True).start()
            self._undo = undo.pop_all()

    def release(self) -> None:
        self._undo.close()

    def _remove(self, own: Path) -> None:
        patience = time.monotonic() + _BUSY
        shutil.rmtree(own, ignore_errors=True)
        while os.path.lexists(own) and time.monotonic() < patience:
            time.sleep(0.05)
            shutil.rmtree(own, ignore_errors=True)
        with suppress(OSError):
            self._folder.rmdir()

    def _place(self, entry: Path) -> list[Any]:
        """Both differ in a copy of the run folder, and only one if it is reached another way."""
        return [str(self._run), entry.stat().st_ino]

    @rereading
    def _owner(self, entry: Path) -> dict[str, Any] | None:
        """The record in an inner folder, if its process is alive."""
        try:
            # Opening a file makes NFS ask the server for its time; `stat` alone may not.
            with patiently(lambda: (entry / _RECORD).open("rb")) as file:
                owner, heartbeat = json.load(file), os.fstat(file.fileno()).st_mtime
            place = patiently(self._place, entry)
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return None
        if entry.name in _own_tokens:
            is_alive = True
        elif (owner["host"], owner["system"]) != (socket.gethostname(), _system()):
            return owner if self._is_recent(heartbeat) else None
        else:
            is_alive = owner["pid"] != os.getpid() and self._is_running(owner, heartbeat)
        return owner if is_alive and set(place) & set(owner["place"]) else None

    def _is_running(self, owner: dict[str, Any], heartbeat: float) -> bool:
        try:
            process = psutil.Process(owner["pid"])
            if process.status() == psutil.STATUS_ZOMBIE:
                return False
            # Another start means a reused process number, or only that the clock has been set.
            return abs(process.create_time() - owner["started"]) < 2 or self._is_recent(heartbeat)
        except psutil.NoSuchProcess:
            return False
        except psutil.AccessDenied:
            return self._is_recent(heartbeat)

    def _is_recent(self, heartbeat: float) -> bool:
        """By the file system's clock where a file can be made, as the hosts' clocks may differ."""
        now = time.time()
        with suppress(OSError), tempfile.TemporaryFile(dir=self._run / WORK) as file:
            now = os.fstat(file.fileno()).st_mtime
        return now - heartbeat < STALE


def _this_process() -> dict[str, Any]:
    started = psutil.Process().create_time()
    host = socket.gethostname()
    return {"host": host, "system": _system(), "pid": os.getpid(), "started": started}


def _system() -> str:
    """On Linux, tells apart machines and containers that share a name but not their processes."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii").strip()
        return f"{boot} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        return ""


@rereading
def _entries(folder: Path) -> list[Path]:
    try:
        return patiently(lambda: list(folder.iterdir()))  # another process may be removing it
    except OSError as error:
        if isinstance(error, FileNotFoundError) or getattr(error, "winerror", 0) == _INVALID_NAME:
            return []
        raise


def _beat(record: Path, released: threading.Event) -> None:
    while not released.wait(HEARTBEAT):
        with suppress(OSError):
            os.utime(record)


def _locks(run: Path) -> list[Lock]:
    return [Lock(run, entry.stem) for entry in _entries(run / WORK) if entry.suffix == ".holder"]


def holders(run: Path) -> list[dict[str, Any]]:
    """Every live writer of a run folder."""
    return [owner for lock in _locks(run) if (owner := lock.holder())]


def free_dead(run: Path) -> None:
    """Frees every lock whose holder seems dead, so that it cannot write if it does wake up."""
    for lock in _locks(run):
        lock.free_if_dead()


def stop_request(run: Path) -> Path:
    """While this file exists, writers store what they have and stop."""
    return run / WORK / "stop"
