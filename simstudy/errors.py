"""The errors that the command line reports without a traceback."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message says where, why and what to do."""


def unknown(what: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest as a hint."""
    choices = list(known)
    near = get_close_matches(str(name).lower(), choices, n=1)
    hint = f" Did you mean '{near[0]}'?" if near else ""
    listed = ", ".join(choices) or "none"
    return InputError(f"unknown {what} '{name}'.{hint} Choose from: {listed}.")


def check_names(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise unknown(what, name, known)


class RunError(RuntimeError):
    """A study could not go on: a full disk, a refused job, a lost scheduler. Its results stay."""
