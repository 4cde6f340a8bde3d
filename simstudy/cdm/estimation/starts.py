"""Starting values: far from any known maximum, or near one."""

from dataclasses import replace

import numpy as np

from simstudy.cdm.attributes.independent import Independent
from simstudy.cdm.estimation.optimiser import Ascent
from simstudy.cdm.foundations.sample import Sample
from simstudy.cdm.model import Model

SCREENING_PERSONS, SCREENING_STEPS = 300, 4
SETTLING_STEPS = 12  # under a prior, which keeps a start from committing early to 0 or 1
REDRAWN_SHARE = 0.3  # of the items
SUBSAMPLE_SHARES = 0.1, 0.4  # of the persons


class Starts:
    """Each method returns a batch of parameter vectors."""

    def __init__(self, model: Model, sample: Sample, rng: np.random.Generator) -> None:
        self.model, self.sample, self.rng = model, sample, rng

    def fixed_and_random(self, count: int) -> np.ndarray:
        """The first is the same for every seed."""
        x_items = self.model.items.starts(self.rng, count, self.sample.proportion_correct)
        return np.hstack([x_items, self.model.attributes.starts(self.rng, count)])

    def random(self, count: int) -> np.ndarray:
        return self.fixed_and_random(count + 1)[1:]

    def screened(self, count: int) -> np.ndarray:
        """The best of `count` after a few steps with independent attributes, on a subsample."""
        items, observations = self.model.items.simplified(), self.sample.observations
        cheap = Model(items, Independent(self.model.setting.with_covariates([])))
        n_persons = -(-SCREENING_PERSONS // self.model.setting.n_occasions)
        persons = self.rng.permutation(len(observations))[:n_persons]
        subsample = cheap.arranged(replace(observations[persons], covariates=None))
        x = Starts(cheap, subsample, self.rng).random(count)
        ascent = _stepped(Ascent(cheap, subsample, x, 1.0), SCREENING_STEPS)
        leader = np.nan_to_num(ascent.value + ascent.decrement / 2, nan=-np.inf).argmax()
        x_items = self.model.items.extended(cheap.split(ascent.x[leader, None])[0])
        return np.hstack([x_items, self.model.split(self.random(1))[1]])

    def settled(self, x: np.ndarray) -> np.ndarray:
        return _stepped(Ascent(self.model, self.sample, x, 1.0), SETTLING_STEPS).x

    def shaken(self, end: Ascent, count: int) -> np.ndarray:
        """Noise in proportion to each standard error draws afresh what rests on few persons."""
        sizes = np.minimum(10 * end.metric.errors(), 1)
        return np.asarray(end.x + self.rng.standard_normal((count, self.model.size)) * sizes)

    def redrawn(self, x: np.ndarray) -> np.ndarray:
        """Keeps most of the items of `x`, and draws the rest as for a random start."""
        chosen = self.rng.random((len(x), self.model.setting.n_items)) < REDRAWN_SHARE
        fresh = self.model.items.bin_probabilities(self.model.split(self.random(len(x)))[0])
        return self._with_new_items(x, chosen, fresh)

    def reinterpreted(self, x: np.ndarray) -> np.ndarray:
        """Draws the items of one attribute with no regard to mastery, so it can change its meaning.

        Random starts all let every attribute help at every item, which hides some maxima from them.
        """
        by_attribute = self.model.setting.q_matrix.T == 1
        chosen = by_attribute[self.rng.integers(len(by_attribute), size=len(x))]
        fresh = self.rng.uniform(0.1, 0.9, (len(x), self.model.items.n_bins))
        return self._with_new_items(x, chosen, fresh)

    def _with_new_items(self, x: np.ndarray, chosen: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        """The flagged items get `fresh` probabilities, and the attributes' part starts afresh."""
        items = self.model.items
        correct = np.where(chosen[:, items.item_of], fresh, self._inside(x))
        return np.hstack([items.matching(correct), self.model.split(self.random(len(x)))[1]])

    def resampled(self, x: np.ndarray) -> np.ndarray:
        """Moves each towards the maximum of a small bootstrap sample (after Wood 2001)."""
        model, observations = self.model, self.sample.observations
        x_attributes = 0.8 * model.split(x)[1] + 0.2 * model.split(self.random(len(x)))[1]
        moved = np.hstack([model.items.matching(self._inside(x)), x_attributes])
        for start in moved:
            n_persons = 1 + int(self.rng.uniform(*SUBSAMPLE_SHARES) * len(observations))
            persons = self.rng.integers(len(observations), size=n_persons)
            ascent = Ascent(model, model.arranged(observations[persons]), start[None], 2.0)
            start[:] = _stepped(ascent, SETTLING_STEPS).x[0]
        return moved

    def _inside(self, x: np.ndarray) -> np.ndarray:
        """The items' probabilities, moved off 0 and 1."""
        return self.model.items.bin_probabilities(self.model.split(x)[0]).clip(0.02, 0.98)


def _stepped(ascent: Ascent, n_steps: int) -> Ascent:
    for _ in range(n_steps):
        ascent.step()
    return ascent
