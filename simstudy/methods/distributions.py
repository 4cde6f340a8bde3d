"""Distributions of covariates, and of parameters that are drawn."""

from collections.abc import Mapping
from itertools import cycle, islice, product
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from simstudy.errors import InputError, checked, under, unknown
from simstudy.methods.options import Options

Positive = Annotated[float, Field(gt=0)]
Probability = Annotated[float, Field(ge=0, le=1)]
Per = Literal["condition", "replication"]


class Distribution(Options):
    kind: str
    per: Literal[Per, "class"] = "condition"

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        raise NotImplementedError

    def span(self) -> tuple[float, float]:
        """The least and the most that it will give in practice."""
        return 0.0, 1.0

    def check(self) -> None:
        """Refuses values that do not go together."""

    def columns(self, name: str) -> list[str]:
        return [name]

    def levels(self) -> np.ndarray:
        """(values, columns) that stand for the covariate before any are drawn."""
        return np.linspace(*self.span(), 16)[:, None]


class Uniform(Distribution):
    low: float
    high: float

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.uniform(self.low, self.high, count)

    def span(self) -> tuple[float, float]:
        return self.low, self.high

    def check(self) -> None:
        if self.low > self.high:
            raise InputError(f"{self.low:g} is above high, {self.high:g}. Swap them.", key="low")


class Normal(Distribution):
    mean: float = 0.0
    sd: Positive = 1.0

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.normal(self.mean, self.sd, count)

    def span(self) -> tuple[float, float]:
        return self.mean - 4 * self.sd, self.mean + 4 * self.sd


class Lognormal(Normal):
    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return np.exp(super().draw(rng, count))

    def span(self) -> tuple[float, float]:
        low, high = np.exp(super().span())
        return low, high


class Beta(Distribution):
    a: Positive
    b: Positive

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return rng.beta(self.a, self.b, count)

    def span(self) -> tuple[float, float]:
        mean = self.a / (self.a + self.b)
        reach = 2 * (mean * (1 - mean) / (self.a + self.b + 1)) ** 0.5
        return max(0, mean - reach), min(1, mean + reach)


class Binary(Distribution):
    p: Annotated[float, Field(gt=0, lt=1)] = 0.5

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        return (rng.random(count) < self.p).astype(float)

    def levels(self) -> np.ndarray:
        return np.array([[0.0], [1.0]])


class Categorical(Distribution):
    """A column of 0 and 1 for each level but the first."""

    names: Annotated[list[str | int], Field(min_length=2, alias="levels")]
    p: list[Probability] | None = None

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        p = None if self.p is None else np.divide(self.p, sum(self.p))
        return self.levels()[rng.choice(len(self.names), count, p=p)]

    def check(self) -> None:
        if self.p is not None and (len(self.p) != len(self.names) or abs(sum(self.p) - 1) > 0.011):
            raise InputError(
                f"give {len(self.names)} probabilities that sum to 1, not {self.p}.", key="p"
            )

    def columns(self, name: str) -> list[str]:
        return [f"{name}={level}" for level in self.names[1:]]

    def levels(self) -> np.ndarray:
        return np.eye(len(self.names))[:, 1:]


class Discrete(Distribution):
    """A number from a list, such as a school year."""

    values: Annotated[list[float], Field(min_length=2)]
    p: list[Probability] | None = None

    def _index(self) -> Categorical:
        return checked(Categorical, {"kind": "", "levels": range(len(self.values)), "p": self.p})

    def draw(self, rng: np.random.Generator, count: int) -> np.ndarray:
        drawn = self._index().draw(rng, count)
        return np.take(self.values, np.where(drawn.any(axis=1), drawn.argmax(axis=1) + 1, 0))

    def check(self) -> None:
        self._index().check()

    def levels(self) -> np.ndarray:
        return np.array(self.values)[:, None]


FOR_PARAMETERS = {"uniform": Uniform, "normal": Normal, "lognormal": Lognormal, "beta": Beta}
FOR_COVARIATES = {
    "binary": Binary,
    "categorical": Categorical,
    "discrete": Discrete,
    **FOR_PARAMETERS,
}


def distribution(key: str, spec: Any, kinds: Mapping[str, type[Any]]) -> Distribution:
    spec = spec if isinstance(spec, Mapping) else {"kind": spec}
    with under(key):
        if str(spec.get("kind")) not in kinds:
            raise unknown("distribution", spec.get("kind"), kinds, key="kind")
        found: Distribution = checked(kinds[spec["kind"]], spec)
        found.check()
        if found.per == "class" and kinds is not FOR_COVARIATES:
            raise InputError(
                "only a covariate is drawn for each class. Use condition or replication.", key="per"
            )
        if spec.get("per") == "condition" and kinds is FOR_COVARIATES:
            raise InputError(
                "covariates are drawn anew with the persons of each replication. Leave this out.",
                key="per",
            )
    return found


def canonical(options: Options) -> dict[str, Any]:
    return options.model_dump(mode="json", exclude_defaults=True, by_alias=True)


class Covariates:
    """A design's independent covariates, in the order of their names."""

    def __init__(self, specs: Mapping[str, Any]) -> None:
        self.distributions = {
            name: distribution(f"covariates.{name}", specs[name], FOR_COVARIATES)
            for name in sorted(specs)
        }
        self.names = [c for name, found in self.distributions.items() for c in found.columns(name)]
        self.per_class = [name for name, d in self.distributions.items() if d.per == "class"]

    def examples(self) -> np.ndarray:
        """Combinations of values that can occur, with every value of each covariate."""
        levels = [found.levels() for found in self.distributions.values()]
        rows = list(islice(product(*levels), 1025))
        if len(rows) > 1024:
            rows += islice(zip(*map(cycle, levels), strict=False), max(map(len, levels)))
        return np.array([np.concatenate([[], *row]) for row in rows])

    def draw(
        self, rng: np.random.Generator, count: int, nests: np.ndarray | None = None
    ) -> np.ndarray:
        """`nests` numbers each person's class from 0."""
        drawn = [
            found.draw(rng, nests.max() + 1)[nests]
            if nests is not None and found.per == "class"
            else found.draw(rng, count)
            for found in self.distributions.values()
        ]
        return np.column_stack([np.zeros((count, 0)), *drawn])
