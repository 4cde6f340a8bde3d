"""The products of item scores within an occasion, against a sum over persons and classes."""

import numpy as np
import pytest
from modelling import as_data, fit

from simstudy.cdm.inference.item_products import ItemProducts
from simstudy.cdm.inference.row_block import RowBlock

Q_MATRIX = np.vstack([np.eye(3), 1 - np.eye(3)] * 10).astype(int)


def responses(missing, slip):
    rng = np.random.default_rng(0)
    masters = rng.integers(2, size=(6000, 3)) @ Q_MATRIX.T == Q_MATRIX.sum(axis=1)
    scores = (rng.random(masters.shape) < np.where(masters, 1 - slip, 0.2)).astype(float)
    if "booklets" in missing:
        scores[np.arange(6000)[:, None] % 3 != np.arange(60) // 20] = np.nan
    if "skipped" in missing:
        scores[:, 1::2][rng.random((6000, 30)) < 0.02] = np.nan
    return scores


@pytest.mark.parametrize("slip", [0.2, 0.002])
@pytest.mark.parametrize("missing", ["", "skipped", "booklets", "booklets, skipped"])
def test_it_is_the_posterior_mean_of_the_products(missing, slip):
    scores = responses(missing, slip)
    fitted = fit(as_data(scores, Q_MATRIX), items="dina", starts=1)
    model, x, sample = fitted.model, fitted.x, fitted.sample
    assert (len(sample.booklets.spans) > 1) == ("booklets" in missing)
    items = model.items.likelihood(model.split(x[None])[0], model.class_bins, sample, np.float64)
    products, (panel,) = ItemProducts(model, x, items), sample.panels
    for rows in panel.blocks:
        block = RowBlock(model, items, model.prior(x[None], panel.covariates), panel, rows)
        items.absorb(block.weighted)
        products.add(block)

    bins, right = model.class_bins.bins, items.right[0]
    by_class = np.where(scores[:, None] == 1, right[bins], 1 - right[bins])
    posterior = np.where(np.isnan(scores[:, None]), 1, by_class).prod(axis=2)
    posterior *= model.split(x)[1] ** 2
    posterior /= posterior.sum(axis=1, keepdims=True)
    expected = np.zeros((len(right), len(right)))
    for own, weights in zip(bins, posterior.T, strict=True):
        residuals = np.nan_to_num(scores - right[own])
        expected[np.ix_(own, own)] += residuals.T * weights @ residuals

    # In units of the complete-data information. Probabilities at 1 are held fixed.
    free = np.ix_(*[right < 1 - 1e-4] * 2)
    scale = np.sqrt(np.outer(expected.diagonal(), expected.diagonal()))
    assert np.abs((products.total() - expected) / scale)[free].max() < 1e-3
