"""What a model at one parameter vector says about profiles and persons."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from simstudy.cdm.foundations.profiles import all_profiles, profile_index
from simstudy.cdm.foundations.sample import Sample
from simstudy.cdm.model import Model


class Posteriors(NamedTuple):
    """For some of a sample's pooled rows. `Sample.row_of` maps input rows to pooled rows."""

    rows: np.ndarray  # (n,)
    weights: np.ndarray  # (n,) persons in each
    likelihood: np.ndarray  # (n, T, 2^K), scaled to a largest of about 1
    posterior: np.ndarray  # (n, T, 2^K)


class Classification(NamedTuple):
    """By person and occasion."""

    mastery: np.ndarray  # (N, T, K) probabilities
    likeliest: np.ndarray  # (N, T) the index of the profile with the highest posterior
    confidence: np.ndarray  # (N, T) its posterior
    shares: np.ndarray  # (2^K,) the mean posterior
    weights: np.ndarray | None = None  # (N,) the persons' sampling weights

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Of (N, T, ...) values over persons, by their weights, and over occasions."""
        weights = np.ones(len(values)) if self.weights is None else self.weights
        by_occasion = weights @ values.reshape(len(values), -1) / weights.sum()
        return np.asarray(by_occasion.reshape(values.shape[1:]).mean(axis=0))


def item_probabilities(model: Model, x: np.ndarray) -> np.ndarray:
    """(S, 2^K, items) for a batch `x`; with person effects, at covariates and effects of 0."""
    bins = model.items.bins(all_profiles(model.setting.n_attributes))
    return model.items.bin_probabilities(model.split(x)[0])[:, bins]


def profile_probabilities(model: Model, x: np.ndarray, covariates: np.ndarray) -> np.ndarray:
    """(S, G, T, 2^K): the shares that a batch `x` implies for each row of (G, covariates).

    T is 1 for a model with no longitudinal part.
    """
    step = max(1, 2_000_000 // (len(x) * (model.row_cost + model.attributes.costs[1])))
    parts = []
    for start in range(0, len(covariates), step):
        part = covariates[start : start + step]
        ones = np.ones((len(x) * len(model.class_bins.bins), model.n_occasions * len(part)))
        shares = model.by_occasion(ones, len(part))  # the posterior after no responses
        marginal, backward = model.prior(x, part).marginalise(shares)
        backward(1 / marginal)
        parts.append(_by_profile(model, shares[..., 0].transpose(1, 3, 0, 2, 4)))
    return np.concatenate(parts, axis=1)


def _by_profile(model: Model, by_class: np.ndarray) -> np.ndarray:
    """Probabilities (..., B, C) -> (..., 2^K)."""
    if model.n_sets == 1:
        return model.attributes.spread(by_class[..., 0, :])
    profiles, result = all_profiles(model.setting.n_attributes), 1.0
    for number, attributes in enumerate(model.attributes.sets):
        real = attributes[attributes >= 0]
        split = 2 ** len(real), 2 ** (len(attributes) - len(real))
        own = by_class[..., number, :].reshape(*by_class.shape[:-2], *split).sum(axis=-1)
        result = result * own[..., profile_index(profiles[:, real])]
    return np.asarray(result)


def posteriors(
    model: Model, x: np.ndarray, sample: Sample, with_likelihood: bool = True
) -> Iterator[Posteriors]:
    """Every pooled row's posterior and likelihood of each profile, a few rows at a time."""
    items = model.items.likelihood(model.split(x[None])[0], model.class_bins, sample, np.float64)
    step = max(1, 2**21 // (model.n_occasions << model.setting.n_attributes))

    def by_row(view: np.ndarray, real: np.ndarray) -> np.ndarray:
        """(n, T, B, C)."""
        summed = view[:, 0]
        if model.items.n_nodes > 1:
            summed = summed.reshape(*summed.shape[:-1], -1, model.items.n_nodes).sum(axis=-1)
        return summed.transpose(2, 4, 0, 1, 3)[real]

    for panel in sample.panels:
        prior = model.prior(x[None], panel.covariates)
        for rows in panel.blocks:
            flat, scales = model.likelihood(items, panel, rows)
            view, real = model.by_occasion(flat, len(panel.sizes)), rows.weights > 0
            likelihood = np.empty((0, 1, model.n_sets, model.n_classes))
            if with_likelihood:
                likelihood = by_row(view, real)
                likelihood *= model.attributes.members / likelihood.max(axis=-1, keepdims=True)
            model.marginal(prior, view, scales, items.node_weights)[1](np.ones(real.shape))
            index, weights, posterior = rows.pooled[real], rows.weights[real], by_row(view, real)
            for some in (slice(start, start + step) for start in range(0, len(index), step)):
                by_profile = [_by_profile(model, part[some]) for part in (likelihood, posterior)]
                yield Posteriors(index[some], weights[some], *by_profile)


def classify(model: Model, x: np.ndarray, sample: Sample) -> Classification:
    profiles = all_profiles(model.setting.n_attributes).astype(float)
    mastery = np.empty((sample.n_rows, model.n_occasions, profiles.shape[1]))
    likeliest, confidence = np.empty(mastery.shape[:2], dtype=np.intp), np.empty(mastery.shape[:2])
    shares = np.zeros(len(profiles))
    for rows, weights, _, posterior in posteriors(model, x, sample, with_likelihood=False):
        flat = posterior.reshape(-1, len(profiles))
        best = flat.argmax(axis=1)
        mastery[rows] = (flat @ profiles).reshape(len(rows), model.n_occasions, -1)
        likeliest[rows] = best.reshape(len(rows), -1)
        confidence[rows] = flat[np.arange(len(flat)), best].reshape(len(rows), -1)
        shares += weights.repeat(model.n_occasions) @ flat
    shape = (-1, model.setting.n_occasions)
    return Classification(
        mastery[sample.row_of].reshape(*shape, profiles.shape[1]).clip(0, 1),
        likeliest[sample.row_of].reshape(shape),
        confidence[sample.row_of].reshape(shape),
        shares / shares.sum(),
        sample.observations.weights,
    )


def classification_quality(found: Classification) -> tuple[np.ndarray, np.ndarray]:
    """P_c and λ (Lin et al., Eq. 12 and 13) for each attribute and, last, for the whole profile."""
    mastery = found.mastery
    pc = np.append(found.mean(np.maximum(mastery, 1 - mastery)), found.mean(found.confidence))
    prevalence = found.mean(mastery)
    largest = np.append(np.maximum(prevalence, 1 - prevalence), found.shares.max())
    gain = np.divide(pc - largest, 1 - largest, out=np.full(len(pc), np.nan), where=largest < 1)
    return pc, gain
