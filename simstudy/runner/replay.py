"""One replication again, in this process. Unlike loading a run, this runs the study's code."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.blas import threadpool_limits
from simstudy.config.steps import stored_step
from simstudy.errors import InputError, check_names, unknown
from simstudy.methods.export import export
from simstudy.study.batches import tables
from simstudy.study.contracts import Truth
from simstudy.study.design import Condition
from simstudy.study.folder import RunFolder
from simstudy.study.replication import FAILURES, Replicator, describe, own_random_state
from simstudy.usercode.collector import Collector
from simstudy.usercode.snapshot import Code, installed
from simstudy.usercode.targets import PASSED, TARGET, function_name, targets


@dataclass(frozen=True)
class Replay:
    data: Any  # None if the generator failed
    truth: Truth | None
    fits: pd.DataFrame
    estimates: pd.DataFrame
    measures: pd.DataFrame
    errors: list[BaseException]  # with their tracebacks
    edited: list[str]  # the user's files that are not as they were in the run

    def export(self, folder: str | PathLike[str]) -> list[Path]:
        """Writes the data and the truth as files for R or Latent GOLD."""
        if self.truth is None:
            raise InputError("export: the generator failed, so there are no data.")
        return export(self.data, self.truth, Path(folder))


def replay(
    run: str | PathLike[str],
    condition: str | None,
    replication: int | str,
    models: Iterable[str] | None,
    functions: Iterable[Callable[..., Any]],
) -> Replay:
    folder = RunFolder(run)
    name = _condition_name(folder, condition)
    record = dict(folder.design["conditions"][name])
    if not str(replication).isdecimal() or int(replication) < 1:
        raise InputError(f"replication: give a whole number from 1, not {replication!r}.")
    if models is not None:
        models = [models] if isinstance(models, str) else list(models)
        check_names("model", models, record["fit"])
        record["fit"] = {model: record["fit"][model] for model in models}
    code, edited = _snapshot(folder, record, functions)
    rebuilt = Condition(
        name,
        record["levels"],
        record["replications"],
        stored_step("generate", record["generate"]),
        {model: stored_step("fit", step) for model, step in record["fit"].items()},
        {measure: stored_step("measures", step) for measure, step in record["measures"].items()},
    )
    errors: list[BaseException] = []
    with installed(code), own_random_state():
        try:
            replicator = Replicator(folder.design["seed"], rebuilt, on_error=errors.append)
        except FAILURES as error:
            raise InputError(f"cannot import the study's code: {describe(error)}") from error
        with threadpool_limits(1):
            outcomes = [o for o in replicator.run(int(replication), list(rebuilt.fit)) if o]
            data = truth = None
            with suppress(*FAILURES):  # already among the errors
                data, truth = replicator.generate(int(replication))
    stored = tables(outcomes, {name: rebuilt}, folder.design["factors"])
    fits, estimates, measures = (table.to_pandas() for table in stored.values())
    return Replay(data, truth, fits, estimates, measures, errors, edited)


def _condition_name(folder: RunFolder, given: str | None) -> str:
    names = list(folder.conditions)
    if given is None and len(names) == 1:
        return names[0]
    for name in names:
        if sorted(name.split(",")) == sorted(str(given).split(",")):
            return name
    if given is None:
        raise InputError(f"condition is missing. Give one, such as condition={names[0]}")
    raise unknown("condition", given, names[:20])


def _snapshot(
    folder: RunFolder, record: dict[str, Any], functions: Iterable[Callable[..., Any]]
) -> tuple[Code, list[str]]:
    """The user's files where they were, so that a repair can be tried; else the run's copy."""
    records = [record["generate"], *record["fit"].values(), *record["measures"].values()]
    written = [({TARGET: r["target"]} if r["target"] else {}) | r["keys"] for r in records]
    home = folder.path.absolute()
    if original := folder.design["code_folder"]:
        copies = (folder.path / "code").iterdir()
        if all((Path(original) / copy.name).exists() for copy in copies):
            home = Path(original)
    functions = list(functions)
    passed: dict[str, Any] = {}
    for step, keys in zip(records, written, strict=True):
        for target in (target for target in targets(keys) if target.startswith(PASSED)):
            passed |= _passed_as(target, step["code"], functions)
    collector, edited = Collector(home, passed), set()
    for step, keys in zip(records, written, strict=True):
        now = collector.collect(keys)
        edited |= {file for file, _ in now.items() ^ step["code"].items()}
    return collector.code, sorted(edited)


def _passed_as(target: str, code: dict[str, str], functions: list[Any]) -> dict[str, Any]:
    """The function of the target's name. Among lambdas and partials, the digest decides."""
    from simstudy.usercode.passed_functions import Passed

    name = target.rpartition(".")[2]
    named = [f for f in functions if function_name(f) == name]
    named.sort(key=lambda f: Passed(f).digest not in code.get(f"{name}()", ""))
    return {target: named[0]} if named else {}
