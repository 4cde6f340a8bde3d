"""Whether a repeated test's items worked alike at every occasion, as estimates of growth assume."""

from collections.abc import Iterator
from itertools import compress

import numpy as np

from simstudy.cdm.diagnostics.findings import Findings
from simstudy.cdm.fitted import Fitted
from simstudy.cdm.foundations.facets import OCCASION
from simstudy.data.names import listing
from simstudy.empirical.cautions import Caution
from simstudy.methods.fit_options import FitOptions
from simstudy.methods.statistics import Statistic, asked_for, by_name, statistic


def check(options: FitOptions) -> Statistic | None:
    """The user's own test of drift, or else a quick one. None if `dif` is switched off."""
    if by_name(options.statistics).get("dif", options.dif) is False:
        return None
    for asked in asked_for(options):
        if asked.name == "dif" and asked.options["by"] == OCCASION:
            return asked
    return statistic("dif", {"by": OCCASION, "screen": True})


def drifting(found: Findings, fitted: Fitted) -> np.ndarray:
    """Flags for the items that drift, but for those that the model allows to."""
    flags = np.array(found.values["flagged"])
    flags[[row.item for row in fitted.model.setting.rows if row.occasion is not None]] = False
    return flags


def cautions(found: Findings, fitted: Fitted) -> Iterator[Caution]:
    """It is about the attributes of the items that drift."""
    from simstudy.cdm.diagnostics.dif import SCREENED  # brings in SciPy

    if not (flags := drifting(found, fitted)).any():
        return
    setting, effects = fitted.model.setting, found.values["effect"]
    items, testable = list(compress(found.labels["item"], flags)), found.values["df"] > 0
    needed = setting.q_matrix[flags[[row.item for row in setting.rows]]].any(axis=0)
    advice = "Let them differ by occasion (items.differ) and compare."
    cut_short = flags.sum() >= SCREENED and np.isnan(effects[testable]).any()
    if cut_short or 2 * flags.sum() > testable.sum():
        needed[:] = True
        advice = (
            f"{'The check stopped at these, so there may be more. ' * bool(cut_short)}"
            "Check that each name stands for the same item at every occasion."
        )
    yield Caution(
        f"Drift in {listing(items, SCREENED)}: for the same mastery, the chance of a right answer "
        f"differs between occasions by up to {effects[flags].max():.2f}. The model takes that for "
        f"a change in mastery. {advice}",
        {"attribute": list(compress(setting.attribute_names, needed)), "item": items},
    )


def summary(found: Findings | str, fitted: Fitted) -> str:
    """A sentence for the report, from the findings or the reason for none."""
    if isinstance(found, str):
        return f"The items were not checked for drift between occasions: {found}."
    allowed = {row.item for row in fitted.model.setting.rows if row.occasion is not None}
    anchors = np.count_nonzero(np.delete(found.values["df"], list(allowed)))
    if not anchors:
        return (
            "No item is the same at two occasions, so growth compares each occasion's own "
            "meaning of mastery."
        )
    flagged = list(compress(found.labels["item"], drifting(found, fitted)))
    outcome = "None was found"
    if flagged:
        outcome = f"It was found in {listing(flagged, 8)}; dif=occasion lists every item's test"
    untested = np.isnan(found.values["p_adjusted"]) & (found.values["df"] > 0)
    if untested.any():
        names = listing(compress(found.labels["item"], untested), 8)
        outcome += f". The test failed for {names}; dif=occasion says why"
    return (
        f"Growth assumes that {anchors} items work alike at every occasion, so they were checked "
        f"for drift. {outcome}. A drift that all of an attribute's items share can pass for growth."
    )
