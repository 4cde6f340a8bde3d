"""The errors that the command line reports without a traceback, and the checks that word them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from pydantic import BaseModel

M = TypeVar("M", bound="BaseModel")


class InputError(ValueError):
    """Bad input. The message says where, why and what to do.

    `key` is the setting at fault, such as `generate.items.guess`, or empty. `reason` is the rest.
    """

    def __init__(self, reason: str = "", key: str = "") -> None:
        super().__init__(f"{key}: {reason}" if key else reason)
        self.reason, self.key = reason, key


class MissingKey(InputError):
    """A key that has no default was left out."""


class RunError(RuntimeError):
    """A study could not go on: a full disk, a refused job, a lost scheduler. Its results stay."""


class FitCaution(UserWarning):
    """A fit's figures may mislead. A study repeats this beside every result that rests on it."""


@contextmanager
def under(key: str) -> Iterator[None]:
    """An InputError raised within this is about `key`, or about its own key inside that."""
    try:
        yield
    except InputError as error:
        raise InputError(error.reason, ".".join(filter(None, (key, error.key)))) from None


def nearest_hint(name: object, known: Iterable[str]) -> str:
    """A sentence to append, or nothing if no known name is near."""
    near = get_close_matches(str(name).lower(), known, n=1)
    return f" Did you mean '{near[0]}'?" if near else ""


def unknown(what: str, name: object, known: Iterable[str], key: str = "") -> InputError:
    """The error for a name that is not among the known ones, with the nearest as a hint."""
    choices = list(known)
    hint, listed = nearest_hint(name, choices), ", ".join(choices) or "none"
    return InputError(f"unknown {what} '{name}'.{hint} Choose from: {listed}.", key)


def check_names(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(what, name, known)


def checked(model: type[M], given: Mapping[str, Any]) -> M:
    """The pydantic model of these keys, or an InputError about the first that is wrong."""
    from pydantic import ValidationError

    known = [field.alias or name for name, field in model.model_fields.items()]
    for key in given:  # first, as a misspelt key is also a missing one
        if key not in known:
            raise unknown("key", key, known, key=key)
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
    key = str(problem["loc"][0])  # the rest of the location names the members of unions
    if problem["type"] == "missing" and len(problem["loc"]) == 1:
        raise MissingKey("missing. Add it.", key)
    rule = problem["msg"].removeprefix("Value error, ").replace("dictionary", "mapping")
    raise InputError(f"{rule[0].lower()}{rule[1:]}, not {problem['input']!r:.80}.", key)
