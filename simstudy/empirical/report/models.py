"""The section on the models: which is reported, and how well each fits."""

import numpy as np
import pandas as pd

from simstudy.criteria import CRITERIA
from simstudy.empirical.comparison import Comparison
from simstudy.empirical.report.cells import (
    p_value,
)
from simstudy.report.document import Number, Part, Table

_STATISTICS = {
    "n_parameters": ("Parameters", 0),
    "effective_parameters": ("Effective parameters", 1),
    "log_likelihood": ("Log-likelihood", 2),
    "deviance": ("Deviance", 2),
    **{name: (name.upper(), 2) for name in CRITERIA},
    "m2": ("M2", 2),
    "m2_df": ("M2 df", 0),
    "m2_p": ("M2 p", 3),
    "rmsea": ("RMSEA", 3),
    "rmsea_low": ("RMSEA, 90% lower", 3),
    "rmsea_high": ("RMSEA, 90% upper", 3),
    "srmsr": ("SRMSR", 3),
}


def parts(comparison: Comparison) -> list[Part]:
    """With the cautions on the whole fit and on items. The others stand under their tables."""
    tests = [_likelihood_ratio_table(comparison)] if len(comparison.likelihood_ratio) else []
    return [
        _choice(comparison),
        _sampling(comparison),
        *(c.text for c in comparison.fit.caution_details if c.about.keys() <= {"item"}),
        *comparison.left_out,
        _statistics_table(comparison),
        *tests,
    ]


def _choice(comparison: Comparison) -> str:
    how = "posterior mode" if comparison.fit.options.method == "pm" else "maximum likelihood"
    text = f"The model reported in full is {comparison.chosen}, fitted by {how}."
    if len(comparison.fits) == 1:
        return text
    if comparison.criterion:
        return f"{text} It has the lowest {comparison.criterion.upper()}."
    if (best := comparison.best("bic")) != comparison.chosen:
        return f"{text} BIC prefers {best}; choose=bic reports on that one."
    return f"{text} It has the lowest BIC."


def _sampling(comparison: Comparison) -> str:
    observations, text = comparison.fit.fitted.observations, ""
    if observations.weights is not None:
        text = "Estimates, shares and means use the sampling weights; counts of persons do not. "
    if observations.sampling:
        text += (
            f"Standard errors allow for the {observations.sampling}, and intervals use t on "
            f"{observations.df:,.0f} degrees of freedom. Joint tests use F. "
        )
    if observations.nests is None:
        text += (
            "Persons are taken to be independent. If they were sampled or treated in classes or "
            "schools, standard errors are too small: name that column, as nested_in=COLUMN."
        )
    return text.strip()


def _statistics_table(comparison: Comparison) -> Table:
    tidy, several = comparison.comparison, len(comparison.fits) > 1
    best = {name: comparison.best(name) for name in comparison.fit.criteria if name != "deviance"}
    shown = {name: look for name, look in _STATISTICS.items() if name in tidy}
    cells = {
        model: [
            Number(row[name], digits=digits, bold=several and best.get(name) == model)
            for name, (_, digits) in shown.items()
        ]
        for model, row in tidy.iterrows()
    }
    frame = pd.DataFrame(cells, pd.Index([label for label, _ in shown.values()], name="Index"))
    frame.loc["M2 p"] = [p_value(p) if p < 0.001 else Number(p) for p in tidy["m2_p"]]
    searches = [fit.search for fit in comparison.fits.values()]
    frame.loc["Starts at this maximum"] = [f"{s.n_at_best} of {s.n_climbed}" for s in searches]
    notes = [f"N = {comparison.fit.n_persons:,} persons."]
    for model in dict.fromkeys(best.values()) if several else ():
        own = ", ".join(name.upper() for name in best if best[name] == model)
        notes.append(f"Lowest {own}: {model}.")
    if "effective_parameters" in tidy:
        notes.append("The criteria count effective parameters: the sum of the design effects.")
    if several and (why := comparison.why_no_likelihood_ratio):
        notes.append(f"No likelihood-ratio tests: {why}. Use the criteria, or a Wald test.")
    reasons: dict[tuple[str, str], list[str]] = {}
    for model, fit in comparison.fits.items():
        notes += [f"{model} did not converge."] * (not fit.converged)
        for pair in fit.unavailable.items():
            reasons.setdefault(pair, []).append(model)
    for (name, reason), models in reasons.items():
        which = f" for {', '.join(models)}" * (len(models) < len(tidy))
        notes.append(f"No {name.upper()}{which}: {reason}.")
    return Table("comparison", "Relative and absolute fit", frame, notes, data=tidy.reset_index())


def _likelihood_ratio_table(comparison: Comparison) -> Table:
    tidy = comparison.likelihood_ratio
    marks = np.where(tidy["boundary"], "a", "")
    cells = {
        "χ²": [Number(chi2, digits=2, mark=m) for chi2, m in zip(tidy["chi2"], marks, strict=True)],
        "df": tidy["df"].tolist(),
        "p": tidy["p"].map(p_value).tolist(),
    }
    stub = pd.MultiIndex.from_frame(tidy[["model", "against"]], names=["Model", "Against"])
    notes = ["A small p rejects the first model, which is a special case of the second."]
    boundary = (
        "ᵃ The special case lies on a boundary, or the second model has empty classes. The "
        "statistic is then not χ², and p may be far too large or too small."
    )
    if "p_bootstrap" in tidy:
        cells["Bootstrap p"] = tidy["p_bootstrap"].map(p_value).tolist()
        notes.append(f"{boundary} The bootstrap's p is from samples drawn from the special case.")
    elif tidy["boundary"].any():
        notes.append(f"{boundary} bootstrap=999 gives a valid one.")
    if (tidy["chi2"] < -0.05).any():
        notes.append("A negative χ² means that the second missed its maximum: try more starts.")
    if any(fit.options.method == "pm" for fit in comparison.fits.values()):
        notes.append("At a posterior mode the test is approximate.")
    title = "Likelihood-ratio tests"
    return Table("likelihood_ratio", title, pd.DataFrame(cells, stub), notes, data=tidy)
