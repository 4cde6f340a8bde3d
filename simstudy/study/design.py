"""A checked study: its conditions, and in each what generates, fits and measures."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NotRequired, TypedDict

from simstudy.study.settings import Settings
from simstudy.usercode.snapshot import Code
from simstudy.usercode.targets import TARGET


def canonical(value: Any) -> Any:
    """Plain data in which 1.0 is 1, and a function has the same name wherever it is kept."""
    if isinstance(value, Mapping):
        return {
            str(key): item.rpartition(".")[2] if key == TARGET else canonical(item)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [item if type(item) is int else canonical(item) for item in value]
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return canonical(value.tolist()) if hasattr(value, "tolist") else value


def digest(value: Any) -> str:
    """The identity of plain data. Every seed depends on it, so it may never change."""
    text = json.dumps(canonical(value), sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class Step:
    """A generator, estimator or measure, with its keys."""

    function: str  # the name to import
    keys: dict[str, Any]
    own: bool = False  # a user's, not built in
    code: dict[str, str] = field(default_factory=dict)  # the user's files -> their digests
    pair: dict[str, str | None] = field(default_factory=dict)  # estimate's block -> truth's
    wald: dict[str, list[str]] = field(default_factory=dict)  # a fit's tests -> their hypotheses

    @property
    def is_users(self) -> bool:
        """Whether it runs any of the user's code, as a built-in step with their model does."""
        return self.own or bool(self.code)

    def record(self) -> dict[str, Any]:
        target = self.function if self.own else None
        record = {"target": target, "keys": self.keys, "code": self.code, "pair": self.pair}
        return {**record, "wald": self.wald} if self.wald else record

    @cached_property
    def identity(self) -> str:
        """Leaves the code out, so that mending a generator does not reseed it."""
        return digest({TARGET: self.function, **self.keys} if self.own else self.keys)


class LikelihoodRatio(TypedDict):
    """A test between two of a condition's models, made from their stored fits."""

    special: str
    general: str
    nesting: str | None  # inside or boundary; None for a user's estimators
    holds: bool | None  # whether the special case is true, if that is known
    n_hidden: NotRequired[int]  # of the further parameters, those that are no degrees of freedom


@dataclass(frozen=True)
class Condition:
    name: str
    levels: dict[str, Any]  # factor -> the level's value in the tables
    replications: int  # the most, when running to a precision
    generate: Step
    fit: dict[str, Step]
    measures: dict[str, Step]
    likelihood_ratios: dict[str, LikelihoodRatio] = field(default_factory=dict)

    def steps(self, model: str) -> tuple[Step, ...]:
        """All that goes into a model's results."""
        return self.generate, self.fit[model], *self.measures.values()

    def is_users(self, model: str) -> bool:
        return any(step.is_users for step in self.steps(model))

    def record(self) -> dict[str, Any]:
        return {
            "levels": self.levels,
            "replications": self.replications,
            "generate": self.generate.record(),
            "fit": {name: step.record() for name, step in self.fit.items()},
            "measures": {name: step.record() for name, step in self.measures.items()},
            **({"tests": self.likelihood_ratios} if self.likelihood_ratios else {}),
        }


@dataclass(frozen=True)
class Study:
    name: str
    seed: int
    stopping: Settings | None  # of the stopping rule, if the results decide the replications
    timeout: float | None  # seconds for one fit
    factors: dict[str, str]  # name -> number, flag or text
    conditions: dict[str, Condition]
    code: Code
    document: dict[str, Any]  # what study.yaml holds
    # The folder's other conditions -> their records under this study, or why it cannot give one.
    unlisted: dict[str, dict[str, Any] | str] = field(default_factory=dict)
