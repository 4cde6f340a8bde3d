"""A batch of replications: what a worker is sent, and what it sends back."""

import socket
import time
from bisect import bisect_right
from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any, NamedTuple

from simstudy.errors import RunError
from simstudy.study.columns import COLUMNS
from simstudy.study.design import Condition, Study
from simstudy.study.outcomes import Outcome
from simstudy.study.replication import FAILURES, Replicator, describe
from simstudy.usercode.snapshot import Code, installed

if TYPE_CHECKING:
    import pyarrow as pa

READY = "ready"  # the code is imported; whatever goes wrong after this is a replication's doing
GENERATED = "generated"
# Seconds after which finished fits go back to be stored, though their data must be drawn again.
_LONG_OVERDUE = 60


class Unit(NamedTuple):
    condition: str
    replication: int
    models: tuple[str, ...]


@dataclass(frozen=True)
class Batch:
    units: list[Unit]
    conditions: dict[str, Condition]
    seed: int
    factors: dict[str, str]
    code: Code
    timeout: float | None
    budget: float  # seconds after which the rest is handed back, so a bad guess at size is cheap

    @classmethod
    def of(cls, study: Study, units: list[Unit], budget: float) -> "Batch":
        conditions = {unit.condition: study.conditions[unit.condition] for unit in units}
        return cls(units, conditions, study.seed, study.factors, study.code, study.timeout, budget)


@dataclass(frozen=True)
class BatchResults:
    tables: dict[str, "pa.Table"]
    left: list[Unit]
    fits: Counter[str]  # by condition
    seconds: dict[str, float]  # by condition
    n_failed: int
    host: str
    postponed: tuple[Unit, ...] = ()  # to go out last, each with nothing else under way


def perform(batch: Batch) -> Generator[Outcome | str, None, None]:
    """The batch's outcomes in order, with READY before them and GENERATED among them."""
    with installed(batch.code):
        try:
            replicators = {
                name: Replicator(batch.seed, condition)
                for name, condition in batch.conditions.items()
            }
        except FAILURES as error:
            raise RunError(
                f"a worker on {socket.gethostname()} cannot import the study's code: "
                f"{describe(error)}. Install there what it needs."
            ) from error
        yield READY
        deadline = time.monotonic() + batch.budget
        for condition, replication, models in batch.units:
            for outcome in replicators[condition].run(replication, models):
                yield outcome or GENERATED
                if outcome and time.monotonic() > deadline + _LONG_OVERDUE:
                    return
            if time.monotonic() > deadline:
                return


class BatchLog:
    """Gathers a batch's outcomes as they arrive, and knows which fit is under way."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.outcomes: list[Outcome] = []
        self.ready = False
        self._generated: int | None = None  # the last unit whose data were drawn
        self._ends = list(accumulate(len(unit.models) for unit in batch.units))
        self._seconds = dict.fromkeys(batch.conditions, 0.0)
        self._clock = time.monotonic()

    def add(self, message: Outcome | str) -> None:
        if isinstance(message, Outcome):
            self.outcomes.append(message)
            self._seconds[message.condition] += time.monotonic() - self._clock
        else:
            self.ready = True
            self._generated = self._current if message == GENERATED else None
        if message != GENERATED:
            self._clock = time.monotonic()

    @property
    def _current(self) -> int:
        return bisect_right(self._ends, len(self.outcomes))

    def left(self) -> list[Unit]:
        units = self.batch.units[self._current :]
        if units:
            n_left = self._ends[self._current] - len(self.outcomes)
            units[0] = units[0]._replace(models=units[0].models[-n_left:])
        return units

    def fail_current(self, message: str, may_be_generator: bool = True) -> None:
        """Records the fit under way as failed, or every model's if the generator is to blame."""
        condition, replication, models = self.left()[0]
        announces = may_be_generator and self.batch.conditions[condition].generate.own
        if announces and self._generated != self._current:
            message = f"generator: {message}"
        else:
            models = models[:1]
        for model in models:
            self.add(Outcome(condition, replication, model, message=message))

    def results(self) -> BatchResults:
        return BatchResults(
            tables=tables(self.outcomes, self.batch.conditions, self.batch.factors),
            left=self.left(),
            fits=Counter(outcome.condition for outcome in self.outcomes),
            seconds=self._seconds,
            n_failed=sum(outcome.status == "failed" for outcome in self.outcomes),
            host=socket.gethostname(),
        )


def tables(
    outcomes: list[Outcome], conditions: dict[str, Condition], factors: dict[str, str]
) -> dict[str, "pa.Table"]:
    """The outcomes as rows of the three stored tables. NaN is stored as null."""
    # Imported here because the processes that only fit start faster without them.
    import numpy as np
    import pyarrow as pa

    from simstudy.study.folder import schema

    def arrays(columns: list[Any], fields: list[Any]) -> list[pa.Array]:
        pairs = zip(columns, fields, strict=True)
        return [pa.array(column, field.type, from_pandas=True) for column, field in pairs]

    levels = [conditions[outcome.condition].levels for outcome in outcomes]
    columns = [
        [level[name] for level in levels]
        if name in factors
        else [getattr(o, name) for o in outcomes]
        for name in schema("fits", factors).names
    ]
    fits = arrays(columns, list(schema("fits", factors)))
    result = {"fits": pa.table(fits, schema("fits", factors))}
    n_keys = len(fits) - len(COLUMNS["fits"])
    for table in ("estimates", "measures"):
        blocks = [getattr(outcome, table) for outcome in outcomes]
        rows = np.repeat(np.arange(len(blocks)), [len(b[0]) if b else 0 for b in blocks])
        columns = [
            list(chain.from_iterable(block[index] for block in blocks if block))
            for index in range(len(COLUMNS[table]))
        ]
        values = arrays(columns, list(schema(table, factors))[n_keys:])
        keys = [key.take(rows) for key in fits[:n_keys]]
        result[table] = pa.table(keys + values, schema(table, factors))
    return result
