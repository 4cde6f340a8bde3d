"""A climb takes one start to its local maximum."""

import logging

import numpy as np

from simstudy.cdm.estimation import occupancy
from simstudy.cdm.estimation.optimiser import TOLERANCE, Ascent

MAX_STEPS = 2000
SAME_MAXIMUM = 0.05  # in log-likelihood

log = logging.getLogger(__name__)


def climb(ascent: Ascent, best: float = -np.inf, max_steps: int = MAX_STEPS) -> dict[int, Ascent]:
    """Each start's end, by its place in the batch. A start that breaks down is left out.

    Only a start that passes `best`, the highest maximum so far, needs to converge fully.
    """
    alone, places, ends = len(ascent) == 1, np.arange(len(ascent)), {}
    while True:
        ended = _ended(ascent, best) if ascent.n_steps < max_steps else [True] * len(ascent)
        if ascent.model.sparse and ascent.n_steps < max_steps and occupancy.review(ascent, ended):
            ended = [
                before and now for before, now in zip(ended, _ended(ascent, best), strict=True)
            ]
        if any(ended):
            for row in np.flatnonzero(ended):
                if np.isfinite(ascent.value[row] + ascent.decrement[row]):
                    ends[int(places[row])] = ascent if alone else ascent[np.array([row])]
            if all(ended):
                return ends
            going = ~np.array(ended)
            ascent, places = ascent[going], places[going]
        ascent.step(finish=alone and best == -np.inf)
        log.debug("step %d", ascent.n_steps)


def _ended(ascent: Ascent, best: float) -> list[bool]:
    ended = []
    columns = ascent.value, ascent.decrement, ascent.last_decrement, ascent.length
    for value, now, before, (length,) in zip(*map(np.ndarray.tolist, columns), strict=True):
        gap = best - value
        tolerance = 2 * TOLERANCE if gap < -SAME_MAXIMUM / 5 else max(0.002, min(gap / 200, 0.05))
        arrived = -SAME_MAXIMUM / 5 < gap < SAME_MAXIMUM and now < SAME_MAXIMUM
        broken = not (abs(value + now) < np.inf and length > 1e-9)
        ended.append(arrived or broken or max(now, before) < tolerance)
    return ended


def is_reversed(end: Ascent) -> bool:
    """Whether some attribute's masters do worse than the others."""
    return bool(end.model.items.reversed_attributes(end.model.split(end.x[0])[0]).any())


def oriented(end: Ascent) -> Ascent:
    """Relabels reversed attributes and climbs on, if that makes their masters do better.

    Where relabelling leaves the likelihood unchanged, the climb has already arrived.
    """
    model = end.model
    x_items, x_attributes = model.split(end.x[0])
    if not (flips := model.items.reversed_attributes(x_items)).any():
        return end
    x = [model.items.flipped(x_items, flips), model.attributes.flipped(x_attributes, flips)]
    again = _climbed_from(end, np.concatenate(x)[None])
    return end if is_reversed(again) else again


def finished(end: Ascent) -> Ascent:
    """Finishes in double precision, and frees probabilities that rest at 0 or 1 but would gain."""
    end = _in_double_precision(end)
    for _ in range(3):
        if (x := _off_boundary(end)) is None:
            break
        again = _in_double_precision(_climbed_from(end, x))
        if not again.value[0] > end.value[0] + 1e-4:
            break
        again.n_steps += end.n_steps
        end = again
    return end


def _climbed_from(end: Ascent, x: np.ndarray) -> Ascent:
    return climb(Ascent(end.model, end.sample, x, end.prior_weight)).get(0, end)


def _in_double_precision(end: Ascent) -> Ascent:
    while end.dtype is not np.float64 or end.model.refined(end.x) is not end.model:
        end.restart(np.float64)
        end.length.fill(1)
        climb(end, max_steps=MAX_STEPS + 200)
    return end


def _off_boundary(end: Ascent) -> np.ndarray | None:
    """At probability 0 the gradient vanishes even on a plateau; there EM would grow it, slowly."""
    model, x = end.model, end.x
    x_items, x_attributes = model.split(x)
    offsets = np.hstack(
        [model.items.edge_offsets(x_items), model.attributes.edge_offsets(x_attributes)]
    )
    unit = np.sqrt(end.metric.diagonal)  # an offset of one unit is a quarter of a person
    growth = end.metric.diagonal * end.gradient / offsets
    stuck = (np.abs(offsets) < 0.5 * unit) & (growth > 0.005) & (unit < 0.5)
    return np.where(stuck, x - offsets + np.copysign(unit, offsets), x) if stuck.any() else None
