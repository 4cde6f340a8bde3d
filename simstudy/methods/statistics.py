"""Statistics as users ask for them, built-in and their own alike."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from simstudy.cdm import diagnostics
from simstudy.cdm.diagnostics.findings import Findings
from simstudy.cdm.estimation.search import one_thread
from simstudy.cdm.fitted import Fitted
from simstudy.errors import InputError, checked, under, unknown
from simstudy.methods.fit_options import FitOptions
from simstudy.methods.options import options_of
from simstudy.usercode.targets import TARGET, function_name, load


@dataclass(frozen=True)
class Statistic:
    """A function with checked options. Every statistic is computed through `of`."""

    name: str
    function: Callable[..., Findings]
    options: Mapping[str, Any]

    def of(self, fitted: Fitted) -> Findings:
        with one_thread():
            found = self.function(fitted, **self.options)
        if not isinstance(found, Findings):
            raise TypeError(
                f"{self.name} must return simstudy.Findings, not {type(found).__name__}."
            )
        return found


def built_in(name: str) -> Callable[..., Findings]:
    if name not in diagnostics.STATISTICS:
        raise unknown("statistic", name, diagnostics.STATISTICS)
    function = diagnostics.STATISTICS[name].function
    return pkgutil.resolve_name(f"{diagnostics.__name__}.{function}")


def option_names(function: Callable[..., Findings]) -> list[str]:
    return list(inspect.signature(function).parameters)[1:]


def statistic(name: str, spec: Any = True, information: str = "observed") -> Statistic:
    """`spec` is true, the first option's value or a mapping of options; or a user's function.

    `information` is the fit's, and the default of an option of that name.
    """
    if not str(name).isidentifier():
        raise InputError(f"{name!r} cannot name a statistic. Use letters, digits and _.")
    if callable(spec):
        spec = {TARGET: spec}
    keys = dict(spec) if isinstance(spec, Mapping) else {}
    function = keys.pop(TARGET, None) or built_in(name)
    with under(name):
        function = load(function) if isinstance(function, str) else function
        if not isinstance(spec, Mapping) and spec is not True:
            if not (names := option_names(function)):
                raise InputError(f"{spec!r} will not do. Give true or false.")
            keys = {names[0]: spec}
        if "information" in option_names(function):
            keys.setdefault("information", information)
        return Statistic(name, function, dict(checked(options_of(function, 1), keys)))


def by_name(asked: Any) -> dict[str, Any]:
    """A name, a function, a list of them or a mapping -> name: spec."""
    if asked is None or isinstance(asked, Mapping):
        return dict(asked or {})
    several = asked if isinstance(asked, list | tuple) else [asked]
    return dict((function_name(one), one) if callable(one) else (str(one), True) for one in several)


def asked_for(options: FitOptions, usual: Iterable[str] = ()) -> list[Statistic]:
    """The `usual` ones unless they are switched off, and those that the options name."""
    keys = {name: spec for name in diagnostics.STATISTICS if (spec := vars(options).get(name))}
    asked = dict.fromkeys(usual, True) | keys | by_name(options.statistics)
    return [
        statistic(name, spec, options.information)
        for name, spec in asked.items()
        if spec is not False and spec is not None
    ]
