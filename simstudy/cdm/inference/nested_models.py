"""Whether one model is a special case of another, which a likelihood-ratio test needs."""

from dataclasses import replace

import numpy as np

from simstudy.cdm.attributes.base import Nesting
from simstudy.cdm.foundations.facets import overlapping_rows
from simstudy.cdm.items.part import Items
from simstudy.cdm.model import Model


def degrees_of_freedom(special: Model, general: Model) -> int:
    """Without the shares of profiles that no item tells apart, which add nothing to the fit."""
    own, other = (
        model.n_parameters - (model.attributes.n_inestimable(model.items.bins) or 0)
        for model in (special, general)
    )
    return other - own


def nesting(special: Model, general: Model) -> Nesting:
    """For two models with one Q-matrix. None unless the nesting is certain."""
    if degrees_of_freedom(special, general) <= 0:
        return None
    if special.setting.layout or general.setting.layout:
        # Each of the general model's rows must lie within one of the special case's.
        own, other = special.setting, general.setting
        sources = overlapping_rows(other, own)[1]
        if not np.array_equal(own.q_matrix[sources], other.q_matrix):
            return None
        relaid = replace(other, covariate_names=own.covariate_names, covariates=own.covariates)
        special = Model(special.items.copied(relaid, sources)[0], special.attributes)
    if not _fixes_as_much(special.items.fixed_values, general.items.fixed_values):
        return None
    if not special.items.nested_in(general.items):
        return None
    where = special.attributes.nested_in(general.attributes)
    if where and (_hides_shares(special, general) or _at_a_limit(special.items, general.items)):
        return "boundary"
    return where


def _hides_shares(special: Model, general: Model) -> bool:
    """Whether some shares have no effect under the null only, or the true df are unknown."""
    part = general.attributes
    counts = {part.n_inestimable(model.items.bins) for model in (special, general)}
    return part.merged(special.items.bins) is not part or len(counts) > 1 or None in counts


def _at_a_limit(special: Items, general: Items) -> bool:
    """Whether it equates probabilities that must be in order, or fixes a free one at 0 or 1."""
    if general.monotone and special.n_bins < general.n_bins:
        return True
    return bool((_n_certain(special) > _n_certain(general)).any())


def _n_certain(items: Items) -> np.ndarray:
    """For each item, the probabilities that are fixed at 0 or 1."""
    x = items.matching(np.full((1, items.n_bins), 0.5))[0]
    if (fixed := items.fixed_values) is not None:
        x = np.where(np.isnan(fixed), x, fixed)
    return np.bincount(items.item_of, items.extreme(x))


def _fixes_as_much(special: np.ndarray | None, general: np.ndarray | None) -> bool:
    """Of the items' fixed values. What an attribute part fixes, it allows for in `contains`."""
    if general is None or np.isnan(general).all():
        return True
    if special is None or len(special) != len(general):
        return False
    return bool((special == general)[~np.isnan(general)].all())
