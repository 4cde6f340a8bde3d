"""Checks a condition's `tests` against its models, before anything is fitted.

A Wald test becomes part of each fit that makes it, since it needs the covariance. A
likelihood-ratio test needs only what every fit stores.
"""

import json
from contextlib import nullcontext
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from simstudy.cdm.diagnostics.unavailable import Unavailable, require_simple_sample
from simstudy.cdm.foundations.observations import Observations
from simstudy.cdm.inference import hypotheses
from simstudy.cdm.inference.nested_models import degrees_of_freedom
from simstudy.cdm.model import Model
from simstudy.errors import InputError, check_names, checked, under
from simstudy.methods import key_checks
from simstudy.methods.estimator import prepared
from simstudy.methods.fit_options import EstimatorOptions
from simstudy.methods.hypothesis_tests import Names, nesting_of
from simstudy.methods.nonparametric import is_nonparametric
from simstudy.methods.true_models import null_holds
from simstudy.study.contracts import Data
from simstudy.study.design import Condition, LikelihoodRatio
from simstudy.study.replication import Replicator, describe, own_random_state
from simstudy.study.settings import OneOrMore, Settings
from simstudy.usercode.snapshot import Code, installed

_Name = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) in (int, float) else v)]
_EXAMPLES = "{wald: covariate_on_growth} or {likelihood_ratio: [special, general]}"


class _Wald(Settings):
    wald: Any
    model: Annotated[list[_Name], OneOrMore] = Field([])  # by default, each that has the parameters


class _LikelihoodRatio(Settings):
    likelihood_ratio: Annotated[list[_Name], OneOrMore]
    holds: bool | None = None  # whether the special case is true, where that cannot be worked out


class HypothesisChecker:
    """Checks once for all conditions that differ only in their number of persons."""

    def __init__(self, code: Code) -> None:
        self._code = code
        self._checked: dict[str, Condition] = {}

    def with_tests(self, condition: Condition, tests: dict[str, Any]) -> Condition:
        record = condition.record()
        generator = record["generate"] | {"keys": condition.generate.keys | {"n_persons": None}}
        memo = json.dumps([generator, record["fit"], tests], default=repr)
        if memo not in self._checked:
            is_users = any(map(condition.is_users, condition.fit))
            with installed(self._code) if is_users else nullcontext():
                self._checked[memo] = _Models(condition).with_tests(tests)
        found = self._checked[memo]
        return replace(condition, fit=found.fit, likelihood_ratios=found.likelihood_ratios)


class _Models:
    """A condition's built-in models, built for data of the right shape."""

    def __init__(self, condition: Condition) -> None:
        self.condition = condition

    def with_tests(self, tests: dict[str, Any]) -> Condition:
        fit, ratios = dict(self.condition.fit), {}
        for name, keys in tests.items():
            with under(f"tests.{name}"):
                if not isinstance(keys, dict) or {"wald", "likelihood_ratio"} <= keys.keys():
                    raise InputError(f"give one test, such as {_EXAMPLES}, not {keys!r}.")
                if "likelihood_ratio" in keys or any(key.lower().startswith("l") for key in keys):
                    ratios[name] = self._likelihood_ratio(checked(_LikelihoodRatio, keys))
                    continue
                test = checked(_Wald, keys)
                texts = hypotheses.as_texts(test.wald)
                for model in self._having(texts, test.model):
                    fit[model] = replace(fit[model], wald=fit[model].wald | {name: texts})
        return replace(self.condition, fit=fit, likelihood_ratios=ratios)

    @cached_property
    def _data(self) -> Any:
        condition = replace(self.condition, fit={}, measures={})
        if not condition.generate.own:
            return key_checks.example_data(condition.generate.keys)
        try:
            with own_random_state():
                return Replicator(0, condition).generate(1)[0]
        except Exception as error:
            raise InputError(
                f"the generator failed when asked for data to check this by: {describe(error)}."
            ) from error

    def _prepared(self, name: str) -> tuple[Data, Model]:
        keys = self.condition.fit[name].keys | {"wrong_q": 0}
        if is_nonparametric(keys):
            raise InputError(f"{name} has no parameters and no likelihood. Test another model.")
        return prepared(self._data, checked(EstimatorOptions, keys))

    def _model(self, name: str) -> Model:
        return self._prepared(name)[1]

    def _require_simple_sample(self, name: str) -> None:
        data = self._prepared(name)[0]
        observations = Observations(data.responses, weights=data.weights, nests=data.nested_in)
        try:
            require_simple_sample(observations, "a likelihood-ratio test")
        except Unavailable as reason:
            raise InputError(
                f"{reason}, which {name} allows for. Use a Wald test. To study what ignoring them "
                "does, give both models `nested_in: false` and `weights: false`."
            ) from None

    def _having(self, texts: list[str], named: list[str]) -> list[str]:
        """The models that make a Wald test."""
        fit, found, reasons, everything = self.condition.fit, [], {}, []
        check_names("model", named, fit)
        for model in named or [name for name in fit if not is_nonparametric(fit[name].keys)]:
            if fit[model].own:
                reasons[model] = (
                    "your own estimator gives no covariance. Have it return the p-value as a "
                    "measure, or use a likelihood-ratio test."
                )
                continue
            names = Names.of(self._model(model))
            everything += names.items + names.attributes
            try:
                hypotheses.parse(texts, names.items + names.attributes)
                found.append(model)
            except hypotheses.UnknownParameter as error:
                reasons[model] = error.reason
        if everything and not (found or named):  # for the best hint
            hypotheses.parse(texts, list(dict.fromkeys(everything)))
        if reasons and (named or not found):
            raise InputError(" ".join(f"In {m}, {why}" for m, why in list(reasons.items())[:3]))
        return found

    def _likelihood_ratio(self, test: _LikelihoodRatio) -> LikelihoodRatio:
        names, fit = test.likelihood_ratio, self.condition.fit
        check_names("model", names, fit)
        if len(names) != 2 or names[0] == names[1]:
            raise InputError("name two models: the special case, then the general one.")
        for name in names:
            if not fit[name].own:
                self._require_simple_sample(name)
        if any(fit[name].own for name in names):  # a trial checks what can be checked
            return LikelihoodRatio(
                special=names[0], general=names[1], nesting=None, holds=test.holds
            )
        if len({checked(EstimatorOptions, fit[name].keys).weight for name in names}) > 1:
            raise InputError("the two models have different priors. Give both the same `method`.")
        if len({checked(EstimatorOptions, fit[name].keys).missing_as_wrong for name in names}) > 1:
            raise InputError(
                "the two models see different responses. Give both the same `missing_as_wrong`."
            )
        special, general = map(self._model, names)
        wrong_q = {fit[name].keys.get("wrong_q", 0) for name in names}
        if len(wrong_q) > 1 or not (where := nesting_of(special, general)):
            if len(wrong_q) == 1 and nesting_of(general, special):
                raise InputError(f"name the special case first: [{names[1]}, {names[0]}].")
            raise InputError(
                f"{names[0]} is not nested in {names[1]}, as far as can be shown, so their "
                "likelihood ratio is not χ². Compare them by AIC or BIC, which every study does."
            )
        holds, generator = test.holds, self.condition.generate
        if holds is None and not generator.own and not any(wrong_q):
            holds = null_holds(special, general, key_checks.example_design(generator.keys))
        found = LikelihoodRatio(special=names[0], general=names[1], nesting=where, holds=holds)
        n_further = general.n_parameters - special.n_parameters
        if n_hidden := n_further - degrees_of_freedom(special, general):
            found["n_hidden"] = n_hidden
        return found
