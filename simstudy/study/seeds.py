"""Random streams from identity: no stream depends on the order of work or on another's use."""

import hashlib
import random
from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.study.design import digest


def _entropy(*identity: object) -> int:
    text = "/".join(map(str, identity))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:16])


def _stream(*identity: object) -> np.random.Generator:
    # PCG64 by name, since NumPy may change what `default_rng` gives.
    return np.random.Generator(np.random.PCG64(_entropy(*identity)))


@dataclass(frozen=True)
class Seeds:
    """The streams of one replication."""

    seed: int
    design: str  # the generator's identity
    replication: int

    def rng(self, purpose: str) -> np.random.Generator:
        return _stream(self.seed, purpose, self.design, self.replication)

    def streams(self, key: Any, per_replication: bool = False) -> np.random.Generator:
        return _stream(self.seed, "stream", digest(key), self.replication if per_replication else 0)

    def seed_globals(self, purpose: str) -> None:
        """Makes code that ignores its `rng` for `np.random` or `random` repeatable as well."""
        entropy = _entropy(self.seed, f"global {purpose}", self.design, self.replication)
        random.seed(entropy)
        np.random.seed([entropy >> shift & 0xFFFFFFFF for shift in (0, 32, 64, 96)])
