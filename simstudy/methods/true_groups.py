"""True values for a fit that has parameters by group or occasion where the generator has not."""

from collections.abc import Iterator

import numpy as np

from simstudy.cdm.fitted import Fitted
from simstudy.cdm.foundations.facets import overlapping_rows
from simstudy.methods.design import Design
from simstudy.study.contracts import Truth


def true_values(fitted: Fitted, truth: Truth) -> dict[str, float]:
    """For the fit's parameters that the truth names otherwise, or only implies."""
    if not isinstance(design := truth.extra.get("design"), Design):
        return {}
    found = dict(_of_items(fitted, design)) if fitted.model.setting.layout else {}
    found.update(_of_groups(fitted, design))
    return {name: value for name, value in found.items() if name not in truth.parameters}


def _of_items(fitted: Fitted, design: Design) -> Iterator[tuple[str, float]]:
    """A row that lies within one of the generator's has that one's values."""
    setting, (rows, true_rows) = (
        fitted.model.setting,
        overlapping_rows(fitted.model.setting, design.setting),
    )
    within = np.bincount(rows)[rows] == 1
    true_names = {
        setting.item_names[row]: design.setting.item_names[true_row]
        for row, true_row in zip(rows[within], true_rows[within], strict=True)
    }
    for block in fitted.model.items.report(fitted.model.split(fitted.x[None])[0]):
        for name, target in zip(block.names(), block.targets, strict=True):
            row = target if target in true_names else target.rpartition(",")[0]
            true_name = f"{block.name}[{true_names.get(row)}{target.removeprefix(row)}]"
            if true_name in design.truth:
                yield name, design.truth[true_name]


def _of_groups(fitted: Fitted, design: Design) -> Iterator[tuple[str, float]]:
    """Each group has the generator's values if that has no groups, and its implied shares."""
    part, true = fitted.model.attributes, design.attributes
    covariates = part.setting.covariate_names
    needed = true.setting.covariate_names if true.uses_covariates else ()
    if not set(needed) <= set(covariates):
        return
    columns = [covariates.index(name) for name in needed]
    for level, names in part.names_by_group(fitted.model.split(fitted.x)[1]):
        values = design.implied_shares(level[columns]) if needed else design.truth
        yield from ((name, values[plain]) for name, plain in names.items() if plain in values)
