"""Command lines, as the user's system writes them. On Windows a backslash is part of a path."""

import os
import re
import shlex

WINDOWS = os.name == "nt"


def command_line(*words: object) -> str:
    """To be pasted into a POSIX shell or, on Windows, into either cmd.exe or PowerShell."""
    return " ".join(map(_double_quoted if WINDOWS else shlex.quote, map(str, words)))


def _double_quoted(word: str) -> str:
    if re.fullmatch(r"[\w.:=+/\\-]+", word):  # not a comma, with which PowerShell makes a list
        return word
    # Only backslashes that come before a quotation mark are escapes.
    return '"' + re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""') + '"'


def quoting_hint(arguments: list[str]) -> str:
    """For an error message. Tab completion in PowerShell ends a folder's name with a backslash."""
    if WINDOWS and any(argument.count('"') == 1 for argument in arguments):
        return "\nOn Windows, a backslash before a closing quote spoils the argument. Leave it out."
    return ""


def split_words(line: str) -> list[str]:
    """At spaces, except within quotes."""
    reader = shlex.shlex(line, posix=True)
    reader.whitespace_split, reader.commenters = True, ""
    if WINDOWS:
        reader.escape = ""
    return list(reader)
