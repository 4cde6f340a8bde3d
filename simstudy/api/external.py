"""An estimator that is another program. It is given files, and its answer is read from files."""

import os
import shlex
import subprocess
import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.api.exporting import data_tables
from simstudy.study import code
from simstudy.study.contracts import Estimate
from simstudy.study.outcomes import ContractError

_OUTPUTS = ("estimates.csv", "fit.csv", "mastery.csv", "profiles.csv")
_LAST_LINES = 10


def external(
    data: Any, rng: np.random.Generator, command: str | Sequence[Any], files: Sequence[str] = ()
) -> Estimate:
    """Runs `command`, with no shell, in a new folder that holds the data and the user's files.

    Those are the `files`, and the files that the command names, as they were when the run began.
    """
    words = code.command_words(command)
    with tempfile.TemporaryDirectory(prefix="simstudy-") as temporary:
        folder = Path(temporary)
        placed = code.place_files([*words, *files], folder)
        for name, table in data_tables(data).items():
            table.to_csv(folder / f"{name}.csv", index=False)
        _run([placed.get(word, word) for word in words], folder, int(rng.integers(1, 2**31 - 1)))
        return _estimate(folder, data, words[0])


def _run(words: list[str], folder: Path, seed: int) -> None:
    try:
        done = subprocess.run(
            words,
            cwd=folder,
            env=os.environ | {"SIMSTUDY_SEED": str(seed)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
    except OSError as error:
        raise ContractError(
            f"cannot start {words[0]}: {error.strerror}. Put it on the PATH where fits run, "
            "and run again with retry=true"
        ) from None
    if done.returncode:
        said = " ".join((done.stderr.strip() or done.stdout).splitlines()[-_LAST_LINES:])
        raise ContractError(f"{shlex.join(words)} ended with status {done.returncode}: {said}")
    if done.stderr.strip():
        warnings.warn(done.stderr, stacklevel=1)


def _estimate(folder: Path, data: Any, program: str) -> Estimate:
    tables = {name: _read(folder / name) for name in _OUTPUTS if (folder / name).exists()}
    if not tables:
        raise ContractError(f"{program} wrote none of {', '.join(_OUTPUTS)} in its working folder")
    keys = _fit(tables["fit.csv"]) if "fit.csv" in tables else {}
    if "estimates.csv" in tables:
        keys |= _parameters(tables["estimates.csv"])
    for name in ("mastery", "profiles"):
        if f"{name}.csv" in tables:
            keys[name] = _by_attribute(tables[f"{name}.csv"], data)
    return Estimate(**keys)


def _read(file: Path) -> pd.DataFrame:
    """Without the column of row names that R and pandas write unless told not to."""
    try:
        table = pd.read_csv(file, skipinitialspace=True)
    except ValueError as error:
        raise ContractError(f"cannot read {file.name}: {error}") from None
    if any(";" in name or "\t" in name for name in table):
        raise ContractError(f"{file.name} must be separated by commas, with a point for decimals")
    return table.drop(columns="Unnamed: 0", errors="ignore").rename(columns=str.strip)


def _parameters(table: pd.DataFrame) -> dict[str, Any]:
    table = table.rename(columns=str.lower)
    if not {"parameter", "estimate"}.issubset(table):
        raise ContractError(
            f"estimates.csv needs the columns parameter and estimate, and has {', '.join(table)}"
        )
    table = table.set_index("parameter")
    for name in table.index[table.index.duplicated()]:
        raise ContractError(f"estimates.csv has {name} twice")
    return {"parameters": table["estimate"].to_dict(), "se": dict(table.get("se", {}))}


def _fit(table: pd.DataFrame) -> dict[str, Any]:
    if len(table) != 1:
        raise ContractError(f"fit.csv must have a header and one row, not {len(table)}")
    row = {name: value for name, value in table.iloc[0].items() if pd.notna(value)}
    known = ("log_likelihood", "n_parameters", "converged")
    keys = {name.lower(): row.pop(name) for name in list(row) if name.lower() in known}
    if isinstance(keys.get("converged"), str):
        raise ContractError("converged in fit.csv must be TRUE, FALSE, 1 or 0")
    return keys | {"measures": row}


def _by_attribute(table: pd.DataFrame, data: Any) -> np.ndarray:
    """Rows are put in order by `id` and `occasion`, and columns by name, where they have them."""
    order = [key for key in ("id", "occasion") if key in table]
    table = table.sort_values(order, kind="stable").drop(columns=order)
    count = len(table.columns)
    names = getattr(data, "attribute_names", None) or [f"A{k + 1}" for k in range(count)]
    values = (table[list(names)] if set(names) == set(table) else table).to_numpy(float)
    rows = np.shape(getattr(data, "responses", values))[:-1]
    return values.reshape(*rows, -1) if len(values) == np.prod(rows) else values
