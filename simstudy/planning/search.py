"""The sample-size search: which sizes to simulate next, how often, and what they show.

It doubles or halves the size until the target is passed, then adds replications at the sizes
around the crossing until its interval is narrow enough. It keeps no state: each call walks the
same path through the stored results, so workers and interruptions cannot change the answer.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from simstudy.planning.curves import Crossing, Curve, Point, fitted, power_curve
from simstudy.planning.targets import SizeTarget

PILOT = 24  # replications at a size that is only passed through
DOUBLING = 3  # steps of `SizeTarget.sizes`
WINDOW = 4  # the sizes around the crossing that get further replications
SURE = 3  # standard errors by which an end of the range must miss the target

Verdict = Literal["unfinished", "found", "imprecise", "above max", "below min", "impossible"]
# A size and a count -> the values of that many replications, NaN where unusable; None if not
# all are stored. Power's values are 1 for a detection and 0 otherwise.
Observe = Callable[[int, int], np.ndarray | None]


class Impossible(Exception):
    """Raised by an `Observe`, with the reason why no size can reach the target."""


class _Waiting(Exception):
    pass


@dataclass
class Finding:
    verdict: Verdict = "unfinished"
    reason: str = ""  # why it is impossible
    goals: dict[int, int] = field(default_factory=dict)  # size -> replications wanted so far
    points: dict[int, Point] = field(default_factory=dict)  # by size
    curve: Curve | None = None
    crossing: Crossing | None = None
    cautions: list[str] = field(default_factory=list)  # on the fits that the answer rests on


def search(target: SizeTarget, observe: Observe) -> Finding:
    walk = _Walk(target, observe)
    try:
        walk.found.verdict = walk.refine(walk.bracket())
    except _Waiting:
        pass
    except Impossible as error:
        walk.found.verdict, walk.found.reason = "impossible", str(error)
    return walk.found


class _Walk:
    def __init__(self, target: SizeTarget, observe: Observe) -> None:
        self.target, self.observe, self.sizes = target, observe, target.sizes
        self.found = Finding()

    def bracket(self) -> float:
        """A first guess at the crossing, or an end of the range."""
        last, start = len(self.sizes) - 1, self.target.start or self.sizes[0]
        at = min(range(last + 1), key=lambda i: abs(math.log(self.sizes[i] / start)))
        point = self._pilot(at)
        rising = point.mean < self.target.level
        while at != (last if rising else 0):
            at = min(at + DOUBLING, last) if rising else max(at - DOUBLING, 0)
            before, point = point, self._pilot(at)
            if (point.mean < self.target.level) != rising:
                share = (self.target.level - before.mean) / (point.mean - before.mean)
                return before.size * (point.size / before.size) ** share
        return point.size

    def _pilot(self, at: int) -> Point:
        self._simulate([self.sizes[at]], min(PILOT, self.target.cap))
        return self.found.points[self.sizes[at]]

    def refine(self, guess: float) -> Verdict:
        found, target = self.found, self.target
        first, count = self._window(guess), min(PILOT, target.cap)
        while not (verdict := self._outside()):
            window = self.sizes[first : first + WINDOW]
            self._simulate(window, count)
            near = self.sizes[max(first - 1, 0) : first + WINDOW + 1]
            points = [found.points[size] for size in near if size in found.points]
            found.curve = (
                power_curve(points, target.level, target.alpha)
                if target.effect
                else fitted(points, is_power=False)
            )
            found.crossing = found.curve.crossing(target.level)
            before, first = first, self._moved(first, points)
            width = _half_width(found.crossing)
            inside = found.crossing and window[0] <= found.crossing.size <= window[-1]
            if width <= target.tolerance and (inside or first == before) and not self._outside():
                return "found"
            filled = all(found.goals.get(n, 0) >= count for n in self.sizes[first:][:WINDOW])
            if filled and count == target.cap:
                return self._outside() or "imprecise"
            if inside or filled:
                growth = min(max((width / target.tolerance) ** 2, 1.2), 2)
                count = min(math.ceil(count * growth), target.cap)
        found.curve = found.crossing = None
        return verdict

    def _window(self, size: float) -> int:
        """Where the window starts that has this size in its middle."""
        first = int(np.searchsorted(self.sizes, size)) - WINDOW // 2
        return max(min(first, len(self.sizes) - WINDOW), 0)

    def _moved(self, first: int, points: list[Point]) -> int:
        crossing = self.found.crossing
        if crossing:
            wanted = self._window(crossing.size)
            if abs(wanted - first) <= 1 or crossing[1:] != (0, math.inf):
                return min(max(wanted, first - DOUBLING), first + DOUBLING)
        # The slope is in doubt, so only the height can say which way to go.
        count = sum(point.counted for point in points)
        mean = sum(point.mean * point.counted for point in points) / count
        variance = sum(point.variance * point.counted for point in points) / count
        side = self._side(mean, variance, count, 2)
        return max(min(first - 2 * side, len(self.sizes) - WINDOW), 0)

    def _side(self, mean: float, variance: float, count: int, errors: float) -> int:
        """1 if the mean is clearly above the target, -1 if clearly below, else 0."""
        level = self.target.level
        variance = level * (1 - level) if self.target.effect else variance
        return int(np.sign(mean - level)) * (abs(mean - level) > errors * (variance / count) ** 0.5)

    def _outside(self) -> Verdict | None:
        ends: dict[Verdict, tuple[int, int]] = {"above max": (-1, -1), "below min": (0, 1)}
        for verdict, (end, side) in ends.items():
            point = self.found.points.get(self.sizes[end])
            if point and self._side(point.mean, point.variance, point.counted, SURE) == side:
                return verdict
        return None

    def _simulate(self, sizes: list[int], count: int) -> None:
        goals = self.found.goals
        goals |= {size: max(count, goals.get(size, 0)) for size in sizes}
        for size in sizes:
            values = self.observe(size, goals[size])
            if values is None:
                raise _Waiting
            self.found.points[size] = self._point(size, values)

    def _point(self, size: int, values: np.ndarray) -> Point:
        """A fit that gives no test detects nothing. One that classifies nobody is left out."""
        usable = ~np.isnan(values)
        kept = np.nan_to_num(values) if self.target.effect or usable.sum() < 2 else values[usable]
        spread = float(kept.var(ddof=0 if self.target.effect else 1))
        return Point(size, len(values), int((~usable).sum()), len(kept), float(kept.mean()), spread)


def _half_width(crossing: Crossing | None) -> float:
    if crossing is None or crossing.high == math.inf or crossing.size == 0:
        return math.inf
    return (crossing.high - crossing.low) / (2 * crossing.size)
