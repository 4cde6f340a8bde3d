"""A model fitted to responses. Whatever is not needed to find the maximum waits until asked for."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from simstudy.cdm.estimation.search import Maximum, maximise, one_thread
from simstudy.cdm.foundations.observations import Observations
from simstudy.cdm.foundations.sample import Sample
from simstudy.cdm.inference.covariance import Identification, Inference, Kind
from simstudy.cdm.inference.hypotheses import Hypothesis
from simstudy.cdm.inference.posteriors import Classification, classify
from simstudy.cdm.inference.wald import WaldTest, wald_test
from simstudy.cdm.model import Model

UNITS_PER_CONSTRAINT = 4  # with fewer, a joint test of class-level effects rejects far too often
FEW_PERSONS_PER_CLASS = 2


class Estimates(NamedTuple):
    """The reported parameters, on every scale."""

    blocks: list[str]
    names: list[str]
    values: np.ndarray
    boundary: np.ndarray


class Fitted:
    def __init__(
        self,
        maximum: Maximum,
        sample: Sample,
        observations: Observations,
        prior_weight: float,
    ) -> None:
        self.maximum, self.sample, self.prior_weight = maximum, sample, prior_weight
        self.model, self.x = maximum.model, maximum.x
        self.observations, self.covariates = observations, observations.covariates
        self.responses = sample.observations.responses  # to each row of the item table
        self.answered = sample.observations.answered
        self.inference = Inference(self.model, self.x, sample, prior_weight)

    @cached_property
    def n_persons(self) -> int:
        """Those with at least one response: the N of the information criteria."""
        if self.sample.complete:
            return len(self.responses)
        return int(self.answered.any(axis=(1, 2)).sum())

    @property
    def has_few_persons_per_class(self) -> bool:
        """A share for each class then fits the noise, which the information matrix cannot show."""
        part, n_profiles = self.model.attributes, self.n_persons * self.model.setting.n_occasions
        return part.free_shares and n_profiles < FEW_PERSONS_PER_CLASS * part.size

    @cached_property
    def effective_parameters(self) -> float:
        with one_thread():
            return self.inference.effective_parameters

    @cached_property
    def estimates(self) -> Estimates:
        blocks = self.model.report(self.x[None])
        return Estimates(
            [block.name for block in blocks for _ in block.targets],
            [name for block in blocks for name in block.names()],
            np.concatenate([block.values[0] for block in blocks]),
            np.concatenate([np.broadcast_to(b.boundary, len(b.targets)) for b in blocks]),
        )

    @cached_property
    def classification(self) -> Classification:
        with one_thread():
            return classify(self.model, self.x, self.sample)

    @cached_property
    def _differentiated(self) -> np.ndarray:
        """Flags for `estimates`: all but the thousands that may be on a sparse model's boundary."""
        return ~(self.estimates.boundary & self.model.sparse)

    def _for_all(self, values: np.ndarray) -> np.ndarray:
        """From a value for each row of the Jacobian to one for each estimate, with 0 to fill."""
        filled = np.zeros(len(self._differentiated), dtype=values.dtype)
        filled[self._differentiated] = values
        return filled

    @cached_property
    def _jacobian(self) -> np.ndarray:
        return self.inference.jacobian(
            lambda x: np.hstack([b.values for b in self.model.report(x)])[:, self._differentiated]
        )

    @cached_property
    def _merged(self) -> np.ndarray:
        """Flags for estimates that depend on how a class is split between its profiles."""
        names = set(self.model.attributes.unidentified(self.model.split(self.x)[1]))
        return np.array([name in names for name in self.estimates.names])

    @cached_property
    def fixed(self) -> np.ndarray:
        """Flags for `estimates` that follow from fixed parameters alone."""
        if not self.model.fixed:
            return np.zeros(len(self.estimates.names), dtype=bool)
        return self._for_all(self.inference.fixed(self._jacobian))

    def standard_errors(self, kind: Kind = "observed") -> np.ndarray:
        """For `estimates`. NaN on a boundary, if fixed or not identified, or if there are none."""
        if self.inference.unavailable:
            return np.full(len(self.estimates.names), np.nan)
        with one_thread():
            errors = self._for_all(self.inference.standard_errors(self._jacobian, kind))
        return np.where(self.estimates.boundary | self._merged, np.nan, errors)

    def covariance_root(self, places: np.ndarray, kind: Kind = "observed") -> np.ndarray:
        """For these of the `estimates`. A row is NaN where there is no standard error."""
        if self.inference.unavailable:
            return np.full((len(places), 1), np.nan)
        rows = self._for_all(np.arange(len(self._jacobian)))[places]
        with one_thread():
            root = self.inference.covariance_root(self._jacobian[rows], kind)
        root[(self.estimates.boundary | self._merged)[places]] = np.nan
        return root

    def wald(self, hypothesis: Hypothesis, kind: Kind = "observed") -> WaldTest:
        """For a hypothesis about the `estimates`."""
        if reason := self.inference.unavailable:
            return WaldTest.unavailable(reason)
        places, found = hypothesis.places, self.estimates
        root = self.covariance_root(places, kind)
        root[self.fixed[places]] = 0
        if len(lacking := places[np.isnan(root[:, 0])]):
            state = "on a boundary" if found.boundary[lacking[0]] else "not identified"
            return WaldTest.unavailable(
                f"the estimate of {found.names[lacking[0]]} is {state}, and has no standard error"
            )
        combined = hypothesis.weights @ root
        scale = np.abs(hypothesis.weights) @ np.linalg.norm(root, axis=1)
        free = np.linalg.norm(combined, axis=1) > 1e-5 * scale
        differences = hypothesis.differences(found.values)
        if not free.any() or not np.allclose(differences[~free], 0, atol=1e-6):
            return WaldTest.unavailable("the model itself fixes what it is about")
        test = wald_test(differences[free], combined[free], self.observations.df)
        if (n_units := self.observations.df + 1) < UNITS_PER_CONSTRAINT * test.df:
            return WaldTest.unavailable(
                f"a joint test of {test.df} constraints needs {UNITS_PER_CONSTRAINT * test.df} "
                f"classes or other sampled units, and there are {n_units:g}. Test fewer at a time"
            )
        if hypothesis.on_boundary and not test.caution:
            return test._replace(
                caution=f"it puts {hypothesis.on_boundary[0]} on a boundary, where the statistic "
                "is not χ². Use the bootstrap likelihood-ratio test"
            )
        return test

    @cached_property
    def identification(self) -> Identification | None:
        """The rank check, with flags for `estimates`; None if `inference.unavailable`."""
        if self.inference.unavailable:
            return None
        with one_thread():
            found = self.inference.identification(self._jacobian)
        return found._replace(
            n_directions=found.n_directions + self.model.attributes.n_hidden,
            unidentified=self._for_all(found.unidentified) | self._merged,
            weak=self._for_all(found.weak),
        )


def fit_model(
    model: Model,
    observations: Observations,
    rng: np.random.Generator,
    n_starts: int | None = None,
    prior_weight: float = 0.0,
    first: np.ndarray | None = None,
) -> Fitted:
    """Finds the maximum from `n_starts` starts, of which `first` is one if given."""
    with one_thread():
        sample = model.sample(observations)
        maximum = maximise(model, sample, rng, n_starts, prior_weight, first)
    return Fitted(maximum, sample, observations, prior_weight)
