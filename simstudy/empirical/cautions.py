"""What a reader must know before trusting a fit's figures, and which figures it concerns.

A check is a function that yields `Caution`s. Call a new one in `FitResults.caution_details`, and it
appears in `Fit.cautions`, summary.json, the terminal and the report, beside the rows it is about.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from simstudy.cdm.fitted import Fitted
from simstudy.data import Dataset
from simstudy.data.names import listing
from simstudy.empirical import effects, estimates

MARK = "†"
NO_DISCRIMINATION = 0.005  # prints as 0.00
# The blocks that describe a person whose covariates are all 0.
AT_ZERO = ("intercept", "growth", "trait_mean", "initial_logit", "gain_logit", "loss_logit")
FEW_NESTS = 30
FEW_NESTS_IN_ARM = 10


@dataclass(frozen=True)
class Caution:
    """`about` picks rows of the tidy frames, by the values that it lists for their columns.

    These are `attribute`, `occasion`, `group`, `item` and `block`. A frame that lacks one of them
    is judged by the others. With no `about`, the caution concerns the whole fit.
    """

    text: str
    about: Mapping[str, Collection[Any]] = field(default_factory=dict)

    def rows(self, tidy: pd.DataFrame) -> np.ndarray:
        """Flags for the rows that it concerns. Occasions and groups only narrow down the rest."""
        keys = [key for key in self.about if key in tidy]
        if not set(keys) - {"occasion", "group"}:
            return np.zeros(len(tidy), dtype=bool)
        return np.all([tidy[key].isin(self.about[key]) for key in keys], axis=0)


def by_row(cautions: Iterable[Caution], tidy: pd.DataFrame) -> list[str]:
    """The `caution` column of a tidy frame: empty where there is none."""
    flagged = [(caution.text, caution.rows(tidy)) for caution in cautions]
    return [" ".join(text for text, rows in flagged if rows[row]) for row in range(len(tidy))]


def marks(cautions: Iterable[Caution], tidy: pd.DataFrame) -> list[str]:
    return [MARK * bool(text) for text in by_row(cautions, tidy)]


def notes(cautions: Iterable[Caution], tidy: pd.DataFrame) -> list[str]:
    """The notes under a table or figure of these rows."""
    return list(dict.fromkeys(f"{MARK} {c.text}" for c in cautions if c.rows(tidy).any()))


def marked(cautions: Iterable[Caution], key: str, names: Sequence[str]) -> list[str]:
    """Names of attributes or items, for a heading or a legend."""
    own = marks(cautions, pd.DataFrame({key: names}))
    return [f"{name} {mark}" if mark else name for name, mark in zip(names, own, strict=True)]


def on_estimation(fitted: Fitted) -> Iterator[Caution]:
    maximum, names = fitted.maximum, np.array(fitted.estimates.names)
    search = maximum.confirmation
    if not maximum.converged:
        yield Caution("The fit did not converge. Try method=pm or a simpler model.")
    elif search.n_at_best == 1 and search.lead > 0:
        yield Caution(
            f"Only one of {search.n_starts} starts reached this maximum, and the next best is "
            f"{search.lead:.2f} lower. A higher one may exist: try starts={3 * search.n_starts}."
        )
    if search.n_set_aside:
        yield Caution(
            "Higher maxima were set aside, because at them the masters of an attribute do worse "
            "at many of its items. The data say little about so many parameters: check the "
            "Q-matrix, or try a simpler model."
        )
    if (flags := fitted.estimates.boundary).any():
        yield Caution(f"On a boundary, so without a standard error: {listing(names[flags], 4)}.")
    if fitted.fixed.any():
        yield Caution(
            f"Fixed, so without a standard error: {listing(names[fitted.fixed], 4)}. The other "
            "errors take them as known."
        )
    if found := fitted.identification:
        for flags, what in (found.unidentified, "Not"), (found.weak, "Only weakly"):
            if flags.any():
                yield Caution(f"{what} identified by these data: {listing(names[flags], 4)}.")


def on_classes(fitted: Fitted) -> Iterator[Caution]:
    part, n_persons = fitted.model.attributes, fitted.n_persons
    if fitted.has_few_persons_per_class:
        yield Caution(
            f"There are {part.size:,} classes for {n_persons:,} persons, so standard errors may "
            "be far too small, P_c and reliability far too high, and tests of items may reject too "
            "often. A higher-order model has far fewer parameters."
        )


def on_nests(fitted: Fitted) -> Iterator[Caution]:
    """The sandwich is too small with few nests, or with few on one side of a comparison."""
    observations = fitted.observations
    if observations.nests is None:
        return
    effect = "so standard errors may be too small, and tests may reject too often"
    if observations.n_units < FEW_NESTS:
        yield Caution(f"There are only {observations.n_units} classes or schools, {effect}.")
    names = fitted.model.setting.covariate_names
    for name, values in zip(names, observations.covariate_rows.T, strict=True):
        if np.isin(values, (0, 1)).all():
            count = min(len(np.unique(observations.nests[values == side])) for side in (0, 1))
            if count < min(FEW_NESTS_IN_ARM, observations.n_units):
                yield Caution(
                    f"One side of '{name}' has only {count} of the classes or schools, {effect}."
                )


def on_measurement(fitted: Fitted, data: Dataset) -> Iterator[Caution]:
    """Judged at each occasion, by the items that somebody answered then."""
    setting, occasions = fitted.model.setting, data.occasions or [0]
    answered = fitted.answered.any(axis=0).astype(int)
    n_items = answered @ setting.q_matrix
    n_alone = answered @ (setting.q_matrix * (setting.q_matrix.sum(axis=1, keepdims=True) == 1))
    problems = {
        "Not measured{when}: {names}. No item for it was answered, so its figures are "
        "extrapolated by the model.": n_items == 0,
        "Rests on a single item{when}: {names}. Mastery cannot be told apart from that item's "
        "guessing and slipping.": n_items == 1,
        "Never measured alone{when}: {names}. Its items all need another attribute too, so its "
        "figures lean on the model's assumptions.": (n_items > 0) & (n_alone == 0),
    }
    for text, flags in problems.items():
        alike: dict[tuple[Any, ...], list[str]] = {}
        for name, own in zip(setting.attribute_names, flags.T, strict=True):
            if own.any():
                alike.setdefault(tuple(compress(occasions, own)), []).append(name)
        for at, names in alike.items():
            when = f" at occasion{'s' * (len(at) > 1)} {listing(at)}" * (len(at) < len(occasions))
            yield Caution(
                text.format(when=when, names=_quoted(names)), {"attribute": names, "occasion": at}
            )


def on_measurement_in_groups(fitted: Fitted, data: Dataset) -> Iterator[Caution]:
    """A group may have missed an occasion, or been given a form without some attribute."""
    answered, q_matrix = fitted.answered, fitted.model.setting.q_matrix
    measured = {
        group: answered[members].any(axis=0) @ q_matrix > 0
        for group, members, _ in estimates.person_groups(fitted, data)
    }
    for t, occasion in enumerate(data.occasions or [0]):
        alike: dict[tuple[str, ...], list[str]] = {}
        for group, own in measured.items():
            if (missed := measured[estimates.EVERYONE][t] & ~own[t]).any():
                alike.setdefault(tuple(compress(data.attribute_names, missed)), []).append(group)
        when = f" at occasion {occasion}" if data.occasions else ""
        for names, groups in alike.items():
            yield Caution(
                f"Not measured{when} for {listing(groups)}: {_quoted(names)}. Their figures are "
                "extrapolated by the model.",
                {"attribute": names, "occasion": [occasion], "group": groups},
            )


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)


def on_discrimination(fitted: Fitted, item_probabilities: pd.DataFrame) -> Iterator[Caution]:
    gains = item_probabilities.drop_duplicates("item", keep="last").set_index("item")["gain"]
    gains = gains[fitted.answered.any(axis=(0, 1))]
    for how, own in {
        "worse": gains[gains <= -NO_DISCRIMINATION],
        "no better": gains[gains.abs() < NO_DISCRIMINATION],
    }.items():
        if len(own):
            items = listing(
                f"{item} (discrimination {gain:z.2f})" for item, gain in own.sort_values().items()
            )
            yield Caution(
                f"Masters do {how} than non-masters on {items}. Check whether the item is "
                "miskeyed or reverse-scored, or needs other attributes.",
                {"item": list(own.index)},
            )


def on_covariates_at_zero(fitted: Fitted, data: Dataset) -> Iterator[Caution]:
    if fitted.model.attributes.groups:
        return
    setting = fitted.model.attributes.setting
    low, high = setting.covariates.min(axis=0), setting.covariates.max(axis=0)
    names = np.array(setting.covariate_names)[(low > 0) | (high < 0)]
    if len(names) and (blocks := [b for b in AT_ZERO if b in fitted.estimates.blocks]):
        text = (
            f"Among the attribute parameters, {' and '.join(blocks)} values "
            f"belong to {listing(f'{name} = 0' for name in names)}, which nobody has."
        )
        if "growth" in blocks:
            text += f" The table of effects gives growth at {effects.reference_text(fitted, data)}."
        yield Caution(text, {"block": blocks})
