"""Responses from files, DataFrames or arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from simstudy.cdm.foundations.steps import from_scores
from simstudy.data.cells import as_text
from simstudy.data.covariates import as_columns, with_covariates
from simstudy.data.dataset import Dataset
from simstudy.data.formats.files import check_file_options, names_a_file
from simstudy.data.options import READ_OPTIONS, ReadOptions, as_list
from simstudy.data.q_matrix import waves
from simstudy.data.q_matrix.sources import read_q_matrix
from simstudy.data.responses import selection
from simstudy.data.responses.arrays import from_arrays, from_plain_frame
from simstudy.data.responses.assembly import Source, from_tables
from simstudy.data.responses.occasions import find_occasion
from simstudy.data.sampling import given_values, named_columns, with_sampling
from simstudy.errors import InputError, check_names


def read_responses(
    responses: Any,
    q_matrix: Any,
    covariates: Any = None,
    levels: Mapping[str, list[str]] | None = None,
    sequential: bool = False,
    forms: Sequence[Sequence[str]] = (),
    **options: Any,
) -> Dataset:
    """Read a test. `options` are the fields of `ReadOptions`.

    `responses` is a file, a DataFrame, an array, or a list or mapping of files or DataFrames with
    one per occasion. `covariates` are column names, a DataFrame or an array. `levels` are the
    categories of a saved fit's covariates, baseline first. `sequential` allows scores above 1
    where the Q-matrix has no steps. A table may lack items if it names all those of one of `forms`.
    """
    check_names("option", options, READ_OPTIONS)
    settings = ReadOptions(**options)
    if settings.drop_missing not in (None, True, False):
        raise InputError("give true or false.", key="drop_missing")
    sources = _sources(responses, settings)
    q_sources, by_occasion = waves.several(q_matrix) or [q_matrix], None
    check_file_options(settings, list((sources or {}).values()), q_sources[0])
    if q_sources[0] is not q_matrix:
        # Files are paired in the order given, which need not be that of time.
        labels = q_matrix if isinstance(q_matrix, Mapping) else sources or ()
        by_occasion = waves.Waves(q_sources, list(map(str, labels)), settings)
        q_matrix = by_occasion.joined
    names = as_list(covariates) if isinstance(covariates, str | list | tuple) else []
    by_name = isinstance(covariates, str | list | tuple) and all(isinstance(n, str) for n in names)
    no_options = not by_name and all(value is None for value in vars(settings).values())
    groups = {}
    # The times are settled with the occasions that stay.
    reading = settings if settings.drop_occasions is None else replace(settings, times=None)
    values: dict[str, Any] = {}
    if sources is None:
        dataset = from_arrays(responses, q_matrix, reading, sequential)
        q_names = dataset.item_names
    elif no_options and (plain := from_plain_frame(responses, q_matrix)):
        dataset, q_names = plain, plain.item_names
    else:
        q = read_q_matrix(q_matrix, settings.q_sheet, settings.encoding)
        q_names = list(q.index)
        columns = {"covariates": names if by_name else [], "group": as_list(settings.group)}
        columns |= {option: [name] for option, name in named_columns(settings).items()}
        own_items = by_occasion.own_items(list(sources)) if by_occasion else {}
        keeps_order = isinstance(responses, Mapping)
        dataset, by_option = from_tables(
            sources, q, reading, columns, keeps_order, own_items, sequential, forms
        )
        values = {name: column for own in by_option.values() for name, column in own.items()}
        covariates = by_option["covariates"] if by_name else covariates
        groups = {str(name): column for name, column in by_option["group"].items()}
    dataset = by_occasion.added_to(dataset) if by_occasion else dataset
    for_saved_fit = levels is not None
    if settings.drop_occasions is not None:
        dataset = selection.without_occasions(dataset, settings, keep_name=for_saved_fit)
    if settings.drop_items is not None:
        dataset = selection.without_items(dataset, settings, q_names, keep_places=for_saved_fit)
    if settings.drop_missing:
        covariates = {} if covariates is None else as_columns(covariates, dataset)
        sampling = given_values(dataset, settings)
        dataset, kept = selection.complete_persons(
            dataset, values | covariates | sampling, settings
        )
        covariates, groups, values, sampling = (
            {name: selection.of_persons(column, kept) for name, column in own.items()}
            for own in (covariates, groups, values, sampling)
        )
        settings = replace(settings, **sampling)
    if sequential and dataset.steps is None:
        steps = from_scores(dataset.responses, dataset.q_matrix, dataset.item_names)
        dataset = replace(dataset, steps=steps)
    dataset = with_covariates(dataset, covariates, groups, settings, levels)
    dataset = with_sampling(dataset, settings, values)
    given = [*(sources or {}).values(), *q_sources, *[settings.key] * names_a_file(settings.key)]
    given.append(settings.covariate_file)
    paths = [Path(source).expanduser() for source in given if isinstance(source, str | Path)]
    return replace(dataset, files=paths) if paths else dataset


def _sources(responses: Any, options: ReadOptions) -> dict[str, Source] | None:
    """The tables by the names of their occasions, or None for an array."""
    if isinstance(responses, Source):
        return {"": responses}
    if isinstance(responses, Mapping):
        return {str(label): source for label, source in responses.items()}
    if not (isinstance(responses, list | tuple) and responses and isinstance(responses[0], Source)):
        return None
    files = [Path(source).resolve() for source in responses if isinstance(source, str | Path)]
    for file in (file for file in files if files.count(file) > 1):
        raise InputError(f"{file.name} is given twice. Give each occasion its own file.")
    labels = [Path(s).stem if isinstance(s, str | Path) else "" for s in responses]
    given = [as_text(name) for name in as_list(options.occasions)]
    found = [find_occasion(name, labels) for name in given]
    # The user's names are the files' in turn, unless one of them points to another file.
    in_turn = all(label in (None, own) for label, own in zip(found, labels, strict=False))
    if in_turn and len(given) == len(labels):
        labels = given
    if len(set(labels)) < len(labels):
        labels = [str(position + 1) for position in range(len(labels))]
    return dict(zip(labels, responses, strict=True))
