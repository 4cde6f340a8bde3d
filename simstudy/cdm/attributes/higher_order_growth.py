"""The longitudinal higher-order model of Zhan, Jiao, Liao & Li (2019), or Long-DINA:

logit P(α_kt = 1) = intercept_k + slope_k·θ_t
θ_t = trait_mean_t + covariate_on_trait_t·z + trait_sd_t·u_t

The u_t are correlated standard normals. The first occasion has a mean of 0 and an SD of 1.
"""

from copy import copy
from typing import Any, Literal, NamedTuple

import numpy as np

from simstudy.cdm.attributes import trait_lattice
from simstudy.cdm.attributes.base import AttributeModel, Nesting, Prior
from simstudy.cdm.attributes.higher_order import HigherOrder2pl
from simstudy.cdm.attributes.logit import DIVERGED, LARGEST_LOADING, LogitAttributes
from simstudy.cdm.attributes.scaling import standard_scale
from simstudy.cdm.attributes.trait_lattice import COMPLEX_STEP, FirstOrder, Unstructured
from simstudy.cdm.attributes.trait_prior import TraitPrior
from simstudy.cdm.foundations import quadrature
from simstudy.cdm.foundations.geometry import Limits
from simstudy.cdm.foundations.links import Precision
from simstudy.cdm.foundations.profiles import distinct_rows
from simstudy.cdm.foundations.setting import Setting
from simstudy.cdm.foundations.values import Block, Values
from simstudy.errors import InputError

MAX_UNSTRUCTURED = 4  # occasions
MAX_CELLS = 2**14  # profiles × occasions
MAX_NODES = {2: 60, 3: 24, 4: 17}  # on either side of 0, by the occasions that are summed at once
SD_RANGE = (0.1, 10.0)


class _Parts(NamedTuple):
    """The blocks of a parameter vector, or of a batch. It holds the SDs as logarithms."""

    intercept: np.ndarray
    slope: np.ndarray
    trait_mean: np.ndarray  # from the second occasion on, as is the next
    trait_sd: np.ndarray
    covariate_on_trait: np.ndarray  # (covariates·T)
    trait_correlation: np.ndarray  # as angles


class HigherOrderGrowth(AttributeModel):
    """logit P(α_kt) = intercept_k + slope_k·θ_t, with a correlated trait for each occasion.

    The vector belongs to standard covariates, centred at their means.
    """

    over_time = True
    uses_covariates = True
    block_names = _Parts._fields

    def __init__(
        self, setting: Setting, structure: Literal["unstructured", "first_order"] | None = None
    ) -> None:
        super().__init__(setting)
        setting.require_occasions("higher_order_growth")
        n_attributes, n_occasions = setting.n_attributes, setting.n_occasions
        self.first_order = (
            structure == "first_order" if structure else n_occasions > MAX_UNSTRUCTURED
        )
        self._check_size()
        self.lattice = (FirstOrder if self.first_order else Unstructured)(n_occasions)
        self.single_precision = n_attributes * n_occasions <= 12
        self.centre = setting.covariates.mean(axis=0)
        self.unit = standard_scale(setting.covariates)[1]
        self.occasions = [f"t{t + 1}" for t in range(n_occasions)]
        names, later = setting.attribute_names, self.occasions[1:]
        effects = [f"{t},{z}" for z in setting.covariate_names for t in self.occasions]
        pairs = [f"t{early + 1}-t{late + 1}" for early, late in self.lattice.pairs]
        self.targets = (names, names, later, later, effects, pairs)
        self._ends = np.cumsum([len(targets) for targets in self.targets])
        self.size = int(self._ends[-1])
        self._first = np.repeat([0, 1.5, 0, 0, 0, 0], [len(targets) for targets in self.targets])
        self._first[-len(pairs) :] = self.lattice.angles(np.full(len(pairs), 0.5))
        self.limits = [self._limits()]
        self._rows_per_stratum = 1000.0
        if setting.covariate_names:
            n_strata = len(distinct_rows(setting.covariates)[0])
            self._rows_per_stratum = len(setting.covariates) / n_strata
        self.rule: quadrature.Rule = (0,)
        self.rule = self._rule(self._first[None])

    def _check_size(self) -> None:
        n_attributes, n_occasions = self.setting.n_attributes, self.setting.n_occasions
        if n_occasions > MAX_UNSTRUCTURED and not self.first_order:
            raise InputError(
                f"unstructured correlations allow {MAX_UNSTRUCTURED} occasions, not "
                f"{n_occasions}. Use first_order.",
                key="structure",
            )
        if n_occasions << n_attributes > MAX_CELLS:
            raise InputError(
                f"higher_order_growth at {n_occasions} occasions allows "
                f"{(MAX_CELLS // n_occasions).bit_length() - 1} attributes, not {n_attributes}. "
                "Use fewer attributes or occasions, or logistic_transition.",
                key="kind",
            )

    def check_identified(self) -> None:
        if self.setting.n_attributes == 1:
            raise InputError(
                "no data can identify traits behind one attribute. Use latent_growth or "
                "logistic_transition.",
                key="kind",
            )

    def _limits(self) -> Limits:
        """Over the whole vector, as the information is: a step back from one moves the others.

        The lattice cannot resolve a large slope × SD. Limits are linear, so the slope's falls in
        a line with the log of each SD, from LARGEST_LOADING at an SD of 1 to 1 at the largest.
        """
        own, (low, high) = self._parts(np.eye(self.size)), np.log(SD_RANGE)
        sds, first = own.trait_sd.T, np.zeros((1, self.size))
        fall = (LARGEST_LOADING - 1) / high * np.vstack([first, sds])
        slopes = np.vstack([sign * own.slope.T - row for row in fall for sign in (1, -1)])
        bounds = np.repeat([-LARGEST_LOADING, low, -high], [len(slopes), len(sds), len(sds)])
        return Limits(slice(0, self.size), np.vstack([slopes, sds, -sds]), bounds)

    def _parts(self, x: np.ndarray) -> _Parts:
        """Views of (..., size)."""
        return _Parts(*np.split(x, self._ends[:-1], axis=-1))

    def _effects(self, parts: _Parts) -> np.ndarray:
        """A view (..., covariates, T)."""
        shape = (*parts.slope.shape[:-1], len(self.unit), len(self.occasions))
        return parts.covariate_on_trait.reshape(shape)

    def _coefficients(self, x: np.ndarray) -> np.ndarray:
        """(S, T, K, [1, z, u]): what multiplies each feature. It accepts complex numbers."""
        parts = self._parts(x)
        trait = np.zeros((len(x), len(self.occasions), len(self.unit) + 2), dtype=x.dtype)
        trait[:, 1:, 0], trait[..., 1:-1] = parts.trait_mean, self._effects(parts).mT
        trait[:, 0, -1], trait[:, 1:, -1] = 1, np.exp(parts.trait_sd)
        found = trait[:, :, None] * parts.slope[:, None, :, None]
        found[..., 0] += parts.intercept[:, None]
        return found

    def _features(self, covariates: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(covariates)), (covariates - self.centre) / self.unit])

    def _rule(self, x: np.ndarray) -> quadrature.Rule:
        squares = self._coefficients(x)[..., -1] ** 2
        information = 0.25 * (squares.sum(axis=2) + 2 * squares.max(axis=2))
        correlations = self.lattice.correlations(self._parts(x).trait_correlation)
        need = trait_lattice.nodes_needed(correlations, information)
        most = MAX_NODES[2 if self.first_order else len(self.occasions)]
        return (min(most, *quadrature.refined(self.rule, [need])),)

    def refined(self, x: np.ndarray) -> AttributeModel:
        if (rule := self._rule(x)) == self.rule:
            return self
        finer = copy(self)
        finer.rule = rule
        return finer

    @property
    def _tabulated(self) -> bool:
        """Whether a table of trajectories for each stratum costs less than nodes for each row."""
        n_classes, n_nodes = 2**self.setting.n_attributes, 2 * self.rule[0] + 1
        few = n_classes < n_nodes and 2 * n_classes < self._rows_per_stratum
        return few and not self.first_order

    @property
    def costs(self) -> tuple[int, int]:
        n_classes, n_nodes = 2**self.setting.n_attributes, 2 * self.rule[0] + 1
        n_occasions = len(self.occasions)
        given_node, later = n_occasions * n_classes * n_nodes, (n_occasions + 1) // 2
        if self._tabulated:
            return n_classes**later, given_node + n_nodes**n_occasions
        return n_occasions * n_nodes + n_nodes**later * (not self.first_order), given_node

    def prior(self, x: np.ndarray, covariates: np.ndarray, dtype: Precision) -> Prior:
        size, nodes = int(self._ends[-2]), quadrature.nodes(self.rule)[0][:, 0]
        steps = (x[:, None] + 1j * COMPLEX_STEP * np.eye(size, self.size)).reshape(-1, self.size)
        jacobian = self._coefficients(steps).imag.reshape(len(x), size, -1).mT / COMPLEX_STEP
        return TraitPrior(
            self._coefficients(x),
            jacobian,
            self._features(covariates),
            self.rule,
            self.lattice.weights(x[:, size:], nodes, dtype),
            self._tabulated,
            dtype,
        )

    def starts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        starts = np.tile(self._first, (count, 1))
        parts = self._parts(starts[1:])
        for part, sd in zip(parts, (0.7, 0.4, 0.5, 0.1, 0, 0.15), strict=True):
            part += rng.normal(0, sd, part.shape)
        return starts

    def flipped(self, x: np.ndarray, flips: np.ndarray) -> np.ndarray:
        parts = self._parts(x := x.copy())
        parts.intercept[flips] *= -1
        parts.slope[flips] *= -1
        return x

    def _boundary(self, x: np.ndarray) -> np.ndarray:
        """Flags: a slope or an SD at its limit, a logit that ran away, or an idle angle."""
        parts, (limits,) = self._parts(x), self.limits
        flags = np.asarray(limits.rows[limits.slack(x[None])[0, 0] < 1e-3].any(axis=0))
        own = self._parts(flags)
        own.intercept[:] = np.abs(parts.intercept) > DIVERGED + 2 * np.abs(parts.slope)
        own.slope[own.intercept] = True
        moves = np.abs(self.lattice.derivatives(parts.trait_correlation))
        own.trait_correlation[:] = moves.max(axis=(1, 2)) < 0.02
        return flags

    def held(self, x: np.ndarray) -> np.ndarray:
        return np.eye(self.size)[self._boundary(x)]

    def contains(self, special: AttributeModel) -> Nesting:
        if isinstance(special, HigherOrderGrowth):
            return "inside" if special.first_order >= self.first_order else None
        if special.independent:  # at slopes of 0
            return None if special.setting.covariate_names else "boundary"
        uncorrelated = (
            isinstance(special, LogitAttributes) and special.meaning == HigherOrder2pl.meaning
        )
        return "inside" if uncorrelated else None

    def parameters(self, values: Values) -> np.ndarray:
        names, _, later, _, _, pairs = self.targets
        intercept, slope = values.take("intercept", names, 0.0), values.take("slope", names, 1.0)
        mean, sd = values.take("trait_mean", later, 0.0), values.take("trait_sd", later, 1.0)
        if sd.min() < SD_RANGE[0] - 1e-6 or sd.max() > SD_RANGE[1] + 1e-6:
            raise InputError("each must be from {:g} to {:g}.".format(*SD_RANGE), key="trait_sd")
        effects = values.take_by_covariate(
            "covariate_on_trait", self.setting.covariate_names, self.occasions
        )
        angles = self.lattice.angles(values.take("trait_correlation", pairs, 0.5))
        shift, scaled = self.centre @ effects, effects * self.unit[:, None]
        intercept, mean = intercept + slope * shift[0], mean + shift[1:] - shift[0]
        return np.concatenate([intercept, slope, mean, np.log(sd), scaled.ravel(), angles])

    def _reported(self, x: np.ndarray) -> _Parts:
        """In the covariates' own units, with slopes whose sum is positive."""
        parts = self._parts(x)
        effects = self._effects(parts) / self.unit[:, None]
        shift, sign = self.centre @ effects, np.where(parts.slope.sum(1, keepdims=True) < 0, -1, 1)
        early, late = np.transpose(self.lattice.pairs)
        return _Parts(
            parts.intercept - parts.slope * shift[:, :1],
            sign * parts.slope,
            sign * (parts.trait_mean - shift[:, 1:] + shift[:, :1]),
            np.exp(parts.trait_sd),
            sign * effects.reshape(parts.covariate_on_trait.shape),
            self.lattice.correlations(parts.trait_correlation)[:, early, late],
        )

    def report(self, x: np.ndarray) -> list[Block]:
        flags = self._parts(self._boundary(x[0]))
        if not self.first_order:  # a singular matrix ties its correlations together
            flags.trait_correlation[:] = flags.trait_correlation.any()
        blocks = map(Block, self.block_names, self.targets, self._reported(x), flags)
        return [block for block in blocks if block.targets]

    def truth(self, x: np.ndarray) -> list[Block]:
        """With the correlation of every pair, whatever the structure."""
        early, late = np.triu_indices(len(self.occasions), 1)
        pairs = [f"t{a + 1}-t{b + 1}" for a, b in zip(early, late, strict=True)]
        matrices = self.lattice.correlations(self._parts(x).trait_correlation)
        return [*self.report(x), Block("trait_correlation", pairs, matrices[:, early, late])]

    def to_values(self, x: np.ndarray, strata: np.ndarray) -> dict[str, Any]:
        keys = super().to_values(x, strata)
        if names := self.setting.covariate_names:
            by_covariate = keys["covariate_on_trait"].reshape(len(names), -1)
            keys["covariate_on_trait"] = dict(zip(names, by_covariate, strict=True))
        return keys

    def meanings(self) -> dict[str, str]:
        return dict.fromkeys(self.block_names, "higher-order growth")

    def simulate(
        self, x: np.ndarray, covariates: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        root = np.linalg.cholesky(self.lattice.correlations(self._parts(x).trait_correlation))
        traits = rng.standard_normal((len(covariates), len(root))) @ root.T
        coefficients = self._coefficients(x[None])[0]
        logits = np.tensordot(self._features(covariates), coefficients[..., :-1], (1, 2))
        logits += traits[..., None] * coefficients[..., -1]
        return (logits > rng.logistic(size=logits.shape)).astype(np.intp)
