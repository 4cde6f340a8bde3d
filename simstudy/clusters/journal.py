"""Finds the fit that takes a whole task of a job array down, from the notes that the dead leave."""

import json
import uuid
from collections import Counter
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from simstudy.clusters.process_pool import ProcessPool
from simstudy.clusters.supervisor import TRIES
from simstudy.study.batches import Batch, BatchLog, BatchResults, Unit
from simstudy.study.store import Stored


def _single_fits(units: list[Unit]) -> list[Unit]:
    return [unit._replace(models=(model,)) for unit in units for model in unit.models]


class JournalledPool(ProcessPool):
    """Keeps a note of each batch while it is under way, so a note that is left tells of a death.

    The fits in such notes are suspects, and each runs with nothing else under way. A suspect's
    last try waits until the rest is done: jobs that die in a burst would all die at the same fit.
    """

    def take_over(self, folder: Path, stored: Stored) -> None:
        """Begins a share, whose notes are in the folder."""
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._own_notes: set[Path] = set()
        self._deaths: Counter[Unit] = Counter()  # of the suspects that are left
        for note in folder.iterdir():
            with suppress(ValueError):  # cut short, before its batch began
                self._deaths.update(
                    Unit(condition, replication, (model,))
                    for condition, replication, models in json.loads(note.read_bytes())
                    for model in models
                    if replication not in stored.done[condition, model]
                )

    def withdraw_notes(self) -> None:
        """For a task that leaves of its own accord."""
        for note in self._own_notes.copy():
            note.unlink(missing_ok=True)

    @property
    def capacity(self) -> int:
        return 1 if self._deaths else super().capacity

    def submit(self, batch: Batch) -> Future[BatchResults]:
        return self._threads.submit(self._run_first_fit if self._deaths else self._run, batch)

    def _run(self, batch: Batch) -> BatchResults:
        note = self._folder / uuid.uuid4().hex
        self._own_notes.add(note)
        note.write_text(json.dumps(batch.units), "utf-8")
        results = self._pool.run(batch)
        note.unlink(missing_ok=True)
        self._own_notes.discard(note)
        return results

    def _run_first_fit(self, batch: Batch) -> BatchResults:
        fit, *rest = _single_fits(batch.units)
        alone = replace(batch, units=[fit])
        if self._deaths[fit] < TRIES - 1:
            results = self._run(alone)
        elif self._deaths[fit] == TRIES - 1:
            results = replace(BatchLog(alone).results(), postponed=(fit,))
        else:
            batch_log = BatchLog(alone)
            batch_log.fail_current(
                f"{TRIES} jobs were lost as they tried this replication, perhaps to their limit "
                "on memory",
                may_be_generator=False,
            )
            results = batch_log.results()
        del self._deaths[fit]
        return replace(results, left=rest)
