"""Writes results so that a kill at any moment loses no stored row and doubles none.

A writer keeps one part open and replaces its files whole as it grows, so there are few files and
nothing to merge. The `fits/` file says what counts: it is replaced last when rows are added and
first when rows are removed, and it records how many rows the other two files must have.
"""

import json
import os
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.study.batches import Results
from simstudy.study.columns import KEYS, TABLES

WORK = ".work"  # locks, temporary files and job records
PART_ROWS = 100_000
_DETAILS = ("estimates", "measures")
_NOTE = b"simstudy"

Key = tuple[str, int, str]


def write_atomically(run: Path, path: Path, write: Callable[[IO[bytes]], object]) -> None:
    # Outside the tables' folders, where DuckDB's `*` would take it for a result.
    temporary = run / WORK / f"{uuid.uuid4().hex}.tmp"
    try:
        with temporary.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(run: Path, path: Path, value: Any, indent: int | None = None) -> None:
    text = json.dumps(value, indent=indent) + "\n"
    write_atomically(run, path, lambda file: file.write(text.encode()))


def _keys(table: pa.Table) -> Iterator[Key]:
    return zip(*(table[name].to_pylist() for name in KEYS), strict=True)


def _only(table: pa.Table, keep: Callable[[Key], bool]) -> pa.Table:
    return table.filter(pa.array(map(keep, _keys(table)), pa.bool_()))


@dataclass
class Stored:
    """What a folder holds, by (condition, model)."""

    done: dict[tuple[str, str], set[int]] = field(default_factory=lambda: defaultdict(set))
    failed: dict[tuple[str, str], set[int]] = field(default_factory=lambda: defaultdict(set))
    seconds: dict[tuple[str, str], float] = field(default_factory=lambda: defaultdict(float))
    damaged: list[str] = field(default_factory=list)  # parts

    def add(self, fits: pa.Table) -> list[bool]:
        """Counts the rows, and says of each whether it is new."""
        new = []
        statuses, times = fits["status"].to_pylist(), fits["seconds"].to_pylist()
        for (condition, replication, model), status, seconds in zip(
            _keys(fits), statuses, times, strict=True
        ):
            done = self.done[condition, model]
            new.append(replication not in done)
            if new[-1]:
                done.add(replication)
                self.seconds[condition, model] += seconds or 0.0
                if status == "failed":
                    self.failed[condition, model].add(replication)
        return new


class Store:
    """The parts of one run folder.

    A `writer` name starts the names of the parts that this store writes. It never looks at parts
    that start with `others`, unless they are its own: other processes are writing those.
    """

    def __init__(self, path: Path, writer: str = "", others: str | None = None) -> None:
        self.path, self._writer, self._others = path, writer, others
        self._open: tuple[str, list[Results]] = (self._new_name(), [])
        self._unwritten = False
        self._next_write = 0.0

    def _new_name(self) -> str:
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime())
        return f"{self._writer}{stamp}-{uuid.uuid4().hex[:12]}.parquet"

    def parts(self, table: str = "fits") -> list[str]:
        names = sorted(file.name for file in (self.path / table).glob("[!._]*.parquet"))
        if self._others is None:
            return names
        return [n for n in names if n.startswith(self._writer) or not n.startswith(self._others)]

    def read(self, table: str, part: str, columns: list[str] | None = None) -> pa.Table:
        with pq.ParquetFile(self.path / table / part) as file:
            return file.read(columns, use_threads=False)

    def add(self, results: Results) -> None:
        self._open[1].append(results)
        self._unwritten = True
        if self._open_rows() >= PART_ROWS:
            self.flush()
            self._open = (self._new_name(), [])

    def _open_rows(self) -> int:
        return max(sum(len(r.tables[table]) for r in self._open[1]) for table in TABLES)

    def flush_if_due(self) -> None:
        if time.monotonic() >= self._next_write:
            self.flush()

    def flush(self) -> None:
        if not self._unwritten:
            return
        started = time.monotonic()
        name, results = self._open
        tables = {t: pa.concat_tables(r.tables[t] for r in results) for t in TABLES}
        self._write(name, tables, sorted({r.host for r in results}), (*_DETAILS, "fits"))
        self._unwritten = False
        # Rewriting takes about a fiftieth of the driver's time, on a slow file system too.
        now = time.monotonic()
        self._next_write = now + min(max(1.0, 50 * (now - started)), 10.0)

    def _write(
        self, part: str, tables: dict[str, pa.Table], hosts: list[str], order: tuple[str, ...]
    ) -> None:
        note = json.dumps({"rows": {t: len(tables[t]) for t in _DETAILS}, "hosts": hosts})
        for table in order:

            def write(file: IO[bytes], table: str = table) -> None:
                with pq.ParquetWriter(file, tables[table].schema, store_schema=False) as writer:
                    writer.write_table(tables[table].combine_chunks())
                    if table == "fits":
                        writer.add_key_value_metadata({_NOTE: note})

            write_atomically(self.path, self.path / table / part, write)

    def scan(self, repair: bool = False) -> Stored:
        """Counts the sound parts. To repair is to clear all else, and needs the writer's lock."""
        stored = Stored()
        for part in self.parts():
            mine = repair and part.startswith(self._writer)
            try:
                fits = self._sound_fits(part, trim=mine)
            except (FileNotFoundError, ValueError):
                stored.damaged.append(part)
                if mine:
                    (self.path / "fits" / part).unlink(missing_ok=True)
                continue
            new = stored.add(fits)
            if mine and not all(new):
                self._keep(part, set(_keys(fits.filter(pa.array(new)))).__contains__)
        if repair:
            self._clear_orphans()
        return stored

    def _sound_fits(self, part: str, trim: bool) -> pa.Table:
        """A part's fits; ValueError if a file is damaged, or lacks rows."""
        try:
            with pq.ParquetFile(self.path / "fits" / part) as file:
                note = json.loads((file.metadata.metadata or {}).get(_NOTE, b""))
                fits = file.read([*KEYS, "status", "seconds"], use_threads=False)
            rows = {t: pq.read_metadata(self.path / t / part).num_rows for t in _DETAILS}
        except OSError as error:
            # Arrow reports some damage as an OSError with no number. A failing disk has one.
            raise error if error.errno else ValueError(error) from None
        if any(rows[table] < note["rows"][table] for table in _DETAILS):
            raise ValueError(part)
        if trim and rows != note["rows"]:
            self._keep(part, set(_keys(fits)).__contains__)
        return fits

    def _hosts(self, part: str) -> list[str]:
        return json.loads(pq.read_metadata(self.path / "fits" / part).metadata[_NOTE])["hosts"]

    def hosts(self) -> set[str]:
        return {host for part in self.parts() for host in self._hosts(part)}

    def _clear_orphans(self) -> None:
        counted = set(self.parts())
        for table in _DETAILS:
            for part in self.parts(table):
                if part not in counted and part.startswith(self._writer):
                    (self.path / table / part).unlink()

    def _keep(self, part: str, keep: Callable[[Key], bool]) -> None:
        tables = {table: _only(self.read(table, part), keep) for table in TABLES}
        if len(tables["fits"]):
            tables = {name: table.replace_schema_metadata() for name, table in tables.items()}
            self._write(part, tables, self._hosts(part), ("fits", *_DETAILS))
        else:
            for table in ("fits", *_DETAILS):
                (self.path / table / part).unlink()

    def discard(self, unwanted: Callable[[Key], bool]) -> None:
        for part in self.parts():
            if any(map(unwanted, _keys(self.read("fits", part, list(KEYS))))):
                self._keep(part, lambda key: not unwanted(key))
