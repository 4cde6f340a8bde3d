"""Names of columns and items, compared without their case, punctuation and leading zeros."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

Tokens = tuple[str | int, ...]
SIMILARITY = 0.75  # of two spellings of one name: "itme1" and "item1" have 0.8


@lru_cache(maxsize=10_000)
def tokens(name: str) -> Tokens:
    """A name without its case, punctuation and leading zeros: "Pre_01" is ("pre", 1)."""
    parts = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    return tuple(int(part) if part.isdecimal() and len(part) < 30 else part for part in parts)


def numbers_in(name: str) -> list[int]:
    return [part for part in tokens(name) if isinstance(part, int)]


def pattern(name: str) -> str:
    """What the names of one series share: "Pre_01" and "pre2" are both "pre#"."""
    return "".join("#" if isinstance(part, int) else part for part in tokens(name))


def listing(names: Iterable[object], most: int = 8) -> str:
    shown = list(map(str, names))
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def is_pattern(name: object) -> bool:
    return isinstance(name, str) and ("*" in name or "?" in name)


def matching(wanted: str, names: Sequence[str]) -> list[int]:
    """Where the name is; or the names that fit it, with * for any text and ? for one character."""
    if wanted in names or not is_pattern(wanted):
        return [place for place, name in enumerate(names) if name == wanted]
    glob = wanted.casefold().replace("[", "[[]")
    return [
        place for place, name in enumerate(names) if name and fnmatchcase(name.casefold(), glob)
    ]


def plain_name(title: str) -> str:
    return "".join(map(str, tokens(title)))
