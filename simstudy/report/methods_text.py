"""A study's methods in the order of Morris et al.: aims, data, estimands, methods, performance."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

import pandas as pd
import pyarrow as pa

from simstudy.report import citations
from simstudy.report.document import Part, Table
from simstudy.report.numbers import as_text
from simstudy.report.summaries.item_tests import is_itemwise
from simstudy.report.summaries.run_summaries import Summaries
from simstudy.report.tables.labels import Labels, in_a_sentence
from simstudy.report.tables.study_tables import STARTS, pairings
from simstudy.study.folder import RunFolder
from simstudy.study.progress import counted

MAX_VALUES = 12  # of a list, or of a setting that varies
_LOOKUP = "._by_"  # a folder's study lists values under such keys, by condition or by level


def progress(folder: RunFolder, fits: pa.Table) -> str:
    """The size of the study, and how much of it is missing."""
    groups = fits.group_by(["condition", "model"]).aggregate([([], "count_all")]).to_pylist()
    stored = {(group["condition"], group["model"]): group["count_all"] for group in groups}
    missing = sum(
        max(entry["replications"] - stored.get((condition, model), 0), 0)
        for condition, entry in folder.design["conditions"].items()
        for model in entry["planned"]
    )
    sizes = [(len(folder.conditions), "condition"), (len(folder.models), "model")]
    text = ", ".join(counted(*size) for size in [*sizes, (fits.num_rows, "fit")])
    if folder.design["precision"]:
        return text if folder.provenance["sessions"][-1]["finished"] else f"{text}; unfinished"
    return f"{text}; unfinished, with {counted(missing, 'fit')} to go" if missing else text


def methods_summary(summaries: Summaries, labels: Labels) -> list[Part]:
    folder = summaries.folder
    conditions = folder.design["conditions"]
    aim = "Not stated: the study file has no description."
    generators = {name: entry["generate"] for name, entry in conditions.items()}
    generator = _settings(folder, generators, folder.study.get("generate"))
    written = folder.study.get("fit")
    fitted = [
        (labels.level("model", model), *setting)
        for model in summaries.models
        for setting in _settings(
            folder,
            {n: e["fit"][model] for n, e in conditions.items() if model in e["fit"]},
            written.get(model) if isinstance(written, Mapping) else None,
        )
    ]
    models = [labels.level("model", model) for model in summaries.models]
    cited = citations.text(summaries)
    return [
        f"Aims. {folder.study.get('description') or aim}",
        f"Data. {_design(summaries, labels)}",
        *_settings_table("generator", "The generator", generator, []),
        f"Estimands. {_estimands(summaries, labels)}",
        f"Methods. The models fitted to each data set: {', '.join(models)}.",
        *_settings_table("methods", "The fitted models", fitted, ["Model"]),
        *([f"Sources. {cited}"] if cited else []),
        f"Performance. {_performance(summaries)}",
        f"Seeds and versions. {_provenance(folder)}",
    ]


def _design(summaries: Summaries, labels: Labels) -> str:
    folder = summaries.folder
    levels = {
        f: [labels.level(f, as_text(each.get(f))) for each in folder.conditions.values()]
        for f in folder.factors
    }
    factors = " × ".join(
        f"{in_a_sentence(labels.heading(factor))} ({_listed(own)})"
        for factor, own in levels.items()
    )
    size = counted(len(folder.conditions), "condition")
    text = f"The study has {size}, from {factors}." if factors else f"The study has {size}."
    stored = summaries.fits.groupby("condition")["replication"].nunique()
    if len(stored):
        least, most = stored.min(), stored.max()
        count = counted(most, "replication")
        text += f" Each has {count if least == most else f'{least:,} to {count}'}."
    if folder.study.get("plan"):
        text += " A search for a sample size chose which to run, and how often."
    elif precision := folder.design["precision"]:
        target = ", ".join(f"{key} = {_value(value)}" for key, value in precision.items() if value)
        text += f" Their number was set by a target precision ({target})."
    return text


def _settings(folder: RunFolder, steps: Mapping[str, Any], written: Any) -> list[tuple[str, str]]:
    """Each key of a generator or estimator, with its value or how that varies over conditions."""
    # A step's record leaves out what equals a default, which the study file may spell out.
    values = {
        key: {name: _written(value, folder.conditions[name]) for name in steps}
        for key, value in (_flat(written) if isinstance(written, Mapping) else ())
        if key.partition(".")[0] not in ("_target_", "pair") and _LOOKUP not in f".{key}"
    }
    for condition, step in steps.items():
        keys = {"function": step["target"], **step["keys"]} if step["target"] else step["keys"]
        for key, value in _flat(keys):
            values.setdefault(key, dict.fromkeys(steps, "default"))[condition] = _value(value)
    texts = {key: _variation(folder, by_condition) for key, by_condition in values.items()}
    return [(key, text) for key, text in texts.items() if text != "default"]


def _written(value: Any, levels: Mapping[str, Any]) -> str:
    references = {f"${{grid.{factor}}}": as_text(level) for factor, level in levels.items()}
    return references.get(str(value), "default") if "${" in str(value) else _value(value)


def _variation(folder: RunFolder, values: Mapping[str, str]) -> str:
    """The values by the one or two factors that settle them."""
    distinct = list(dict.fromkeys(values.values()))
    if len(distinct) == 1:
        return distinct[0]
    for factors in (*combinations(folder.factors, 1), *combinations(folder.factors, 2)):
        levels = [", ".join(as_text(folder.conditions[n].get(f)) for f in factors) for n in values]
        pairs = list(dict.fromkeys(zip(levels, values.values(), strict=True)))
        if len(pairs) == len(set(levels)):
            if all(level == value for level, value in pairs):
                return f"the level of {factors[0]}"
            listed = _listed([f"{value} ({level})" for level, value in pairs], "; ")
            return f"by {' and '.join(factors)}: {listed}"
    return "varies with the condition (see study.yaml)"


def _flat(keys: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in keys.items():
        if isinstance(value, Mapping) and 0 < len(value) <= MAX_VALUES:
            yield from _flat(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}".removesuffix(".kind"), value


def _value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{counted(len(value), 'value')} (see study.yaml)"
    if not isinstance(value, list):
        return as_text(value)
    if any(isinstance(item, list | Mapping) for item in value):
        return f"{counted(len(value), 'row')} (see study.yaml)"
    return _abridged([as_text(item) for item in value], ", ") or "none"


def _listed(values: list[Any], separator: str = ", ") -> str:
    return _abridged(list(dict.fromkeys(map(as_text, values))), separator)


def _abridged(texts: list[str], separator: str) -> str:
    more = [f"… ({len(texts)} in all)"] if len(texts) > MAX_VALUES else []
    return separator.join(texts[:MAX_VALUES] + more)


def _settings_table(name: str, title: str, rows: list[Any], outer: list[str]) -> list[Table]:
    frame = pd.DataFrame(rows, columns=[*outer, "Setting", "Value"]).set_index([*outer, "Setting"])
    notes = ["A setting that is not listed has its default."]
    return [Table(f"design_{name}", title, frame, notes)] if rows else []


def _estimands(summaries: Summaries, labels: Labels) -> str:
    paired = summaries.blocks[summaries.blocks["bias_n"] > 0]
    blocks = [
        f"{in_a_sentence(labels.level('block', block))} ({size})"
        for block, size in _sizes(summaries).items()
    ]
    sentences = [f"The generating values of {_listed(blocks)}."] if blocks else []
    sentences += pairings(summaries.folder, paired, labels)
    if len(summaries.classification):
        sentences.append("Persons' attribute profiles were a target of classification.")
    if summaries.crossfit["model"].nunique() > 1:
        sentences.append("The generating model was a target of selection.")
    if len(tests := summaries.tests["test"]):
        names = [labels.level("test", test) for test in tests]
        sentences.append(f"The null hypotheses of these tests: {_listed(names)}.")
    stored = summaries.measures["measure"][~is_itemwise(summaries.measures)].unique()
    if others := [labels.level("measure", name) for name in stored if name != STARTS]:
        sentences.append(f"Also recorded: {_listed(others)}.")
    return " ".join(sentences) or "No result is stored yet."


def _sizes(summaries: Summaries) -> dict[str, str]:
    """Block -> how many generating values a data set has that some model estimates."""
    cell, each = ["block", "condition", "model"], summaries.parameters
    with_truth = each[each["bias_n"] > 0].groupby(cell, sort=False).size()
    # Where the Q-matrix is drawn anew, the names over all replications outnumber those of one.
    in_a_fit = summaries.blocks.set_index(cell)["n_parameters"].reindex(with_truth.index)
    sizes = with_truth.clip(upper=in_a_fit).groupby(cell[:2], sort=False).max()
    spans = sizes.groupby("block", sort=False).agg(["min", "max"])
    return {
        str(block): (f"{least:,} to " if least < most else "") + counted(most, "parameter")
        for block, least, most in spans.itertuples()
    }


def _performance(summaries: Summaries) -> str:
    outcomes = summaries.outcomes
    failed, stalled, boundary = (
        outcomes[count].sum() for count in ("n_failed", "n_not_converged", "n_on_boundary")
    )
    fits = counted(len(summaries.fits), "fit")
    left_out = "the failed ones" if summaries.include_unconverged else "these"
    fates = f"Of {fits}, {failed:,} failed and {stalled:,} did not converge"
    fates += f"; {left_out} are left out." if failed + stalled else "."
    return (
        "The notes to the tables define the measures. Monte Carlo standard errors follow Morris, "
        "White and Crowther (2019); those of a block allow "
        "for the correlation between its parameters. Unless a table fixes its decimals, results "
        f"are rounded to the first or second digit of their error. {fates} Of those used, "
        f"{boundary:,} had an estimate on a boundary. No data set was drawn again."
    )


def _provenance(folder: RunFolder) -> str:
    software = [
        ", ".join(f"{name} {version}" for name, version in session["packages"].items())
        + f" on Python {session['python']} ({session['platform']})"
        for session in folder.provenance["sessions"]
    ]
    seed = (
        f"The seed was {folder.design['seed']}. Each replication has its own random streams, "
        "derived from the seed, its design and its number."
    )
    return f"{seed} Computed with {_listed(software, '; and with ')}." if software else seed
