"""Which columns hold which items, and at which occasion."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

Tokens = tuple[str | int, ...]
Groups = dict[str, dict[int, int]]  # occasion -> item -> column

ITEM_WORDS = {"item", "question", "q", "i", "x", "v"}


@lru_cache(maxsize=10_000)
def tokens(name: str) -> Tokens:
    """A name without its case, punctuation and leading zeros: "Pre_01" is ("pre", 1)."""
    parts = re.findall(r"\d+|[^\W\d_]+", name.casefold())
    return tuple(int(part) if part.isdecimal() and len(part) < 30 else part for part in parts)


class ItemNames:
    """The Q-matrix's items, found under the spellings that a response file may use."""

    def __init__(self, names: Sequence[str], labels: str) -> None:
        self.names, self.labels = list(names), labels
        self._exact = {name: item for item, name in enumerate(names)}
        self._loose = _unique((tokens(name), item) for item, name in enumerate(names))
        self._loose.pop((), None)
        digits = [[part for part in tokens(name) if isinstance(part, int)] for name in names]
        by_number = _unique((d[0], item) for item, d in enumerate(digits) if len(d) == 1)
        self._numbers = by_number if len(by_number) == len(names) else {}

    def __len__(self) -> int:
        return len(self.names)

    def find(self, name: str) -> int | None:
        return self._exact.get(name, self._loose.get(tokens(name)))

    def with_occasion(self, columns: dict[int, str]) -> Groups:
        """Columns such as `pre_item1` and `item1_t2`."""
        groups: Groups = defaultdict(dict)
        for column, name in columns.items():
            parts = tokens(name)
            splits = [(parts[:cut], parts[cut:]) for cut in range(1, len(parts))]
            found = [s for s in splits + [s[::-1] for s in splits] if s[1] in self._loose]
            if found:
                label, item = max(found, key=lambda split: len(split[1]))
                groups[_label(label)].setdefault(self._loose[item], column)
        return groups

    def by_number(self, columns: dict[int, str]) -> Groups:
        """Columns that share only the item's number with the Q-matrix: `Q1`, `pre_1`, `1_post`."""
        schemes = [self._numbered(columns, place) for place in (-1, 0)]
        return max(schemes, key=lambda groups: (self.covered(groups), -len(groups)))

    def covered(self, groups: Groups) -> int:
        return len(set().union(*groups.values()))

    def _numbered(self, columns: dict[int, str], place: int) -> Groups:
        groups: Groups = defaultdict(dict)
        overrun = set()
        for column, name in columns.items():
            parts = tokens(name)
            places = [index for index, part in enumerate(parts) if isinstance(part, int)]
            if places:
                at = places[place]
                rest = [p for p in parts[:at] + parts[at + 1 :] if p not in ITEM_WORDS]
                label = re.sub(r"(q|item)$", "", _label(rest))  # PreQ1 is at "pre"
                item = self._numbers.get(parts[at])
                if item is None or groups[label].setdefault(item, column) != column:
                    overrun.add(label)
        # Where more columns are numbered than there are items, the numbers may be other ones.
        if self.labels == "none" or len(groups) == 1:
            return {label: group for label, group in groups.items() if label not in overrun}
        return {label: group for label, group in groups.items() if label or label not in overrun}


def _label(parts: Iterable[str | int]) -> str:
    return re.sub(r"(?<=\D)_(?=\d)", "", "_".join(map(str, parts)))


def _unique(pairs: Iterable[tuple[object, int]]) -> dict[object, int]:
    listed = list(pairs)
    counts = Counter(key for key, _ in listed)
    return {key: value for key, value in listed if counts[key] == 1}


def listing(names: Iterable[object], most: int = 8) -> str:
    shown = list(map(str, names))
    more = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more
