"""Any attribute model, once for each group of persons."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from simstudy.cdm.attributes.base import AttributeModel, Backward, Nesting, Prior
from simstudy.cdm.attributes.groups import Groups
from simstudy.cdm.attributes.products import JointTable
from simstudy.cdm.attributes.simplex import Simplex
from simstudy.cdm.foundations.geometry import Limits
from simstudy.cdm.foundations.links import Precision
from simstudy.cdm.foundations.profiles import distinct_rows
from simstudy.cdm.foundations.setting import Setting
from simstudy.cdm.foundations.values import Block, Values
from simstudy.errors import InputError, unknown

NO_COVARIATES = np.zeros((1, 0))


class ByGroup(AttributeModel):
    """The parameters are those of `part` for the first group, then the second, and so on.

    The setting's covariates make the groups. `part` is built without covariates.
    """

    uses_covariates = True
    groups: Groups

    def __init__(self, setting: Setting, part: AttributeModel) -> None:
        super().__init__(setting)
        self.part = part
        self.groups = Groups(setting, type(part).__name__.lower(), "a model with covariate effects")
        count = len(self.groups)
        self.size, self.n_hidden = count * part.size, count * part.n_hidden
        self.limits = [_in_every_group(limit, part.size, count) for limit in part.limits]
        self.over_time, self.single_precision = part.over_time, part.single_precision
        self.members, self.block_names = part.members, part.block_names
        self.timed_blocks, self.rate_blocks = part.timed_blocks, part.rate_blocks
        self.free_shares = part.free_shares
        if part.fixed_values is not None:
            self.fixed_values = np.tile(part.fixed_values, count)

    @property
    def n_parameters(self) -> int:
        return len(self.groups) * self.part.n_parameters

    @property
    def sets(self) -> np.ndarray:
        return self.part.sets

    @property
    def classes(self) -> np.ndarray:
        return self.part.classes

    @property
    def possible_profiles(self) -> np.ndarray | None:
        return self.part.possible_profiles

    @property
    def costs(self) -> tuple[int, int]:
        return self.part.costs

    def spread(self, by_class: np.ndarray) -> np.ndarray:
        return self.part.spread(by_class)

    def check_identified(self) -> None:
        self.part.check_identified()

    def meanings(self) -> dict[str, str]:
        return self.part.meanings()

    def by_group(self, x: np.ndarray) -> np.ndarray:
        """(..., size) -> (groups, ..., the part's size)."""
        return np.moveaxis(x.reshape(*x.shape[:-1], len(self.groups), -1), -2, 0)

    def _as_batch(self, x: np.ndarray) -> np.ndarray:
        return x.reshape(-1, self.part.size)

    def _with(self, part: AttributeModel) -> AttributeModel:
        return self if part is self.part else ByGroup(self.setting, part)

    def merged(self, bins: Callable[[np.ndarray], np.ndarray]) -> AttributeModel:
        return self._with(self.part.merged(bins))

    def restricted(self, kept: np.ndarray) -> AttributeModel:
        return self._with(self.part.restricted(kept))

    def refined(self, x: np.ndarray) -> AttributeModel:
        return self._with(self.part.refined(self._as_batch(x)))

    def prior(self, x: np.ndarray, covariates: np.ndarray, dtype: Precision) -> Prior:
        if self.part.free_shares:
            return _Shares(
                x.reshape(len(x), len(self.groups), -1), self.groups.of(covariates), dtype
            )
        return _Prior(self, x, self.groups.of(covariates).tolist(), dtype)

    def log_prior(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        values, gradients, information = zip(
            *map(self.part.log_prior, self.by_group(x)), strict=True
        )
        return np.sum(values, axis=0), np.hstack(gradients), np.concatenate(information, axis=1)

    def starts(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return np.tile(self.part.starts(rng, count), len(self.groups))

    def flipped(self, x: np.ndarray, flips: np.ndarray) -> np.ndarray:
        return np.concatenate([self.part.flipped(own, flips) for own in self.by_group(x)])

    def edge_offsets(self, x: np.ndarray) -> np.ndarray:
        return self.part.edge_offsets(self._as_batch(x)).reshape(x.shape)

    def held(self, x: np.ndarray) -> np.ndarray:
        places = np.eye(len(self.groups))
        held = map(self.part.held, self.by_group(x))
        return np.vstack([np.kron(place, rows) for place, rows in zip(places, held, strict=True)])

    def parameters(self, values: Values) -> np.ndarray:
        """The same in every group, but for the keys under `differ`.

        Each of those is a list with a value for each group, or a mapping by the groups' names.
        """
        differing = dict(values.given["differ"]) if values.has("differ") else {}
        differing.pop("by", None)
        changes: list[dict[str, Any]] = [{} for _ in self.groups.levels]
        for key, given in differing.items():
            for group, value in self._by_group(f"differ.{key}", given):
                changes[group][key] = value
            if key in values.given and all(key in own for own in changes):
                raise InputError(f"every group has its own. Change differ.{key}.", key=key)
        by_group = [values.changed(own) for own in changes]
        x = np.concatenate([self.part.parameters(own) for own in by_group])
        for own in by_group:
            own.finish()
        return x

    def _names(self, levels: np.ndarray) -> list[str]:
        """Whatever the order of the covariates."""
        pairs = (zip(self.setting.covariate_names, row, strict=True) for row in levels)
        return [",".join(f"{name}={value:g}" for name, value in sorted(own)) for own in pairs]

    def _by_group(self, key: str, given: Any) -> Iterator[tuple[int, Any]]:
        names = self._names(self.groups.levels)
        if isinstance(given, Mapping):
            for name in given.keys() - set(names):
                raise unknown("group", name, names, key=key)
            return ((names.index(name), value) for name, value in given.items())
        if not isinstance(given, list | tuple) or len(given) != len(names):
            raise InputError(f"give a list with an entry for each of {len(names)} groups.", key=key)
        return zip(np.lexsort(self.groups.levels.T).tolist(), given, strict=True)

    def to_values(self, x: np.ndarray, strata: np.ndarray) -> dict[str, Any]:
        """A combination of covariates that nobody had gets the mean of the groups' values."""
        found = [self.part.to_values(own, NO_COVARIATES) for own in self.by_group(x)]
        known = dict(zip(self._names(self.groups.levels), found, strict=True))
        wanted = self._names(strata[distinct_rows(strata)[0]])
        # The part's options are among its values, and are no group's own.
        same = {k: v for k, v in found[0].items() if all(np.array_equal(v, f[k]) for f in found)}
        differ = {
            key: {
                name: known[name][key] if name in known else np.mean([v[key] for v in found], 0)
                for name in wanted
            }
            for key in found[0]
            if key not in same
        }
        return {**same, "differ": {"by": list(self.setting.covariate_names), **differ}}

    def contains(self, special: AttributeModel) -> Nesting:
        if isinstance(special, ByGroup):
            special = special.part
        if special.setting.covariate_names and self.part.free_profiles is not None:
            return self.part.contains(special)
        return special.nested_in(self.part)

    def reachable_profiles(self, x: np.ndarray) -> np.ndarray:
        if (possible := self.possible_profiles) is not None:
            return possible
        profiles = np.vstack([self.part.reachable_profiles(own) for own in self.by_group(x)])
        return profiles[distinct_rows(profiles)[0]]

    def simulate(
        self, x: np.ndarray, covariates: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        group = self.groups.of(covariates)
        drawn = [
            self.part.simulate(own, covariates[group == number, :0], rng)
            for number, own in enumerate(self.by_group(x))
        ]
        return np.concatenate(drawn)[np.argsort(np.argsort(group, kind="stable"))]

    def report(self, x: np.ndarray) -> list[Block]:
        by_group = self._named(self.part.report, x)
        return [block for blocks in zip(*by_group, strict=True) for block in blocks]

    def truth(self, x: np.ndarray) -> list[Block]:
        return [block for blocks in self._named(self.part.truth, x) for block in blocks]

    def _named(
        self, report: Callable[[np.ndarray], list[Block]], x: np.ndarray
    ) -> list[list[Block]]:
        return [self._in_group(number, report(own)) for number, own in enumerate(self.by_group(x))]

    def _in_group(self, number: int, blocks: list[Block]) -> list[Block]:
        return [b._replace(targets=self.groups.targets(number, b.targets)) for b in blocks]

    def names_by_group(self, x: np.ndarray) -> list[tuple[np.ndarray, dict[str, str]]]:
        blocks, found = self.part.report(self.by_group(x)[:1]), []
        plain = [name for block in blocks for name in block.names()]
        for number, level in enumerate(self.groups.levels):
            own = (name for block in self._in_group(number, blocks) for name in block.names())
            found.append((level, dict(zip(own, plain, strict=True))))
        return found

    def unidentified(self, x: np.ndarray) -> list[str]:
        found = []
        for own, (_, names) in zip(self.by_group(x), self.names_by_group(x), strict=True):
            flagged = set(self.part.unidentified(own))
            found += [name for name, plain in names.items() if plain in flagged]
        return found


def _in_every_group(limit: Limits, size: int, n_groups: int) -> Limits:
    """As one vector for each group, which matches the blocks of the information."""
    n_vectors = (limit.where.stop - limit.where.start) // limit.rows.shape[1]
    rows = np.zeros((n_vectors * len(limit.rows), size))
    rows[:, limit.where] = np.kron(np.eye(n_vectors), limit.rows)
    return Limits(slice(0, n_groups * size), rows, np.tile(limit.bounds, n_vectors))


class _Shares(JointTable):
    """For a part that is one table of shares, all groups' at once. `groups` is each stratum's."""

    def __init__(self, roots: np.ndarray, groups: np.ndarray, dtype: Precision) -> None:
        self._tables, self._member = Simplex(roots), np.arange(roots.shape[1])[:, None] == groups
        super().__init__(self._tables.shares.take(groups, axis=1)[:, None], dtype)

    def gradient(self) -> np.ndarray:
        by_group = np.matmul(self._member, self.derivative[:, 0], dtype=float)
        return self._tables.gradient(by_group).reshape(len(by_group), -1)

    def information(self, sizes: np.ndarray) -> np.ndarray:
        return self._tables.information().reshape(len(self._tables.shares), -1)


class _Prior:
    """The part's prior for each stratum of a panel; `groups` says which group each is in."""

    def __init__(self, model: ByGroup, x: np.ndarray, groups: list[int], dtype: Precision) -> None:
        by_group = model.by_group(x)
        self._groups, self._n_groups = groups, len(by_group)
        self._priors = [model.part.prior(by_group[g], NO_COVARIATES, dtype) for g in groups]

    def marginalise(self, likelihood: np.ndarray) -> tuple[np.ndarray, Backward]:
        passes = [
            prior.marginalise(likelihood[:, :, :, row : row + 1])
            for row, prior in enumerate(self._priors)
        ]

        def backward(scale: np.ndarray) -> None:
            for row, (_, one_row) in enumerate(passes):
                one_row(scale[:, :, row : row + 1])

        return np.concatenate([marginal for marginal, _ in passes], axis=2), backward

    def gradient(self) -> np.ndarray:
        return self._joined([prior.gradient() for prior in self._priors])

    def information(self, sizes: np.ndarray) -> np.ndarray:
        pairs = zip(self._priors, sizes[:, None], strict=True)
        return self._joined([prior.information(size) for prior, size in pairs])

    def _joined(self, by_row: list[np.ndarray]) -> np.ndarray:
        totals = np.zeros((self._n_groups, *by_row[0].shape))
        np.add.at(totals, self._groups, by_row)
        return np.concatenate(totals, axis=1)
