"""The observed information in one pass over the sample, by the identity of Louis (1982):

observed = Σ score·scoreᵀ − Σ (the second derivative of a person's likelihood) / their likelihood

For items, the last term is the posterior mean of the squared complete-data score, less the
M-step's curvature (`item_products`). For attributes it is in `attribute_derivatives`,
`trajectory_tables` and `chain_tables`.
"""

from collections.abc import Iterator

import numpy as np

from simstudy.cdm.foundations.sample import Panel
from simstudy.cdm.inference.attribute_derivatives import ByClass, ByDifferences
from simstudy.cdm.inference.chain_tables import ByChain
from simstudy.cdm.inference.information import Differences, RowScores
from simstudy.cdm.inference.item_products import ItemProducts
from simstudy.cdm.inference.row_block import RowBlock
from simstudy.cdm.inference.trajectory_tables import ByTables
from simstudy.cdm.items.likelihood import ItemLikelihood
from simstudy.cdm.model import Model


class Louis(Differences):
    @staticmethod
    def suits(model: Model) -> bool:
        return model.items.plain and model.attributes.size > 0

    def _attributes(
        self, panel: Panel, moving: np.ndarray
    ) -> ByClass | ByChain | ByTables | ByDifferences:
        if self.model.n_occasions == self.model.n_sets == 1:
            return ByClass(self, panel, moving)
        if self.model.attributes.is_free_chain:
            return ByChain(self, panel, moving)
        method = ByTables if ByTables.suits(self.model, panel) else ByDifferences
        return method(self, panel, moving)

    def row_scores(self) -> Iterator[RowScores]:
        items, everything = self.items_at(self.x[None]), np.arange(self.model.attributes.size)
        for panel in self.sample.panels:
            attributes = self._attributes(panel, everything)
            for rows in panel.blocks:
                block = RowBlock(self.model, items, attributes.prior, panel, rows)
                scores = np.vstack([block.item_scores, attributes.scores(block)])
                yield rows.pooled.ravel(), rows.weights.ravel(), scores

    def observed(self, basis: np.ndarray) -> np.ndarray:
        """The same pass gives `outer_product`, for the parameters that `basis` moves."""
        model, items, size = self.model, self.items_at(self.x[None]), self.model.items.size
        moves = basis[size:].any(axis=1)
        moving = np.flatnonzero(moves) if moves.any() else np.arange(1)
        outer, second = self._sums(items, moving)
        if self.prior_weight:
            points = np.vstack([self.x, self.points[size + moving]])
            slopes = self.prior_weight * model.attributes.log_prior(points[:, size:])[1][:, moving]
            second[size:, size:] += (slopes[1:] - slopes[0]) / self.steps[size + moving, None]
        kept = np.concatenate([np.arange(size), size + moving])
        self.outer_product = np.zeros((model.size, model.size))
        self.outer_product[np.ix_(kept, kept)] = outer
        counts = items.bin_counts()
        of_m_step = self.curvature(
            lambda x: self.items_at(x).em_terms_from(*counts, self.prior_weight, False).gradient,
            basis,
        )
        return np.asarray(of_m_step + basis[kept].T @ (outer - second) @ basis[kept])

    def _sums(self, items: ItemLikelihood, moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The two terms of the identity, the second without the M-step's curvature."""
        model, size = self.model, self.model.items.size
        outer, second = np.zeros((2, size + len(moving), size + len(moving)))
        products = ItemProducts(model, self.x, items)
        for panel in self.sample.panels:
            attributes = self._attributes(panel, moving)
            for rows in panel.blocks:
                block = RowBlock(model, items, attributes.prior, panel, rows)
                scores = np.vstack([block.item_scores, attributes.add(block)])
                scores *= np.sqrt(rows.weights.ravel())
                outer += scores @ scores.T
                items.absorb(block.weighted)
                products.add(block)
            with_bins, with_attributes = attributes.second_derivatives()
            second[size:, :size] += items.chained(with_bins)
            second[size:, size:] += with_attributes
        of_items = items.chained(items.chained(products.total()).T)
        second[:size, :size] = np.where(self._in_one_set(), of_items, outer[:size, :size])
        second[:size, size:] = second[size:, :size].T
        return outer, second

    def _in_one_set(self) -> np.ndarray:
        """Flags for pairs of item parameters. For the others the two terms cancel."""
        model = self.model
        measured = model.class_bins.bins[:: model.n_classes] < model.class_bins.n_bins
        set_of = measured.argmax(axis=0)[model.items.parameter_items]
        return np.asarray(set_of[:, None] == set_of)
