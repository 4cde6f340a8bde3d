"""The contract of an attribute model: P(profile or trajectory | covariates).

Shapes use S for a batch of parameter vectors, T occasions, B sets of attributes that are
independent and share no item, C classes in a set, G strata (persons with equal covariates), and n
rows in a stratum.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from simstudy.cdm.attributes.groups import Groups
from simstudy.cdm.attributes.nest_effects import NestEffects, by_rank
from simstudy.cdm.foundations.geometry import Limits
from simstudy.cdm.foundations.links import Precision
from simstudy.cdm.foundations.profiles import all_profiles
from simstudy.cdm.foundations.setting import Setting
from simstudy.cdm.foundations.values import Block, Values

# Given (S, B, G, n) weights over marginal likelihoods, turns the likelihoods into weighted
# posteriors, in place, and adds what the prior needs for its gradient to the prior's totals.
Backward = Callable[[np.ndarray], None]
# Where a special case lies in a general model's parameter space; None if not known to be in it.
Nesting = Literal["inside", "boundary"] | None
PRIOR_VARIANCE = 25.0  # of the posterior mode's normal prior on effects


class StandIns(NamedTuple):
    """In a stratum, to move a parameter is to move its stand-in `factors` times as far."""

    numbers: np.ndarray  # (size,) each parameter's stand-in, which may be itself
    factors: np.ndarray  # (size, G)


class Prior(Protocol):
    """An attribute model at a batch of parameters, for one panel of strata.

    Standard errors over time are faster for one that also has `pairs`, as in `products`.
    """

    def marginalise(self, likelihood: np.ndarray) -> tuple[np.ndarray, Backward]:
        """(T, S, B, G, C, n) likelihoods -> (S, B, G, n) marginal likelihoods."""

    def gradient(self) -> np.ndarray:
        """(S, size), over all the rows that went backward."""

    def information(self, sizes: np.ndarray) -> np.ndarray:
        """Complete-data information for strata of these sizes: (S, size) or (S, blocks, m, m)."""


class AttributeGenerator:
    """An attribute distribution that can be drawn from.

    The constructor's annotated keywords are the options that users can set.
    """

    generating: ClassVar[dict[str, Any]] = {}  # options under which any given values can be held
    over_time = False  # if not, a person's occasions are independent draws
    uses_covariates = False
    groups: Groups | None = None  # if the covariates make groups, each with its own parameters
    block_names: Sequence[str] = ()  # all that it may report, to check a study's names with no fit
    timed_blocks: Sequence[str] = ()  # those that depend on `times`
    rate_blocks: Sequence[str] = ()  # of those, the ones per unit of time; the rest are at time 0

    def __init__(self, setting: Setting) -> None:
        self.setting = setting

    def parameters(self, values: Values) -> np.ndarray:
        """The parameter vector for the values that a user gives."""
        raise NotImplementedError

    def simulate(
        self, x: np.ndarray, covariates: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Profiles (persons, T, K) for (persons, covariates); T is 1 unless `over_time`."""
        raise NotImplementedError

    def simulate_by_rank(
        self, x: np.ndarray, covariates: np.ndarray, effects: NestEffects, rng: np.random.Generator
    ) -> np.ndarray:
        """Profiles that are alike within classes or schools, where `x` describes all of them."""
        duration = float(np.ptp(self.setting.times))
        return by_rank(lambda rows: self.simulate(x, rows, rng), covariates, effects, duration, rng)

    def simulate_in_nests(
        self, x: np.ndarray, covariates: np.ndarray, effects: NestEffects, rng: np.random.Generator
    ) -> np.ndarray:
        """A model whose equation has a place for the effects overrides this and `over_nests`."""
        return self.simulate_by_rank(x, covariates, effects, rng)

    def over_nests(self, x: np.ndarray, sds: np.ndarray) -> np.ndarray:
        """The parameters of all persons together, under `simulate_in_nests` with these SDs."""
        return x

    def report(self, x: np.ndarray) -> list[Block]:
        """Named parameters for a batch (S, size)."""
        raise NotImplementedError

    def truth(self, x: np.ndarray) -> list[Block]:
        """All that a fitted model's report might be compared with."""
        return self.report(x)

    def reachable_profiles(self, x: np.ndarray) -> np.ndarray:
        """(any, attributes): for a model over time, those that can occur at some occasion."""
        return all_profiles(self.setting.n_attributes)

    def meanings(self) -> dict[str, str]:
        """For blocks whose names other models use for something else."""
        return {}


class AttributeModel(AttributeGenerator):
    """An attribute distribution that can be fitted too."""

    size: int  # of the parameter vector
    limits: Sequence[Limits] = ()
    fixed_values: np.ndarray | None = None  # (size,), with NaN for what is estimated
    n_hidden = 0  # nominal parameters that the vector leaves out, since no data could tell them
    free_profiles: np.ndarray | None = None  # their numbers, if each has a free probability
    free_shares = False  # whether the parameters are tables (any, C) of the roots of class shares
    is_free_chain = False  # whether they are the roots of a Markov chain's tables
    independent = False  # whether the attributes are, given the covariates
    members: np.ndarray | float = 1.0  # profiles in each class
    single_precision = True  # whether marginal likelihoods stay within float32's range

    @property
    def n_parameters(self) -> int:
        return self.size

    @property
    def models_change(self) -> bool:
        """Whether mastery may differ between occasions."""
        return self.over_time

    @property
    def sets(self) -> np.ndarray:
        """(B, attributes in a set): attribute numbers, padded with -1."""
        return np.arange(self.setting.n_attributes)[None]

    @property
    def classes(self) -> np.ndarray:
        """(C, attributes in a set): a profile that stands for each class."""
        return all_profiles(self.sets.shape[1])

    @property
    def possible_profiles(self) -> np.ndarray | None:
        """(any, attributes): the profiles that can occur; None if all can."""
        return None

    def spread(self, by_class: np.ndarray) -> np.ndarray:
        """Probabilities (..., C) -> probabilities of every profile of a set."""
        return by_class

    @property
    def costs(self) -> tuple[int, int]:
        """The size of the largest array for one row and for one stratum, beyond T·B·C."""
        return 0, 0

    def check_identified(self) -> None:
        """Refuses options under which no data could identify the parameters."""

    def to_values(self, x: np.ndarray, strata: np.ndarray) -> dict[str, Any]:
        """The inverse of `parameters`, for a generator whose covariates take the rows `strata`."""
        return {block.name: block.values[0] for block in self.report(x[None])}

    def nested_in(self, general: "AttributeModel") -> Nesting:
        """Whether this is certainly a special case of `general`. By default, that is asked."""
        if set(self.setting.covariate_names) <= set(general.setting.covariate_names):
            return general.contains(self)
        return None

    def contains(self, special: "AttributeModel") -> Nesting:
        """The other side of `nested_in`, for a model that has none but this one's covariates."""
        return None

    def shares(self, x: np.ndarray) -> np.ndarray | None:
        """(..., size) -> (..., 2^K) profile probabilities, if they have a closed form."""
        return None

    def fixed_spreads(self) -> dict[str, np.ndarray | float]:
        """By block, the SDs that are not estimated, and so set the unit of the `timed_blocks`."""
        return {}

    def growth_at(self, x: np.ndarray, covariates: np.ndarray) -> Block:
        """If `growth` is a rate block: each attribute's, for a batch, at these covariates."""
        raise NotImplementedError

    def names_by_group(self, x: np.ndarray) -> list[tuple[np.ndarray, dict[str, str]]]:
        """If each group has a copy of one model: its covariates, and its names to that model's."""
        return []

    def unidentified(self, x: np.ndarray) -> list[str]:
        """Reported parameters that rest on a convention, not on the parameter vector alone."""
        return []

    def merged(self, bins: Callable[[np.ndarray], np.ndarray]) -> "AttributeModel":
        """This model for items that put profiles into `bins`, if it gains by knowing them."""
        return self

    def n_inestimable(self, bins: Callable[[np.ndarray], np.ndarray]) -> int | None:
        """Of `n_parameters`, those that items with these `bins` leave open; None if unknown."""
        return self.n_hidden

    def restricted(self, kept: np.ndarray) -> "AttributeModel":
        """With `free_shares`: this model with only the flagged classes."""
        raise NotImplementedError

    def refined(self, x: np.ndarray) -> "AttributeModel":
        """This model with quadrature fine enough for the batch `x`; `self` if it already is."""
        return self

    def prior(self, x: np.ndarray, covariates: np.ndarray, dtype: Precision) -> Prior:
        raise NotImplementedError

    @property
    def has_trajectory_tables(self) -> bool:
        """Whether the prior is a product of (S, K, G, 2^T) `tables`, and has `gradient_from`."""
        return False

    def stand_ins(self, covariates: np.ndarray) -> StandIns | None:
        """They spare the standard errors E-steps. The prior must then have `by_stratum`."""
        return None

    def log_prior(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The posterior mode's term at weight 1 (S,), its gradient, and its information."""
        gradient = -x / PRIOR_VARIANCE
        return 0.5 * np.vecdot(x, gradient), gradient, np.full(x.shape, 1 / PRIOR_VARIANCE)

    def starts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """(count, size). The first is not random."""
        raise NotImplementedError

    def nearest(self, known: Mapping[str, float], x: np.ndarray) -> np.ndarray:
        """Parameters whose report is nearest to the known values, searching from `x`."""
        from scipy.optimize import minimize  # slow to import, and only this start needs it

        names = [name for block in self.report(x[None]) for name in block.names()]
        wanted = np.array([known.get(name, np.nan) for name in names])

        def distance(point: np.ndarray) -> tuple[float, np.ndarray]:
            points = np.vstack([point, point + 1e-7 * np.eye(self.size)])
            values = np.hstack([block.values for block in self.report(points)])
            squares = np.nansum((values - wanted) ** 2, axis=1)
            return squares[0], (squares[1:] - squares[0]) * 1e7

        return minimize(distance, x, jac=True, method="L-BFGS-B").x if self.size <= 1024 else x

    def flipped(self, x: np.ndarray, flips: np.ndarray) -> np.ndarray:
        """The nearest thing to `x` with the flagged attributes relabelled."""
        return x

    def edge_offsets(self, x: np.ndarray) -> np.ndarray:
        """Signed distances from points where a parameter's gradient vanishes by symmetry."""
        return np.full(x.shape, np.inf)

    def held(self, x: np.ndarray) -> np.ndarray:
        """Directions, as rows, in which `x` is at a boundary or means nothing."""
        return np.zeros((0, self.size))
