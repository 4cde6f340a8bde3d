"""What was observed of the persons, in the order in which they were given."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class Observations:
    """Every field has a row for each person, or is None."""

    responses: np.ndarray  # (persons, occasions, items), with NaN for missing
    covariates: np.ndarray | None = None  # (persons, covariates)
    weights: np.ndarray | None = None  # (persons,) positive sampling weights, with a mean of 1
    nests: np.ndarray | None = None  # (persons,) the number of each one's class or school

    def __len__(self) -> int:
        return len(self.responses)

    def __getitem__(self, persons: np.ndarray) -> "Observations":
        """These persons, who may repeat."""
        held = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(self, **{name: v[persons] for name, v in held.items() if v is not None})

    @cached_property
    def right(self) -> np.ndarray:
        """Flags for the responses that are 1."""
        return np.asarray(self.responses == 1)

    @cached_property
    def answered(self) -> np.ndarray:
        """Flags for the responses that are not missing."""
        return ~np.isnan(self.responses)

    @cached_property
    def covariate_rows(self) -> np.ndarray:
        """(persons, covariates), with no columns if there are none."""
        return np.zeros((len(self), 0)) if self.covariates is None else self.covariates

    @property
    def sampling(self) -> str | None:
        """How this differs from a simple random sample, in words; None if it does not."""
        given = {"sampling weights": self.weights, "nested persons": self.nests}
        return " and ".join(name for name, values in given.items() if values is not None) or None

    @cached_property
    def units(self) -> np.ndarray:
        """(persons,) numbers from 0 for what was sampled independently: nests, or else persons."""
        if self.nests is None:
            return np.arange(len(self))
        return np.unique(self.nests, return_inverse=True)[1]

    @cached_property
    def n_units(self) -> int:
        """Those with at least one response."""
        return len(np.unique(self.units[self.answered.any(axis=(1, 2))]))

    @property
    def df(self) -> float:
        """The degrees of freedom of t and F; infinite for a simple random sample."""
        return self.n_units - 1.0 if self.sampling else np.inf

    def resampled(self, rng: np.random.Generator) -> "Observations":
        """A bootstrap sample of whole units. A nest that is drawn twice counts as two."""
        if self.nests is None:
            return self[rng.integers(len(self), size=len(self))]
        sizes = np.bincount(self.units)
        members = np.split(np.argsort(self.units, kind="stable"), np.cumsum(sizes)[:-1])
        drawn = rng.integers(len(sizes), size=len(sizes))
        sample = self[np.concatenate([members[unit] for unit in drawn])]
        return replace(sample, nests=np.arange(len(drawn)).repeat(sizes[drawn]))

    def by_occasion(self) -> "Observations":
        """With each of a person's occasions as a person of its own."""
        n_persons, n_occasions, n_items = self.responses.shape
        repeated = replace(self, responses=self.responses[:, :0])[
            np.arange(n_persons).repeat(n_occasions)
        ]
        return replace(repeated, responses=self.responses.reshape(-1, 1, n_items))

    def redrawn(self, correct: np.ndarray, rng: np.random.Generator) -> "Observations":
        """With new responses, right with probabilities `correct`; what was missing stays so."""
        drawn = rng.random(self.responses.shape) < correct
        return replace(self, responses=np.where(self.answered, drawn, np.nan))
