"""EM with quasi-Newton acceleration, for a batch of starts at once.

The EM step is the gradient times the inverse complete-data information (Lange 1995). Limited-memory
BFGS corrects that matrix for the missing information (Jamshidian & Jennrich 1997), so the first
steps are close to EM's and the last are close to Newton's.

A small fit spends half its time calling NumPy, so checks on the batch go through `tolist`, and
the usual case, in which every step is taken whole, skips the masks.
"""

from copy import copy
from math import isfinite

import numpy as np

from simstudy.cdm.foundations.geometry import Metric, project
from simstudy.cdm.foundations.links import Precision
from simstudy.cdm.foundations.sample import Sample
from simstudy.cdm.model import Evaluation, Model

TOLERANCE = 1e-4  # on the gain in log-likelihood that the gradient predicts, twice in a row
MEMORY = 16
STRETCH = 2.0  # of the EM step, in directions not yet explored: about half the information is lost
FIRST_STRETCH = 1.3  # of the first two, which BFGS does not correct
NOISE: dict[Precision, float] = {np.float32: 6e-7, np.float64: 1e-13}  # relative to the objective
LONGEST_STEP = 2.5  # in complete-data standard errors of one person


class History:
    """BFGS updates in compact form (Byrd, Nocedal & Schnabel 1994), in a ring of slots."""

    def __init__(self, batch: int, size: int) -> None:
        memory = max(4, min(MEMORY, 2_000_000 // (batch * size)))
        # `duals` is R⁻¹S, for the steps S and the upper triangle R of step·change products.
        self.duals, self.changes = np.zeros((2, batch, memory, size))
        self.curvature = np.zeros((batch, memory, 1))
        self.count = 0

    def add(self, step: np.ndarray, change: np.ndarray, curvature: np.ndarray) -> None:
        """(S, size) step and fall in the gradient, and their positive product (S, 1)."""
        slot, dual = self.count % self.duals.shape[1], step / curvature
        self.duals -= (self.duals @ change[..., None]) * dual[:, None]
        self.duals[:, slot], self.changes[:, slot] = dual, change
        self.curvature[:, slot] = curvature
        self.count += 1

    def direction(self, gradient: np.ndarray, metric: Metric) -> np.ndarray:
        if not self.count:
            return FIRST_STRETCH * metric(gradient)
        first = self.duals @ gradient[..., None]
        direction = metric(gradient - (first.mT @ self.changes)[:, 0])
        direction *= STRETCH
        first *= self.curvature
        first -= self.changes @ direction[..., None]
        direction += (first.mT @ self.duals)[:, 0]
        return direction

    def __getitem__(self, rows: np.ndarray) -> "History":
        part = copy(self)
        part.duals, part.changes = self.duals[rows], self.changes[rows]
        part.curvature = self.curvature[rows]
        return part


class Ascent:
    """The state of a batch of starts. No step lowers the objective by more than rounding error."""

    def __init__(
        self,
        model: Model,
        sample: Sample,
        x: np.ndarray,
        prior_weight: float,
        dtype: Precision | None = None,
    ) -> None:
        """By default, in single precision if the model allows it."""
        self.model, self.sample, self.prior_weight = model, sample, prior_weight
        metric = Metric(np.ones(x.shape), {})
        if model.fixed:
            x = model.fixed.imposed(x)
            metric = Metric.inverse_of(model.fixed.information([metric.diagonal]))
        self.x = project(x, model.limits, metric)[0]
        self.history = History(*x.shape)
        self.length = np.ones((len(x), 1))  # of the next step; under 1 after a rejected one
        self.decrement = np.full(len(x), np.inf)  # Newton's: twice the gain that a step predicts
        self.n_steps = 0
        self.constrained = False  # whether a limit is in the way
        self.restart(dtype or model.precision)

    def restart(self, dtype: Precision) -> None:
        """Evaluates the present points afresh, in this precision and with enough nodes."""
        self.dtype, self.model = dtype, self.model.refined(self.x)
        found = self._evaluate(self.x, dtype, with_information=True)
        self.value, self.log_likelihood = found.value, found.log_likelihood
        self.metric = Metric.inverse_of(found.information)
        self.gradient = self._feasible(self.x, found.gradient, self.metric)
        self._update_direction()

    def move(self, x: np.ndarray) -> None:
        """Goes on from nearby points. Past steps no longer move a parameter that is now 0."""
        moving = (x != 0)[:, None]
        self.history.duals *= moving
        self.history.changes *= moving
        self.x = x
        self.restart(self.dtype)

    def _evaluate(self, x: np.ndarray, dtype: Precision, with_information: bool) -> Evaluation:
        found = self.model.evaluate(x, self.sample, self.prior_weight, dtype, with_information)
        if not (fixed := self.model.fixed):
            return found
        gradient = np.where(fixed.mask, 0, found.gradient)
        return found._replace(gradient=gradient, information=fixed.information(found.information))

    def converged(self) -> list[bool]:
        pairs = zip(self.decrement.tolist(), self.last_decrement.tolist(), strict=True)
        return [now < 2 * TOLERANCE and before < 2 * TOLERANCE for now, before in pairs]

    def _feasible(self, x: np.ndarray, gradient: np.ndarray, metric: Metric) -> np.ndarray:
        """The gradient whose EM step is the constrained M-step."""
        if not self.constrained:
            return gradient
        force = project(x + metric(gradient), self.model.limits, metric)[1]
        self.constrained = force is not None
        return gradient if force is None else gradient + force

    def _update_direction(self) -> None:
        self.direction = self.history.direction(self.gradient, self.metric)
        self.last_decrement, self.decrement = (
            self.decrement,
            np.vecdot(self.gradient, self.direction),
        )

    def step(self, finish: bool = False) -> None:
        """With `finish`, a step that may be the last is made in double precision."""
        self.n_steps += 1
        with_information = self.n_steps == 2 or self.n_steps % 6 == 0
        if with_information and self.model.refined(self.x) is not self.model:
            self.restart(self.dtype)
        step, length = self._proposal()
        trial, force = project(self.x + step, self.model.limits, self.metric)
        if force is not None:
            step, self.constrained = trial - self.x, True
        dtype = np.float64 if finish and self.decrement[0] < 2 * TOLERANCE else self.dtype
        found = self._evaluate(trial, dtype, with_information)
        metric = Metric.inverse_of(found.information) if with_information else self.metric
        gradient = self._feasible(trial, found.gradient, metric)
        change, slack = self.gradient - gradient, 1 + NOISE[self.dtype]
        curvature = np.vecdot(step, change)  # finite only if the whole gradient is
        outcomes = zip(found.value.tolist(), self.value.tolist(), curvature.tolist(), strict=True)
        accepted = [new >= old * slack and isfinite(bend) for new, old, bend in outcomes]
        if self.n_steps > 1:
            self._update_history(step, change, curvature, length)
        if all(accepted):
            self.x, self.gradient, self.metric, self.dtype = trial, gradient, metric, dtype
            self.value, self.log_likelihood = found.value, found.log_likelihood
            self.length.fill(1)
        else:
            self._accept_some(np.array(accepted), trial, found._replace(gradient=gradient), metric)
        self._update_direction()

    def _proposal(self) -> tuple[np.ndarray, np.ndarray]:
        """The step, and its length as a share of the direction."""
        length = self.length
        if max(self.decrement.tolist()) > 1:
            squares = self.direction * self.direction / self.metric.diagonal
            reach = np.maximum.reduce(squares, axis=1, keepdims=True)
            if max(reach.ravel().tolist()) > (most := LONGEST_STEP**2 * len(self.sample.row_of)):
                length = length / np.sqrt(np.maximum(1, reach / most))
        return self.direction * length, length

    def _update_history(
        self, step: np.ndarray, change: np.ndarray, curvature: np.ndarray, length: np.ndarray
    ) -> None:
        """Powell's damping keeps the curvature positive, so steps lengthen across a plateau."""
        expected = length[:, 0] * np.vecdot(step, self.gradient)
        pairs = zip(curvature.tolist(), expected.tolist(), strict=True)
        if not all(np.inf > found > 0.2 * wanted > 1e-15 for found, wanted in pairs):
            flat = (curvature < 0.2 * expected) & (expected > 0)
            kept = np.where(flat, 0.8 * expected / (expected - curvature), 1)[:, None]
            change = kept * change + (1 - kept) * length * self.gradient
            curvature = np.vecdot(step, change)
            usable = np.isfinite(curvature) & (curvature > 1e-15)
            step, change = np.where(usable[:, None], [step, change], 0)
            curvature = np.where(usable, curvature, 1)
        self.history.add(step, change, curvature[:, None])

    def _accept_some(
        self, accepted: np.ndarray, trial: np.ndarray, found: Evaluation, metric: Metric
    ) -> None:
        """The others stay and try a shorter step; after three failures, a plain EM step."""
        self.value = np.where(accepted, found.value, self.value)
        self.log_likelihood = np.where(accepted, found.log_likelihood, self.log_likelihood)
        if metric is not self.metric:
            self.metric = metric.where(accepted, self.metric)
        rows = accepted[:, None]
        self.x = np.where(rows, trial, self.x)
        self.gradient = np.where(rows, found.gradient, self.gradient)
        self.length = np.where(rows, 1, self.length * 0.4)
        self.history.duals[self.length[:, 0] < 0.1] = 0

    def __getitem__(self, rows: np.ndarray) -> "Ascent":
        part = copy(self)
        for name in _BY_START:
            setattr(part, name, getattr(self, name)[rows])
        return part

    def __len__(self) -> int:
        return len(self.x)


_BY_START = (
    *("x", "value", "log_likelihood", "gradient", "metric", "history"),
    *("direction", "decrement", "last_decrement", "length"),
)
