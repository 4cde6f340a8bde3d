from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simstudy.cdm.attributes import simplex
from simstudy.cdm.attributes.base import AttributeModel, Nesting, Prior
from simstudy.cdm.attributes.chain import MarkovChain
from simstudy.cdm.attributes.groups import Groups
from simstudy.cdm.attributes.logistic_transition import LogisticTransition
from simstudy.cdm.foundations.links import EDGE, Precision, logistic, logit
from simstudy.cdm.foundations.profiles import (
    all_profiles,
    distinct_rows,
    independent_shares,
    profile_index,
    profile_labels,
)
from simstudy.cdm.foundations.setting import Setting
from simstudy.cdm.foundations.values import Block, Values
from simstudy.errors import InputError

MAX_PROBABILITIES = 100_000


class Transition(AttributeModel):
    """P(α_1, …, α_T) = P(α_1) × Π_t P(α_t | α_t-1): a Markov chain over profiles, the TDCM.

    Each group has its own tables.
    The parameters are (groups, 1 + steps·C, C): the first occasion's shares, then each step's rows.
    """

    over_time = True
    uses_covariates = True
    is_free_chain = True
    groups: Groups
    block_names = (
        *("prevalence", "gain", "loss", "covariate_on_gain"),
        *("initial_probability", "transition_probability"),
    )

    def __init__(self, setting: Setting, stationary: bool = False, forgetting: bool = True) -> None:
        super().__init__(setting)
        setting.require_occasions("transition")
        self.groups = Groups(setting, "transition", "logistic_transition")
        self.levels = self.groups.levels
        self.stationary, n_classes = stationary, 2**setting.n_attributes
        self.step_of = np.arange(setting.n_occasions - 1) * (not stationary)
        self.shape = (len(self.levels), 1 + (int(self.step_of[-1]) + 1) * n_classes, n_classes)
        self.size = self.shape[0] * self.shape[1] * n_classes
        if self.size > MAX_PROBABILITIES:
            raise InputError(
                f"transition would have {self.size:,} probabilities; the limit is "
                f"{MAX_PROBABILITIES:,}. Use `stationary: true`, fewer attributes or "
                "logistic_transition.",
                key="kind",
            )
        self.single_precision = setting.n_attributes * setting.n_occasions <= 12
        self.forgetting, numbers = forgetting, np.arange(n_classes)
        self.possible = ((numbers[:, None] & ~numbers) == 0) | forgetting  # (from, to)
        self._free = np.ones(self.shape, dtype=bool)
        self._free[:, 1:] = np.tile(self.possible, (self.shape[1] // n_classes, 1))
        if not forgetting:
            self.fixed_values = np.where(self._free.ravel(), np.nan, 0)

    @property
    def n_parameters(self) -> int:
        return self.size - self.shape[0] * self.shape[1]

    def n_inestimable(self, bins: Callable[[np.ndarray], np.ndarray]) -> int | None:
        """Two occasions show the share of each pair of classes, and nothing within a pair.

        With more, profiles that no item tells apart are hidden states, which the data partly show.
        """
        first, class_of = distinct_rows(bins(self.classes))
        if len(first) == len(class_of):
            return 0
        if self.setting.n_occasions > 2:
            return None
        pairs = (class_of[:, None] * len(first) + class_of)[self.possible]
        return len(self.levels) * (len(pairs) - len(np.unique(pairs)))

    @property
    def costs(self) -> tuple[int, int]:
        return 0, self.shape[1] * self.shape[2]

    def tables(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(..., groups, C) initial and (..., groups, steps, C, C) transition probabilities."""
        shares = simplex.shares(x.reshape(*x.shape[:-1], *self.shape))
        steps = shares[..., 1:, :].reshape(*shares.shape[:-2], -1, self.shape[2], self.shape[2])
        return shares[..., 0, :], steps

    def prior(self, x: np.ndarray, covariates: np.ndarray, dtype: Precision) -> Prior:
        return _Chain(self, x, self.groups.of(covariates), dtype)

    def log_prior(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        free = self._free.reshape(-1, self.shape[2])
        roots, weights = x.reshape(len(x), *free.shape), free / free.sum(axis=1, keepdims=True)
        value, gradient, information = simplex.log_prior(roots, weights)
        return value.sum(axis=1), gradient.reshape(x.shape), information.reshape(x.shape)

    def starts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return simplex.random_roots(rng, count, (self.size,)) * self._free.ravel()

    def flipped(self, x: np.ndarray, flips: np.ndarray) -> np.ndarray:
        order = np.arange(self.shape[2]) ^ profile_index(flips)
        initial, steps = self.tables(x)
        if self.forgetting:
            return self._packed(initial[:, order], steps[:, :, order][..., order])
        # Relabelled gains would be losses, so the steps start afresh.
        return self._packed(initial[:, order], np.ones(steps.shape) * self.possible / len(order))

    def _packed(self, initial: np.ndarray, steps: np.ndarray) -> np.ndarray:
        rows = steps.reshape(len(steps), -1, self.shape[2])
        return simplex.roots_of(np.concatenate([initial[:, None], rows], axis=1)).ravel()

    def edge_offsets(self, x: np.ndarray) -> np.ndarray:
        return x

    def held(self, x: np.ndarray) -> np.ndarray:
        return simplex.held(x.reshape(-1, self.shape[2]))

    def contains(self, special: AttributeModel) -> Nesting:
        if not isinstance(special, Transition | LogisticTransition):
            return "inside" if self.forgetting and not special.over_time else None
        if isinstance(special, Transition):
            stricter = special.stationary >= self.stationary
        else:
            stricter = not special.trait
        if not stricter or special.forgetting > self.forgetting:
            return None
        return "inside" if special.forgetting == self.forgetting else "boundary"

    def to_values(self, x: np.ndarray, strata: np.ndarray) -> dict[str, Any]:
        """Tables for each stratum. One that nobody was in gets the mean of the groups'."""
        same = (strata[:, None] == self.levels).all(axis=2)
        same[~same.any(axis=1)] = True
        weights = same / same.sum(axis=1, keepdims=True)
        initial, steps = (np.tensordot(weights, table, 1) for table in self.tables(x))
        return {"initial_probability": initial, "transition_probability": steps}

    def parameters(self, values: Values) -> np.ndarray:
        """Attributes are gained and lost independently; covariates shift the rates' logits."""
        setting = self.setting

        def rates(key: str, default: float) -> np.ndarray:
            base = values.take(key, setting.attribute_names, default, probability=True)
            shift = self.levels @ values.take_by_covariate(
                f"covariate_on_{key}", setting.covariate_names, setting.attribute_names
            )
            return np.where(shift == 0, base, logistic(logit(base) + shift)[0])

        n_groups, _, n_classes = self.shape
        if values.has("initial_probability"):
            initial = _given_tables(values, "initial_probability", (n_groups, n_classes))
        else:
            initial = independent_shares(rates("initial", 0.5))
        if values.has("transition_probability"):
            shape = (n_groups, int(self.step_of[-1]) + 1, n_classes, n_classes)
            steps = _given_tables(values, "transition_probability", shape)
            if steps[..., ~self.possible].any():
                raise InputError(
                    "these tables let attributes be lost. Make those probabilities 0, or leave "
                    "out `forgetting: false`.",
                    key="transition_probability",
                )
            return self._packed(initial, steps)
        gain = rates("gain", 0.3)[:, None]
        loss = rates("loss", 0.1)[:, None] if self.forgetting else 0
        step = independent_shares(np.where(all_profiles(setting.n_attributes), 1 - loss, gain))
        return self._packed(initial, step[:, None].repeat(self.step_of[-1] + 1, axis=1))

    def simulate(
        self, x: np.ndarray, covariates: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        (initial, steps), group = self.tables(x), self.groups.of(covariates)
        steps = np.minimum(steps, 1)  # a certain transition may round to more
        states = [rng.multinomial(1, initial[group]).argmax(axis=1)]
        for step in self.step_of:
            states.append(rng.multinomial(1, steps[group, step, states[-1]]).argmax(axis=1))
        return all_profiles(self.setting.n_attributes)[np.column_stack(states)]

    def _shares(self, initial: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """(S, strata, occasions, C): the profiles' probabilities, from a batch of `tables`."""
        by_occasion = [initial]
        for step in self.step_of:
            by_occasion.append((by_occasion[-1][..., None, :] @ steps[:, :, step])[..., 0, :])
        return np.stack(by_occasion, axis=2)

    def reachable_profiles(self, x: np.ndarray) -> np.ndarray:
        shares = self._shares(*self.tables(x[None]))
        return all_profiles(self.setting.n_attributes)[shares.any(axis=(0, 1, 2))]

    def report(self, x: np.ndarray) -> list[Block]:
        """Without what the lack of forgetting rules out."""
        blocks = self._blocks(x, self.possible)
        return [block for block in blocks if self.forgetting or block.name != "loss"]

    def truth(self, x: np.ndarray) -> list[Block]:
        return self._blocks(x, np.ones_like(self.possible))

    def _blocks(self, x: np.ndarray, shown: np.ndarray) -> list[Block]:
        """`shown` flags the (from, to) transitions to report."""
        setting, (initial, steps) = self.setting, self.tables(x)
        profiles, labels = all_profiles(setting.n_attributes), profile_labels(setting.n_attributes)
        shares = self._shares(initial, steps)
        flows = shares[:, :, :-1, :, None] * steps[:, :, self.step_of]
        flows = flows.sum(axis=2, keepdims=True) if self.stationary else flows
        gain, loss = _rate(flows, 1 - profiles), _rate(flows, profiles)
        empty = simplex.at_boundary(x[0].reshape(self.shape))
        occasions = [f"t{t + 1}" for t in range(setting.n_occasions)]
        moves = [""] if self.stationary else [f"t{t}-t{t + 1}" for t in range(1, len(occasions))]
        pairs = [f"{labels[a]}>{labels[b]}" for a, b in np.argwhere(shown).tolist()]
        attributes, empty_steps = setting.attribute_names, empty[:, 1:].reshape(steps.shape[1:])
        rare = [np.abs(rate[0] - 0.5) > 0.5 - EDGE for rate in (gain, loss)]
        blocks = [
            self._block("prevalence", attributes, occasions, shares @ profiles),
            self._block("gain", attributes, moves, gain, rare[0]),
            self._block("loss", attributes, moves, loss, rare[1]),
            self._block("initial_probability", labels, [""], initial, empty[:, 0]),
            self._block(
                "transition_probability", pairs, moves, steps[..., shown], empty_steps[..., shown]
            ),
        ]
        if len(self.levels) > 1:
            effect, flags = logit(gain[:, 1:]) - logit(gain[:, :1]), rare[0][1:] | rare[0][:1]
            blocks.insert(3, self._block("covariate_on_gain", attributes, moves, effect, flags))
        return blocks

    def _block(
        self,
        name: str,
        terms: Sequence[str],
        times: Sequence[str],
        values: np.ndarray,
        boundary: np.ndarray | bool = False,
    ) -> Block:
        """`values` is (S, groups, times, terms) and covers the last of the groups."""
        within = [",".join(filter(None, [term, time])) for time in times for term in terms]
        groups = range(len(self.groups))[-values.shape[1] :]
        targets = [target for group in groups for target in self.groups.targets(group, within)]
        return Block(name, targets, values.reshape(len(values), -1), np.ravel(boundary))


def _given_tables(values: Values, key: str, shape: tuple[int, ...]) -> np.ndarray:
    """Nested lists of probabilities. Leading levels that are left out apply to all."""
    try:
        tables = np.broadcast_to(np.array(values.given[key], dtype=float), shape)
    except (TypeError, ValueError):
        raise InputError(
            f"give nested lists of shape {shape}, or its last sizes.", key=key
        ) from None
    if not (tables.min() >= 0 and np.allclose(tables.sum(axis=-1), 1, atol=0.011)):
        raise InputError("each row must hold probabilities that sum to 1.", key=key)
    return tables


def _rate(flows: np.ndarray, state: np.ndarray) -> np.ndarray:
    """For each attribute, the share of those in `state` (C, K) who leave it."""
    before, after = state.repeat(len(state), axis=0), np.tile(state, (len(state), 1))
    by_move = flows.reshape(-1, len(before))
    rate = by_move @ (before * (1.0 - after)) / (by_move @ (before * 1.0) + 1e-300)
    return rate.reshape(*flows.shape[:-2], -1)


class _Chain(MarkovChain):
    def __init__(
        self, model: Transition, x: np.ndarray, group: np.ndarray, dtype: Precision
    ) -> None:
        """`group` is each stratum's."""
        self.group, self.roots = group, x.reshape(len(x), *model.shape)
        initial, steps = model.tables(x)
        super().__init__(
            initial[:, None, group, :, None].astype(dtype),
            np.moveaxis(steps[:, None, group], 3, 0).astype(dtype),
            model.step_of,
        )

    def gradient(self) -> np.ndarray:
        derivative = np.zeros(self.roots.shape)
        by_step = np.moveaxis(self.by_step[:, :, 0], 0, 2)
        rows = by_step.reshape(*by_step.shape[:2], -1, by_step.shape[-1])
        by_group = np.concatenate([self.by_initial[:, 0].mT, rows], axis=2)
        np.add.at(derivative.swapaxes(0, 1), self.group, by_group.swapaxes(0, 1))
        self._tables = simplex.Simplex(self.roots)
        return self._tables.gradient(derivative).reshape(len(derivative), -1)

    def information(self, sizes: np.ndarray) -> np.ndarray:
        return self._tables.information().reshape(len(self.roots), -1)
