"""Checking users' keys against annotated signatures, with errors that name the key and the fix."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from simstudy.errors import InputError, unknown

M = TypeVar("M", bound=BaseModel)


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


@contextmanager
def under(key: str) -> Iterator[None]:
    """Puts `key` before the key that an error names."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{key}.{error}") from None


def checked(options: type[M], keys: Mapping[str, Any]) -> M:
    try:
        return options.model_validate(keys)
    except ValidationError as error:
        problems = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    problem = problems[0]
    key = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        raise InputError(f"{key}: {unknown('key', key, options.model_fields)}")
    if problem["type"] == "missing" and len(problem["loc"]) == 1:
        raise InputError(f"{key}: missing. Add it.")
    raise InputError(f"{key}: {problem['input']!r} will not do. {problem['msg']}.")


@cache
def options_of(constructor: Callable[..., Any]) -> type[Options]:
    """The keywords of an `__init__` after `self` and `setting`."""
    hints = get_type_hints(constructor)
    fields: dict[str, Any] = {
        name: (hints.get(name, Any), ... if p.default is p.empty else p.default)
        for name, p in list(inspect.signature(constructor).parameters.items())[2:]
    }
    return create_model("Options", __base__=Options, **fields)
