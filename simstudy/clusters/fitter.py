"""The process that fits: it reads batches from its standard input and writes back each outcome."""

import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

from simstudy.blas import threadpool_limits
from simstudy.errors import RunError
from simstudy.processes import kill_family
from simstudy.streams import outlive_readers
from simstudy.study.batches import READY, perform


def _listen(requests: IO[bytes], batches: queue.SimpleQueue[Any]) -> None:
    try:
        while True:
            batches.put(pickle.load(requests))
    finally:
        # The supervisor is gone. End at once, with any program that a fit started.
        if hasattr(os, "killpg"):
            os.killpg(os.getpid(), signal.SIGKILL)
        kill_family(os.getpid())
        os._exit(1)


def main() -> None:
    outlive_readers()
    # A user's `print` or `input` must not touch the pipes.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    for module in sys.argv[1:]:
        with suppress(ImportError):
            import_module(module)
    batches: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests, batches], daemon=True).start()

    def send(message: object) -> None:
        replies.write(pickle.dumps(message))
        replies.flush()

    n_modules = 0
    with suppress(BrokenPipeError):
        while True:
            try:
                for message in perform(batches.get()):
                    if message == READY and n_modules != (n_modules := len(sys.modules)):
                        threadpool_limits(1)
                    send(message)
                send(None)
            except RunError as error:
                send(error)
    os._exit(1)
