"""Writes results so that a kill at any moment loses no stored row and doubles none.

A writer keeps one part open and replaces its files whole as it grows, so there are few files and
nothing to merge. The `fits/` file says what counts: it is replaced last when rows are added and
first when rows are removed, and it records how many rows the other two files must have.
Only files with a name that a run gave them are ever replaced or removed.
"""

import json
import os
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Set
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.errors import RunError
from simstudy.held_files import is_held, patiently
from simstudy.study.batches import BatchResults
from simstudy.study.columns import KEYS, TABLES
from simstudy.study.folder import RunFolder, read_design, schema
from simstudy.study.parts import (
    DETAILS,
    NOTE,
    Cell,
    Key,
    Part,
    Unsound,
    check_writer,
    file_names,
    has_given_name,
    inventory,
    keys_of,
    noticing_damage,
    only,
    origin,
)

WORK = ".work"  # locks, temporary files and job records
PART_ROWS = 100_000

_draft_folders: dict[Path, list[Path]] = defaultdict(list)  # by run; one for each lock held


class LockLost(RunError):
    """Another process took this one for dead, and has its lock now."""


@contextmanager
def drafting_in(run: Path, folder: Path) -> Iterator[None]:
    """Within this, the run's files change only by way of this folder, and so only while it exists.

    Checking a lock before each write would not do, as a pause can come between the two.
    """
    folders = _draft_folders[run.resolve()]
    folders.append(folder)
    try:
        yield
    finally:
        folders.remove(folder)


@contextmanager
def _draft(run: Path) -> Iterator[Path]:
    """Outside the tables' folders, where DuckDB's `*` would take it for a result."""
    held = _draft_folders.get(run.resolve(), [])[-1:]
    draft = (held[0] if held else run / WORK) / f"{uuid.uuid4().hex}.tmp"
    try:
        yield draft
    except OSError as error:
        if held and not os.path.lexists(held[0]):
            raise LockLost(
                f"this process no longer holds {run}, so it has stopped. Most likely it was "
                "paused or cut off for over a minute, and a run on another host took over."
            ) from error
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(run: Path, path: Path, write: Callable[[IO[bytes]], object]) -> None:
    with _draft(run) as draft:
        with draft.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        path.parent.mkdir(parents=True, exist_ok=True)
        patiently(draft.replace, path)


def _remove(run: Path, path: Path) -> None:
    with _draft(run) as draft:
        patiently(path.replace, draft)


def write_json(run: Path, path: Path, value: Any, indent: int | None = None) -> None:
    text = json.dumps(value, indent=indent) + "\n"
    write_atomically(run, path, lambda file: file.write(text.encode()))


@dataclass
class Stored:
    """What a folder holds, by (condition, model)."""

    done: dict[Cell, set[int]] = field(default_factory=lambda: defaultdict(set))
    failed: dict[Cell, set[int]] = field(default_factory=lambda: defaultdict(set))
    seconds: dict[Cell, float] = field(default_factory=lambda: defaultdict(float))
    parts: list[Part] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)  # parts

    def add(self, part: Part) -> None:
        fits = part.read("fits", [*KEYS, "status", "seconds"])
        statuses, times = fits["status"].to_pylist(), fits["seconds"].to_pylist()
        for (condition, replication, model), status, seconds in zip(
            keys_of(fits), statuses, times, strict=True
        ):
            self.done[condition, model].add(replication)
            self.seconds[condition, model] += seconds or 0.0
            if status == "failed":
                self.failed[condition, model].add(replication)
        self.parts.append(part)


class Store:
    """The parts of one run folder.

    A `writer` name starts the names of the parts that this store writes. It never looks at parts
    that start with `others`, unless they are its own: other processes are writing those.
    """

    def __init__(self, path: Path, writer: str = "", others: str | None = None) -> None:
        self.path, self._writer, self._others = path, writer, others
        self._open: tuple[str, list[BatchResults]] = (self._new_name(), [])
        self._n_unwritten = 0  # the last of the open part's batches
        self._next_write = 0.0

    def _new_name(self) -> str:
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
        return f"{self._writer}{stamp}-{uuid.uuid4().hex[:12]}.parquet"

    def _names(self, table: str) -> list[str]:
        names = file_names(self.path, table)
        if self._others is None:
            return names
        return [n for n in names if n.startswith(self._writer) or not n.startswith(self._others)]

    def _may_change(self, name: str) -> bool:
        return has_given_name(name) and name.startswith(self._writer)

    @cached_property
    def _design(self) -> dict[str, Any]:
        return read_design(self.path)

    def add(self, results: BatchResults) -> None:
        if not results.fits:
            return
        self._open[1].append(results)
        self._n_unwritten += 1
        if self._open_rows() >= PART_ROWS:
            self.flush()
            self._open = (self._new_name(), [])

    def _open_rows(self) -> int:
        return max(sum(len(r.tables[table]) for r in self._open[1]) for table in TABLES)

    def flush_if_due(self) -> None:
        if time.monotonic() >= self._next_write:
            self.flush()

    def flush(self) -> None:
        if not self._n_unwritten:
            return
        name, results = self._open
        if any(is_held(self.path / table / name) for table in TABLES):  # then it stays as it is
            name, results = self._open = self._new_name(), results[-self._n_unwritten :]
        started = time.monotonic()
        tables = {t: pa.concat_tables(r.tables[t] for r in results) for t in TABLES}
        self.write_part(tables, {r.host for r in results}, name)
        self._n_unwritten = 0
        # Rewriting takes about a fiftieth of the driver's time, on a slow file system too.
        now = time.monotonic()
        self._next_write = now + min(max(1.0, 50 * (now - started)), 10.0)

    def write_part(
        self, tables: dict[str, pa.Table], hosts: Collection[str] = (), name: str | None = None
    ) -> None:
        """Stores fits that conditions.json describes, as a new part unless one is named."""
        facts = {"hosts": sorted(hosts), "origins": self._origins(keys_of(tables["fits"]))}
        self._write(name or self._new_name(), tables, facts, (*DETAILS, "fits"))

    def adopt(self, part: Part, keys: Set[Key]) -> None:
        """Stores these fits of another folder's part. One that recorded no origin gains none."""
        columns = {table: schema(table, self._design["factors"]).names for table in TABLES}
        tables = {t: only(part.read(t, columns[t]), keys.__contains__) for t in TABLES}
        facts = part.note | ({"origins": self._origins(keys)} if part.has_origins else {})
        self._write(self._new_name(), tables, facts, (*DETAILS, "fits"))

    def _origins(self, keys: Collection[Key]) -> dict[str, dict[str, str | None]]:
        origins: dict[str, dict[str, str | None]] = defaultdict(dict)
        for condition, model in {(key[0], key[2]) for key in keys}:
            origins[condition][model] = origin(self._design, (condition, model))
        return origins

    def _write(
        self, part: str, tables: dict[str, pa.Table], facts: dict[str, Any], order: tuple[str, ...]
    ) -> None:
        note = json.dumps(facts | {"rows": {t: len(tables[t]) for t in DETAILS}}, sort_keys=True)
        for table in order:

            def write(file: IO[bytes], table: str = table) -> None:
                with pq.ParquetWriter(file, tables[table].schema, store_schema=False) as writer:
                    writer.write_table(tables[table].combine_chunks())
                    if table == "fits":
                        writer.add_key_value_metadata({NOTE: note})

            write_atomically(self.path, self.path / table / part, write)

    def scan(self) -> Stored:
        """Counts the sound parts, and changes nothing. Refuses the results of another study."""
        found = inventory(self.path, self._names("fits"), lambda: read_design(self.path))
        stored = Stored(damaged=found.damaged)
        for part in found.parts:
            try:
                with noticing_damage():
                    stored.add(part)
            except Unsound:
                stored.damaged.append(part.name)
        for file in self._left_over(stored):
            check_writer(file)
        return stored

    def _left_over(self, stored: Stored) -> list[Path]:
        """The files with a name from this writer that belong to no sound part."""
        sound = {part.name for part in stored.parts}
        return [
            self.path / table / name
            for table in TABLES
            for name in self._names(table)
            if name not in sound and self._may_change(name)
        ]

    def repair(self, stored: Stored | None = None, unwanted: Set[Key] = frozenset()) -> Stored:
        """Clears what crashes left, fits stored twice and those `unwanted`; returns what remains.

        It needs the writer's lock. `stored` is a scan made under that lock, if there is one.
        """
        stored = stored or self.scan()
        surplus = [
            part
            for part in stored.parts
            if self._may_change(part.name)
            and (part.repeats or part.has_surplus or (unwanted and unwanted & part.keys()))
        ]
        for part in reversed(surplus):  # a repeat goes before the fit that it repeats
            self._keep(part, part.keys() - part.repeats - unwanted)
        for file in self._left_over(stored):
            _remove(self.path, file)
        return replace(self.scan(), damaged=stored.damaged) if surplus else stored

    def hosts(self) -> set[str]:
        return {host for part in RunFolder(self.path).parts() for host in part.note["hosts"]}

    def _keep(self, part: Part, kept: Set[Key]) -> None:
        if kept:
            tables = {table: only(part.read(table), kept.__contains__) for table in TABLES}
            self._write(part.name, tables, part.note, ("fits", *DETAILS))
        else:
            for table in ("fits", *DETAILS):
                _remove(self.path, self.path / table / part.name)
