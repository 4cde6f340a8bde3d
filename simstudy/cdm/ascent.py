"""EM with quasi-Newton acceleration, for a batch of starts at once.

The EM step is the gradient times the inverse complete-data information (Lange 1995). Limited-memory
BFGS corrects that matrix for the missing information (Jamshidian & Jennrich 1997), so the first
steps are plain EM and the last are close to Newton's.
"""

from copy import copy

import numpy as np

from simstudy.cdm.geometry import Metric, project
from simstudy.cdm.model import Model
from simstudy.cdm.sample import Sample

TOLERANCE = 2e-5  # on the gain in log-likelihood that the gradient still promises
PLAIN_STEPS = 2
MEMORY = 24
NOISE = {np.float32: 1e-7, np.float64: 1e-13}  # of the objective, relative to its size
LONGEST_STEP = 2.5  # in complete-data standard errors of one person


class History:
    """BFGS updates in compact form (Byrd, Nocedal & Schnabel 1994), in a ring of slots."""

    def __init__(self, batch: int, size: int) -> None:
        memory = max(4, min(MEMORY, 2_000_000 // (batch * size)))
        self.steps, self.changes = np.zeros((2, batch, memory, size))
        self.inverse = np.zeros((batch, memory, memory))  # of the triangle of step·change products
        self.curvature = np.zeros((batch, memory, 1))
        self.count = 0

    def add(self, step: np.ndarray, change: np.ndarray, curvature: np.ndarray) -> None:
        """`curvature` is step·change; a pair without a positive one is ignored."""
        slot = self.count % self.inverse.shape[1]
        weight = ((curvature > 1e-14) / np.maximum(curvature, 1e-14))[:, None]
        self.inverse[:, slot] = self.inverse[:, :, slot] = 0
        self.inverse[:, :, slot] = (self.inverse @ (self.steps @ change[..., None]))[
            ..., 0
        ] * -weight
        self.inverse[:, slot, slot], self.curvature[:, slot, 0] = weight[:, 0], curvature
        self.steps[:, slot], self.changes[:, slot] = step, change
        self.count += 1

    def direction(self, gradient: np.ndarray, metric: Metric) -> np.ndarray:
        if not self.count:
            return metric(gradient)
        first = self.inverse @ (self.steps @ gradient[..., None])
        direction = metric(gradient - (first.mT @ self.changes)[:, 0])
        second = (self.curvature * first - self.changes @ direction[..., None]).mT @ self.inverse
        return direction + (second @ self.steps)[:, 0]

    def __getitem__(self, rows: np.ndarray) -> "History":
        part = copy(self)
        part.steps, part.changes = self.steps[rows], self.changes[rows]
        part.inverse, part.curvature = self.inverse[rows], self.curvature[rows]
        return part


class Ascent:
    """The state of a batch of climbs. No step lowers the objective by more than rounding error."""

    def __init__(
        self, model: Model, sample: Sample, x: np.ndarray, prior_weight: float, dtype: type
    ) -> None:
        self.model, self.sample, self.prior_weight = model, sample, prior_weight
        self.x = project(x, model.limits, Metric(np.ones(x.shape), {}))[0]
        self.history = History(*x.shape)
        self.length = np.ones(len(x))  # of the next step; under 1 after a rejected one
        self.calm = np.zeros(len(x), dtype=int)  # successive points that promised no gain
        self.n_steps = 0
        self.n_persons = sum(panel.sizes.sum() for panel in sample.panels)
        self.restart(dtype)

    def restart(self, dtype: type) -> None:
        """Evaluates the present points afresh, in this precision and with enough nodes."""
        self.dtype, self.model = dtype, self.model.refined(self.x)
        found = self.model.evaluate(self.x, self.sample, self.prior_weight, dtype, informed=True)
        self.value, self.log_likelihood = found.value, found.log_likelihood
        self.metric = Metric.inverse_of(found.information)
        self.gradient = self._feasible(self.x, found.gradient, self.metric)
        self._aim()

    @property
    def converged(self) -> np.ndarray:
        return self.calm >= 2

    def _feasible(self, x: np.ndarray, gradient: np.ndarray, metric: Metric) -> np.ndarray:
        """The gradient whose EM step is the constrained M-step."""
        if not self.model.limits:
            return gradient
        force = project(x + metric(gradient), self.model.limits, metric)[1]
        return gradient if force is None else gradient + force

    def _aim(self) -> None:
        self.direction = self.history.direction(self.gradient, self.metric)
        self.promise = np.vecdot(self.gradient, self.direction)
        self.calm = (self.calm + 1) * (self.promise < 2 * TOLERANCE)

    def step(self) -> None:
        self.n_steps += 1
        informed = self.n_steps < 4 or self.n_steps % 4 == 0
        if informed and self.model.refined(self.x) is not self.model:
            self.restart(self.dtype)
        length = self.length
        if self.promise.max() > 1:
            reach = np.maximum.reduce(self.direction**2 / self.metric.diagonal, axis=1)
            length = length / np.sqrt(np.maximum(1, reach / (LONGEST_STEP**2 * self.n_persons)))
        trial = self.x + length[:, None] * self.direction
        if self.model.limits:
            trial = project(trial, self.model.limits, self.metric)[0]
        found = self.model.evaluate(trial, self.sample, self.prior_weight, self.dtype, informed)
        accepted = found.value >= self.value * (1 + NOISE[self.dtype])
        everyone, metric = accepted.all(), self.metric
        if informed:
            metric = Metric.inverse_of(found.information)
            metric = metric if everyone else metric.where(accepted, self.metric)
        gradient = self._feasible(trial, found.gradient, metric)
        if self.n_steps > PLAIN_STEPS:
            self._learn(trial - self.x, self.gradient - gradient, length)
        self.metric = metric
        if everyone:
            self.x, self.gradient, self.length = trial, gradient, np.ones(len(trial))
            self.value, self.log_likelihood = found.value, found.log_likelihood
        else:
            self.x = np.where(accepted[:, None], trial, self.x)
            self.gradient = np.where(accepted[:, None], gradient, self.gradient)
            self.value = np.where(accepted, found.value, self.value)
            self.log_likelihood = np.where(accepted, found.log_likelihood, self.log_likelihood)
            self.length = np.where(accepted, 1, self.length * 0.4)
            self.history.inverse[(self.length < 0.1) | ~np.isfinite(found.value)] = 0  # back to EM
        self._aim()

    def _learn(self, step: np.ndarray, change: np.ndarray, length: np.ndarray) -> None:
        """Powell's damping keeps the curvature positive, so steps lengthen across a plateau."""
        curvature = np.vecdot(step, change)
        expected = length * np.vecdot(step, self.gradient)
        if not (curvature >= 0.2 * expected).all():
            change, curvature = np.nan_to_num(change), np.nan_to_num(curvature)
            flat = (curvature < 0.2 * expected) & (expected > 0)
            kept = np.where(flat, 0.8 * expected / np.where(flat, expected - curvature, 1), 1)
            change = kept[:, None] * change + ((1 - kept) * length)[:, None] * self.gradient
            curvature = np.vecdot(step, change)
        self.history.add(step, change, curvature)

    def __getitem__(self, rows: np.ndarray) -> "Ascent":
        part = copy(self)
        for name in _BY_MEMBER:
            setattr(part, name, getattr(self, name)[rows])
        return part

    def __len__(self) -> int:
        return len(self.x)


_BY_MEMBER = (
    *("x", "value", "log_likelihood", "gradient", "metric", "history"),
    *("direction", "promise", "length", "calm"),
)
