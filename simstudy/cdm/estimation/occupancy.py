"""Climbing on the occupied classes of a large saturated model.

A maximum needs no more classes than there are distinct rows, and the E-step skips a class whose
share is exactly 0. So now and then, and whenever a climb seems to have ended, one E-step over all
classes finds the small ones that are shrinking, which are emptied, and the empty ones that would
grow, which are refilled.
"""

import numpy as np

from simstudy.cdm.estimation.optimiser import Ascent

REVIEW_STEPS = {round(8 * 1.5**power) for power in range(14)}
SMALL, REFILLED, TRACE = 0.01, 0.002, 1e-9  # in persons
# An empty class is refilled only if an EM step would raise its root by this share. Otherwise
# classes with almost the likelihood of an occupied one are refilled and emptied without end.
LEAST_GROWTH = 0.002


def review(ascent: Ascent, ended: list[bool]) -> bool:
    """Empties and refills the classes of those starts that are due. Says whether any were."""
    model = ascent.model
    due = np.array(ended) | (ascent.n_steps in REVIEW_STEPS)
    if ascent.prior_weight or not due.any():  # a prior keeps every class occupied
        return False
    x = ascent.x.copy()
    x_items, roots = model.split(x[due])
    # A root's complete-data information is 4 for each person that a root of 1 would stand for.
    metric = model.split(ascent.metric.diagonal[due])[1]
    one_person = 2 * np.sqrt(metric)
    empty = roots == 0
    probed = np.where(empty, one_person * TRACE**0.5, roots)
    found = model.evaluate(np.hstack([x_items, probed]), ascent.sample, dtype=ascent.dtype)
    growth = metric * model.split(found.gradient)[1] / probed
    roots[(np.abs(roots) < one_person * SMALL**0.5) & (growth <= 0)] = 0
    refilled = empty & (growth > LEAST_GROWTH)
    x[due, model.items.size :] = np.where(refilled, one_person * REFILLED**0.5, roots)
    ascent.move(x)
    return True
