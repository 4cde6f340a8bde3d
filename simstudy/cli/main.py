"""The `simstudy` command: finds the subcommand and turns bad input into exit status 2."""

import atexit
import gc
import sys
from importlib import import_module

from simstudy.errors import InputError, RunError, unknown
from simstudy.shell import quoting_hint
from simstudy.streams import outlive_readers

# Each is a module of this package with `main(arguments)`; its docstring is its help.
COMMANDS = {
    "new": "copy a built-in study as the start of your own",
    "run": "run or continue a study, then print its tables",
    "submit": "hand a study to the batch system and return at once",
    "status": "show what is done, failed and left",
    "cancel": "stop a run and its batch jobs",
    "merge": "join runs of one study that were made on different machines",
    "report": "write a run's tables and figures in every format",
    "replay": "run one replication again, in this process",
    "plan": "find the sample size for a power or a classification accuracy",
    "fit": "analyse real data",
    "score": "score new persons by a saved fit",
    "example": "copy a simulated data set to try fit on",
    "paper": "regenerate the tables of Lin et al. and Zhang et al.",
    "list": "show the built-in studies, models and clusters",
}
KEPT = "Stored results are kept, and the same command continues from them."
HELP = {"-h", "--help"}


def usage() -> str:
    lines = "\n".join(f"  {name:8}{purpose}" for name, purpose in COMMANDS.items())
    return f"usage: simstudy COMMAND [key=value ...]\n\n{lines}\n\nMore: simstudy COMMAND --help"


def dispatch(command: str, arguments: list[str]) -> None:
    if command in HELP:
        print(usage())
    elif command == "--version":
        from importlib.metadata import version

        print("simstudy", version("simstudy"))
    elif command not in COMMANDS:
        raise unknown("command", command, COMMANDS)
    elif HELP.intersection(arguments):
        print(import_module(f"simstudy.cli.{command}").__doc__)
    else:
        import_module(f"simstudy.cli.{command}").main(arguments)


def main(argv: list[str] | None = None) -> int:
    if argv is None:
        # The libraries make many lasting objects, which are not worth searching for garbage.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
        outlive_readers()
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    try:
        dispatch(command, arguments)
        sys.stdout.flush()
    except InputError as error:
        print(f"simstudy: {error}{quoting_hint(arguments)}", file=sys.stderr)
        return 2
    except RunError as error:
        print(f"simstudy: {error}\n{KEPT}{quoting_hint(arguments)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        kept = f" {KEPT}" if command in ("run", "paper") else ""
        print(f"simstudy: interrupted.{kept}", file=sys.stderr)
        return 130
    return 0
