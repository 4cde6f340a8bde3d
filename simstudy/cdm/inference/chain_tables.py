"""The attribute parameters' rows in Louis's identity, for a Markov chain with free tables.

The likelihood is linear in each step's table. Its derivative by a cell is the forward probability
before that step times the backward one after it, and second derivatives carry one of the two on to
another occasion. So the cost does not grow with an E-step for each cell.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from simstudy.cdm.attributes.simplex import Simplex
from simstudy.cdm.foundations.sample import Panel
from simstudy.cdm.inference.information import Differences
from simstudy.cdm.inference.row_block import RowBlock


class _Step(NamedTuple):
    """The step into one occasion, in one stratum. The first comes from a single state."""

    rows: slice  # of the group's tables
    table: np.ndarray  # (from, to)
    likelihood: np.ndarray  # (to, n), of this occasion's responses
    before: np.ndarray  # (from, n): P(earlier responses, from)
    after: np.ndarray  # (to, n): P(these and later responses | to) / P(all responses)


class ByChain:
    """With the methods of the classes in `attribute_derivatives`."""

    def __init__(self, at: Differences, panel: Panel, moving: np.ndarray) -> None:
        self.model, self.moving = at.model, moving
        self.prior = cast(Any, at.model.prior(at.x[None], panel.covariates))
        self.tables = Simplex(self.prior.roots[0])  # (groups, rows, C)
        shape = self.tables.shares.shape
        # Sums of the likelihood's derivatives over the likelihood, by:
        self.by_cell = np.zeros(shape)
        self.by_two_cells = np.zeros((*shape[1:], *shape))  # an earlier step's, and a later one's
        self.by_bin_and_cell = np.zeros((at.model.class_bins.n_bins, *shape))

    def scores(self, block: RowBlock) -> np.ndarray:
        by_cell = np.zeros((*block.weights.shape, *self.by_cell.shape))
        for stratum, group, steps in self._strata(block):
            for step in steps:
                by_cell[stratum, :, group, step.rows] += (
                    step.before.T[:, :, None] * step.after.T[:, None]
                )
        return self._chained(by_cell).reshape(-1, len(self.moving)).T

    def add(self, block: RowBlock) -> np.ndarray:
        residuals = block.residuals.reshape(-1, self.model.n_occasions, *block.weights.shape)
        for stratum, group, steps in self._strata(block):
            weights = block.weights[stratum]
            for step in steps:
                self.by_cell[group, step.rows] += step.before * weights @ step.after.T
            self._add_two_cells(self.by_two_cells[:, :, group], steps, weights)
            weighted = residuals[:, :, stratum].swapaxes(0, 1) * weights
            self._add_bins(self.by_bin_and_cell[:, group], steps, weighted)
        return self.scores(block)

    def second_derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        n_groups, n_rows, n_classes = self.by_cell.shape
        # (groups, rows, C) for the later cell, then (rows, C) for the earlier one
        later = self.tables.gradient(self.by_two_cells).transpose(3, 4, 2, 0, 1)
        half = self.tables.gradient(later).transpose(2, 0, 1, 3, 4)
        rows = np.arange(n_rows)
        half[:, rows, :, rows] += self.tables.hessian(self.by_cell).swapaxes(0, 1) / 2
        whole = np.zeros((n_groups, n_rows * n_classes) * 2)
        groups = np.arange(n_groups)
        whole[groups, :, groups] = half.reshape(n_groups, n_rows * n_classes, -1)
        whole = whole.reshape(self.by_cell.size, -1)[np.ix_(self.moving, self.moving)]
        return self._chained(self.by_bin_and_cell).T, whole + whole.T

    def _chained(self, by_cell: np.ndarray) -> np.ndarray:
        """(..., groups, rows, C) -> (..., moving parameters)."""
        return self.tables.gradient(by_cell).reshape(*by_cell.shape[:-3], -1)[..., self.moving]

    def _strata(self, block: RowBlock) -> Iterator[tuple[int, int, list[_Step]]]:
        """Each stratum's number, its group and its steps."""
        n_classes = self.model.n_classes
        firsts = [1 + table * n_classes for table in self.prior.step_of]
        rows = [slice(0, 1), *(slice(first, first + n_classes) for first in firsts)]
        likelihoods = self.model.by_occasion(block.likelihood, len(block.weights))[:, 0, 0]
        for stratum, group in enumerate(self.prior.group.tolist()):
            tables, own = (
                [self.tables.shares[group, some] for some in rows],
                likelihoods[:, stratum],
            )
            before = [np.ones((1, own.shape[-1]))]
            for table, likelihood in zip(tables, own, strict=True):
                before.append(table.T @ before[-1] * likelihood)
            after = [own[-1] / (before.pop().sum(axis=0) + 1e-290)]
            for table, likelihood in zip(tables[:0:-1], own[-2::-1], strict=True):
                after.insert(0, table @ after[0] * likelihood)
            yield stratum, group, list(map(_Step, rows, tables, own, before, after))

    @staticmethod
    def _add_two_cells(total: np.ndarray, steps: list[_Step], weights: np.ndarray) -> None:
        n_classes, n_rows = steps[0].likelihood.shape
        for occasion, earlier in enumerate(steps[:-1], start=1):
            # P(the responses between the two steps, the later's from | the earlier's to)
            between = np.eye(n_classes)[:, :, None] * earlier.likelihood
            for later in steps[occasion:]:
                ends = (earlier.before * weights)[:, None] * later.after
                sums = ends.reshape(-1, n_rows) @ between.reshape(-1, n_rows).T
                by_cells = sums.reshape(-1, n_classes, n_classes, n_classes).transpose(0, 2, 3, 1)
                total[earlier.rows, :, later.rows] += by_cells
                between = later.table.T @ between * later.likelihood

    def _add_bins(self, total: np.ndarray, steps: list[_Step], residuals: np.ndarray) -> None:
        """From (T, bins, n) weighted residuals. `carried` is (bins, C, n): a probability like
        `before` or `after`, times the bin's complete-data score over the same occasions."""
        in_bin = self.model.class_bins.membership.T[:, :, None]
        carried = np.zeros((len(in_bin), 1, residuals.shape[-1]))
        for step, following, own in zip(steps, steps[1:], residuals, strict=False):
            carried = step.table.T @ carried * step.likelihood
            carried += in_bin * following.before * own[:, None]
            total[:, following.rows] += carried @ following.after.T
        carried = np.zeros((len(in_bin), *steps[0].after.shape))
        for step, own in zip(steps[::-1], residuals[::-1], strict=True):
            carried *= step.likelihood
            carried += in_bin * step.after * own[:, None]
            total[:, step.rows] += step.before @ carried.mT
            carried = step.table @ carried
