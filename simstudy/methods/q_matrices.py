"""Q-matrices for studies: built-in, from a file, drawn at random, or with planted errors."""

import math
import warnings
from collections.abc import Mapping
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from simstudy.cdm.foundations.setting import MAX_ATTRIBUTES, MAX_ITEMS
from simstudy.cdm.foundations.steps import listed
from simstudy.errors import InputError, checked, under
from simstudy.methods.distributions import Per, canonical
from simstudy.methods.options import Options


def _rows(n_attributes: int, items: list[str]) -> list[list[int]]:
    return [[int(str(k) in item) for k in range(1, n_attributes + 1)] for item in items]


_ZHANG = ["3", "3", "3", "12", "2", "2", "1", "4", "3", "1", "4", "34", "2"]
_SUBSETS = ["".join(subset) for size in (1, 1, 2, 3) for subset in combinations("12345", size)]
BUILT_IN = {
    "de_la_torre": ("30 items, 5 attributes (de la Torre 2009)", _rows(5, _SUBSETS)),
    "lin": (
        "21 items, 4 attributes (Lin et al., Study I)",
        _rows(4, list("122333332222114414444")),
    ),
    "zhang": ("13 items, 4 attributes (Zhang et al., validated)", _rows(4, _ZHANG)),
    "zhang_initial": (
        "13 items, 4 attributes (Zhang et al., before validation)",
        _rows(4, ["13", "3", "13", *_ZHANG[3:]]),
    ),
}
MAX_DRAWS = 1000


class RandomQ(Options):
    """Identity blocks, then items that measure every attribute and tell them all apart.

    With two blocks, every item model here is identified (Gu & Xu 2019; Xu 2017).
    """

    kind: Literal["random"]
    n_items: Annotated[int, Field(ge=3, le=MAX_ITEMS)]
    n_attributes: Annotated[int, Field(ge=1, le=MAX_ATTRIBUTES)]
    max_per_item: Annotated[int, Field(ge=1, le=10)] = 3
    # In what proportion the items, those of the blocks too, measure 1, 2, … attributes.
    mix: Annotated[list[Annotated[float, Field(ge=0)]], Field(max_length=10)] | None = None
    identity_blocks: Annotated[int, Field(ge=0)] = 2
    per: Per = "condition"

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        k, n_fixed = self.n_attributes, self.identity_blocks * self.n_attributes
        if self.n_items < n_fixed + k:
            raise InputError(
                f"{self.n_items} items are too few to identify {k} attributes. "
                f"Use at least {n_fixed + k}.",
                key="q_matrix.n_items",
            )
        for _ in range(MAX_DRAWS):
            sizes = self._sizes(n_fixed, rng)
            priority = rng.random((len(sizes), k))
            priority[np.arange(k), np.arange(k)] = -1  # the first k items cover the attributes
            rest = priority.argsort(axis=1).argsort(axis=1) < sizes[:, None]
            if len(np.unique(rest.T, axis=0)) == k:
                return np.vstack([*[np.eye(k)] * self.identity_blocks, rest]).astype(int)
        raise InputError(
            "such items cannot tell the attributes apart. Let more measure fewer attributes.",
            key="q_matrix.mix",
        )

    def _sizes(self, n_fixed: int, rng: np.random.Generator) -> np.ndarray:
        """How many attributes each item after the identity blocks measures."""
        if self.mix is None:
            most = min(self.max_per_item, self.n_attributes)
            return rng.integers(1, most + 1, self.n_items - n_fixed)
        if "max_per_item" in self.model_fields_set:
            raise InputError("give mix or max_per_item, not both.", key="q_matrix.mix")
        if not any(self.mix) or any(self.mix[self.n_attributes :]):
            raise InputError(
                f"give the shares of items that measure 1 to at most {self.n_attributes} "
                "attributes, such as [0.4, 0.4, 0.2].",
                key="q_matrix.mix",
            )
        ends = np.round(np.cumsum(self.mix) / sum(self.mix) * self.n_items).astype(int)
        if ends[0] < n_fixed:
            raise InputError(
                f"it gives {ends[0]} one-attribute items, but {self.identity_blocks} identity "
                f"blocks take {n_fixed}. Raise the first share, or lower identity_blocks.",
                key="q_matrix.mix",
            )
        counts = np.diff(ends, prepend=n_fixed)
        return rng.permutation(np.repeat(np.arange(1, len(counts) + 1), counts))


def written_in(spec: Any, folder: Path, steps: Any = None) -> dict[str, Any]:
    """The keys `q_matrix`, `steps` and those of the names, for any way of giving a Q-matrix.

    `steps` is what the user wrote beside it.
    """
    keys = _keys_of(spec, folder)
    if "steps" in keys and steps is not None:
        raise InputError("the Q-matrix has steps already. Leave this key out.", key="steps")
    return keys


def _keys_of(spec: Any, folder: Path) -> dict[str, Any]:
    if isinstance(spec, Mapping):
        with under("q_matrix"):
            return {"q_matrix": canonical(checked(RandomQ, spec))}
    if isinstance(spec, str | Path):
        if spec in BUILT_IN:
            return {"q_matrix": BUILT_IN[str(spec)][1]}
        if not (path := folder / Path(spec).expanduser()).is_file():
            raise InputError(
                f"there is no file {path}. Give a path relative to the study file, rows, "
                f"or one of {', '.join(BUILT_IN)}.",
                key="q_matrix",
            )
        return dict(_from_file(path, path.read_bytes()))
    if is_table(spec):
        return _from_table(spec)
    try:
        rows = np.array(spec, dtype=float)
    except (TypeError, ValueError):
        raise InputError("give rows of 0 and 1, all of the same length.", key="q_matrix") from None
    return {"q_matrix": (rows.astype(int) if np.isin(rows, (0, 1)).all() else rows).tolist()}


def is_table(spec: Any) -> bool:
    """A DataFrame, or rows under a header."""
    first = spec[0] if isinstance(spec, list | tuple) and spec else None
    is_header = isinstance(first, list | tuple) and any(str(word).isalpha() for word in first)
    return hasattr(spec, "columns") or (is_header and all(isinstance(w, str) for w in first or ()))


@lru_cache(maxsize=32)
def _from_file(path: Path, content: bytes) -> dict[str, Any]:
    """Read once for all the conditions of a grid, and again when the content has changed."""
    return _from_table(path)


def _from_table(source: Any) -> dict[str, Any]:
    from simstudy.data import read_q_matrix  # brings in pandas, which most studies start without
    from simstudy.data.q_matrix.steps import steps_of

    table = read_q_matrix(source)
    for note in table.attrs["notes"]:
        warnings.warn(f"q_matrix: {note}", stacklevel=1)
    keys: dict[str, Any] = {"q_matrix": table.to_numpy().tolist()}
    if (steps := steps_of(table)) is not None:
        keys["steps"] = listed(steps)
    for key, names, prefix in ("item_names", table.index, "item"), ("attribute_names", table, "A"):
        if list(names) != [f"{prefix}{number + 1}" for number in range(len(list(names)))]:
            keys[key] = list(map(str, names))
    return keys


def with_wrong_entries(q_matrix: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    """Flips `share` of the entries at random, but leaves no row or column empty."""
    wrong, wanted = q_matrix.copy(), round(share * q_matrix.size)
    if share and not wanted:
        raise InputError(
            f"{share:g} of {q_matrix.size} entries rounds to none, so the Q-matrix would be right. "
            f"Give 0, or at least {math.ceil(1000 / q_matrix.size) / 1000:g}.",
            key="wrong_q",
        )
    for entry in np.tile(rng.permutation(q_matrix.size), 2):
        j, k = divmod(entry, q_matrix.shape[1])
        last = wrong[j, k] and 1 in (wrong[j].sum(), wrong[:, k].sum())
        if wanted and wrong[j, k] == q_matrix[j, k] and not last:
            wrong[j, k], wanted = 1 - wrong[j, k], wanted - 1
    if wanted:
        raise InputError(
            f"this Q-matrix cannot have {share:.0%} wrong entries. Use fewer.", key="wrong_q"
        )
    return wrong
