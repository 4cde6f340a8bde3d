"""Numbers as printed: rounded by their errors, and lined up on the decimal point."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from simstudy.report.document import Number

MISSING = "–"
DIGIT_SPACE, POINT_SPACE = "\u2007", "\u2008"  # as wide as a digit, and as a decimal point
MAX_DECIMALS, MAX_PLAIN = 8, 1e9  # beyond these a number takes an exponent


def decimals(error: float) -> int:
    """Enough decimals for the error's first digit, and its second if the first is a 1."""
    return max(0, -math.floor(math.log10(error / 1.95)))


def as_number(cell: Any, digits: int) -> Number | None:
    """The cell with its decimals settled, or None if it is text or missing."""
    if isinstance(cell, bool | np.bool_):
        return None
    if isinstance(cell, Real):
        cell = Number(float(cell), digits=0 if isinstance(cell, Integral) else digits)
    if not isinstance(cell, Number) or pd.isna(cell.value):
        return None
    error = cell.error if cell.error is not None and math.isfinite(cell.error) else None
    if cell.digits is not None:
        digits = cell.digits
    elif error and error > 1e-12 * abs(cell.value):  # a smaller one is rounding noise
        digits = decimals(error)
    return Number(cell.value, error, digits, cell.mark, cell.bold)


def as_text(cell: Any) -> str:
    """A cell that is not a number, or a label."""
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, Number) or (pd.api.types.is_scalar(cell) and pd.isna(cell)):
        return MISSING
    return f"{cell:.10g}" if isinstance(cell, float) else " ".join(str(cell).split())


def figures(value: float, digits: int | None, significant: int = 3) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    plain = (digits or 0) <= MAX_DECIMALS and abs(value) < MAX_PLAIN
    text = f"{value:z.{digits or 0}f}" if plain else f"{value:z.{significant - 1}e}"
    return text.replace("-", "−")


def printed(number: Number) -> tuple[str, str]:
    """The value, and what follows it."""
    error = "" if number.error is None else f" ({figures(number.error, number.digits, 1)})"
    return figures(number.value, number.digits), error + number.mark


def in_prose(cell: Any, digits: int = 3) -> str:
    """One cell by itself, such as `0.204 (0.003)`."""
    number = as_number(cell, digits)
    return "".join(printed(number)) if number else as_text(cell)


def lined_up(numbers: Sequence[Number | None]) -> list[str]:
    """A column's numbers, padded on the right so that flush right their points line up."""
    pieces = [printed(number) if number else ("", "") for number in numbers]
    fractions = [value[value.find(".") :] if "." in value else "" for value, _ in pieces]
    widest_fraction = max(fractions, key=len, default="")
    widest_tail = max((tail for _, tail in pieces), key=len, default="")
    return [
        value + _padding(fraction, widest_fraction) + tail + _padding(tail, widest_tail)
        for (value, tail), fraction in zip(pieces, fractions, strict=True)
    ]


def _padding(text: str, widest: str) -> str:
    missing = len(widest) - len(text)
    narrow = sum(widest.count(sign) - text.count(sign) for sign in ". ()")
    narrow = min(max(narrow, 0), missing)
    return POINT_SPACE * narrow + DIGIT_SPACE * (missing - narrow)
