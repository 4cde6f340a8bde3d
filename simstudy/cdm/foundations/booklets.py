"""Rows that were given much the same items, and the design that they need.

The whole design has a row for each item's right answers, one for its being answered, a row of 1
and a row of 0. A booklet keeps the right answers of its own items, and lets the row of 1 stand for
every item that all its rows answered. Complete data are one booklet. Groups or occasions with
items of their own, and the steps of partial credit, are booklets too.
"""

import numpy as np

from simstudy.cdm.foundations.profiles import distinct_rows, packed

FEWEST_ROWS = 64  # of a booklet
FEWEST_CELLS = 500_000  # of a product: below it, finding the booklets takes longer than they save
# A booklet's fixed costs: its table, in rows of responses; and its calls, in cells of a product.
TABLE_ROWS, CALL_CELLS = 100, 200_000


class Booklets:
    """The design rows of all booklets in one stack, then those that a row of 1 stands for."""

    def __init__(self, ever: np.ndarray, always: np.ndarray) -> None:
        """(booklets, items): whether any row answered the item, and whether all did."""
        self.n_items = n_items = ever.shape[1]
        self.complete, self.longest = bool(always.all()), int(ever.sum(axis=1).max())
        own = np.concatenate([ever, ever & ~always], axis=1)
        one, zero = 2 * n_items, 2 * n_items + 1
        stack: list[int] = []
        self.spans, constants = [], []
        for flags in own:
            start = len(stack)
            stack += flags.nonzero()[0].tolist()
            constants.append(len(stack))
            # Products are a fifth faster on a multiple of 4, so zeros follow.
            stack += [one, zero, zero, zero][: 4 - len(stack) % 4]
            self.spans.append(slice(start, len(stack)))
        stood_for = np.flatnonzero(always.any(axis=0))
        self.stack = np.array([*stack, *(n_items + stood_for).tolist()])
        self._constants = np.array(constants) if len(own) > 1 else np.s_[constants[0], None]
        self._answered = slice(len(stack), None)
        self._ever, self.always = ever, always
        self._stands_for = always[:, stood_for].astype(np.float32)
        self._stood_for_by = self._stands_for.T.astype(float)  # as the counts are
        self._parts: dict[bytes, Booklets] = {}

    def of_items(self, items: np.ndarray) -> "Booklets":
        """The same booklets with only the flagged items."""
        if items.all():
            return self
        if (key := items.tobytes()) not in self._parts:
            self._parts[key] = Booklets(self._ever & items, self.always & items)
        return self._parts[key]

    def n_varying(self, span: slice) -> int:
        """How many of a booklet's design rows come before its row of 1."""
        return int(np.count_nonzero(self.stack[span] < 2 * self.n_items))

    def fill_constants(self, table: np.ndarray) -> None:
        """In (stack, any) coefficients, gives each row of 1 the sum of those that it stands for."""
        table[self._constants] = self._stands_for.dot(table[self._answered])

    def share_constants(self, counts: np.ndarray) -> None:
        """In (stack, any) counts, gives those of each row of 1 to the items that it stands for."""
        self._stood_for_by.dot(counts[self._constants], counts[self._answered])


def booklets_in(answered: np.ndarray, row_cost: int) -> tuple[Booklets, np.ndarray]:
    """For (rows, items) flags: the booklets and each row's. There is one unless more save time.

    A common pattern of missing responses is a booklet. Rarer ones, as skipped items make, go with
    those that begin at the same item.
    """
    all_in_one = np.zeros(len(answered), dtype=np.intp)
    if answered.size * row_cost < FEWEST_CELLS:
        return Booklets(*_joined(answered, answered)), all_in_one
    first, pattern_of = distinct_rows(packed(answered))
    patterns, sizes = answered[first], np.bincount(pattern_of)
    n_items, beginning = answered.shape[1], patterns.argmax(axis=1)
    common = sizes >= FEWEST_ROWS
    shared = np.bincount(beginning, sizes * ~common)[beginning] >= FEWEST_ROWS
    labels = np.where(common, n_items + np.arange(len(sizes)), np.where(shared, beginning, -1))
    booklet_of = np.unique(labels, return_inverse=True)[1]
    order = np.argsort(booklet_of)
    starts = np.flatnonzero(np.diff(booklet_of[order], prepend=-1))
    ever, always = (op.reduceat(patterns[order], starts) for op in (np.logical_or, np.logical_and))
    whole = _joined(ever, always)

    def cost(ever: np.ndarray, always: np.ndarray, n_rows: np.ndarray | int) -> float:
        widths = 2 * ever.sum(axis=1) - always.sum(axis=1) + 1
        return float(np.sum(row_cost * widths * (n_rows + TABLE_ROWS) + CALL_CELLS))

    if cost(ever, always, np.bincount(booklet_of, sizes)) < cost(*whole, len(answered)):
        return Booklets(ever, always), booklet_of[pattern_of]
    return Booklets(*whole), all_in_one


def _joined(ever: np.ndarray, always: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flags of one booklet that holds all these rows or booklets."""
    return np.atleast_2d(ever.any(axis=0)), np.atleast_2d(always.all(axis=0))
