"""What the text of Lin, Xing & Park (2020) states. The cells of its tables were not available."""

import math
from collections.abc import Iterator

import pandas as pd

from .studies import GROWTH_MODELS, LIN_MODELS, Runs, study1, where
from .verdicts import Claim, Ours, above, below, hanging

_DATA = "Stand-in: the data. Ours is the mean in Study I (conditional model, N = 1000)."
_FIRST = (
    "Stand-ins: the item parameters, difficulties and growth, three of the four treatment effects, "
    "and the intercept SD under shared effects."
)
_TRUTH = (
    "Stand-in: the true value, by which %bias divides. The floor is the %bias that Monte Carlo "
    "noise alone gives."
)
_SECOND = "Stand-ins: the Q-matrix and every true value but the SDs."
_MISFITTED = {"f": "item f", "d": "item d", "intercept": "attribute difficulty"}


def claims(runs: Runs, effects: str) -> dict[str, list[Claim]]:
    """Under one reading of the random effects."""
    return {
        "Real data (Tables 1–4)": list(_real_data(runs, effects)),
        "Study I (Tables 5, 6)": list(_study1(runs, effects)),
        "Cross-fitting: the generating model's lead (Table 7)": list(_leads(runs, effects)),
        "Cross-fitting: RDINA with covariate on conditional data (Table 7)": list(
            _misfit(runs, effects)
        ),
        "Study II (Tables 9, 10)": list(_study2(runs, effects)),
    }


def _lowest_pc(summary: pd.DataFrame) -> Ours:
    attributes = summary[~summary["target"].isin(["attribute mean", "profile"])]
    return Ours.of(attributes.sort_values("pc"), "pc")


def _real_data(runs: Runs, effects: str) -> Iterator[Claim]:
    run, cell = runs["lgcdm_study1"], {"effects": effects, "generating": "conditional"}
    quality, blocks = where(run.classification(), **cell), where(run.recovery(), **cell)
    for what, paper, ours in (
        ("Lowest P_c of an attribute", "above .91", _lowest_pc(quality)),
        ("P_c of attribute 2", ".96", Ours.of(where(quality, target="A2"), "pc")),
        ("λ of attribute 1", ".70", Ours.of(where(quality, target="A1"), "lambda")),
        ("Mean guess", ".22", Ours.of(where(blocks, block="guess"), "mean")),
        ("Mean slip", ".36", Ours.of(where(blocks, block="slip"), "mean")),
    ):
        yield hanging(what, paper, ours, _DATA)
    rows = where(
        run.recovery("parameter"), **cell, parameter="covariate_on_intercept[A4,treatment]"
    )
    what, circular = "Treatment effect on attribute 4", "Our true value is taken from this figure."
    yield hanging(what, "0.24", Ours.of(rows, "mean"), circular)
    stand_in = "Stand-in: the data. The regenerated Table 2 has the prevalences of one sample."
    yield hanging("Lowest prevalence", "above .50", Ours(), stand_in)


def _percent_bias(what: str, paper: str, rows: pd.DataFrame) -> Claim:
    what = f"%Bias of {what} (floor {rows['percent_bias_floor'].mean():.1f})"
    return hanging(what, paper, Ours.of(rows, "percent_bias"), _TRUTH)


def _study1(runs: Runs, effects: str) -> Iterator[Claim]:
    recovery = where(study1(runs, "recovery"), effects=effects)
    for generating, bound in (("unconditional", 2), ("conditional", 1)):
        for n in (1000, 2000):
            cell = where(recovery, generating=generating, n=n)
            for block, name in (("intercept_sd", "intercept"), ("growth_sd", "slope")):
                rows, what = where(cell, block=block), f"the {name} SD, {generating}, N = {n}"
                if (rows["truth"] != 1).any():  # the paper's SDs are 1
                    yield _percent_bias(what, f"under {bound}", rows)
                elif len(rows):
                    ours = Ours.of(rows, "percent_bias")
                    yield below(f"%Bias of {what}", f"under {bound}", ours, bound).noting(_FIRST)
    for name, block, generating, n, paper in (
        ("attribute difficulty", "intercept", "unconditional", 1000, "6.7"),
        ("attribute difficulty", "intercept", "unconditional", 2000, "3"),
        ("attribute difficulty", "intercept", "conditional", 1000, "18.2"),
        ("the treatment effect", "covariate_on_intercept", "conditional", 1000, "37.4"),
        ("the treatment effect", "covariate_on_intercept", "conditional", 2000, "4"),
    ):
        rows = where(recovery, block=block, generating=generating, n=n)
        yield _percent_bias(f"{name}, {generating}, N = {n}", paper, rows)


def _leads(runs: Runs, effects: str) -> Iterator[Claim]:
    run, keys = runs["lgcdm_crossfit"], ["condition", "replication", "model"]
    quality = run.measures.query("measure == 'pc' and target != 'profile'")
    fits = where(run.fits, effects=effects, status="converged")
    fits = fits.join(quality.groupby(keys)["value"].mean().rename("pc"), on=keys)
    for generating in GROWTH_MODELS:
        own = where(fits, generating=generating).set_index(["replication", "model"])
        rivals = {
            "the other LG-CDM": [model for model in GROWTH_MODELS if model != generating],
            "the better RDINA": [model for model in LIN_MODELS if model not in GROWTH_MODELS],
        }
        for name, sign, tie in (("AIC", 1, 0), ("BIC", 1, 0), ("P_c", -1, 0.0005)):
            values = sign * own[name.lower().replace("_", "")].unstack()
            values = values.reindex(columns=list(LIN_MODELS)).dropna()
            for rival, models in rivals.items():
                leads = values[models].sub(values[generating], axis=0)
                least = Ours.mean(leads[leads.mean().sort_values().index[0]])
                what = f"{name} over {rival}, {generating} data"
                yield above(what, "above 0", least, tie=tie).noting(_FIRST)


def _misfit(runs: Runs, effects: str) -> Iterator[Claim]:
    run = runs["lgcdm_crossfit"]
    cell = {"effects": effects, "generating": "conditional", "model": "rdina_covariate"}
    for block, name in _MISFITTED.items():
        yield _percent_bias(name, "above 101", where(run.recovery(), **cell, block=block))
    for block, name in _MISFITTED.items():
        gap = Ours.of(
            where(run.differences(), **cell, versus="conditional", block=block), "abs_bias"
        )
        yield above(f"|Bias| of {name}, less the generating model's", "above 0", gap).noting(_FIRST)


def _study2(runs: Runs, effects: str) -> Iterator[Claim]:
    run = runs["lgcdm_study2"]
    for generating in GROWTH_MODELS:
        cell = {"effects": effects, "generating": generating}
        lowest = _lowest_pc(where(run.classification(), **cell))
        yield hanging(f"Lowest P_c of an attribute, {generating}", "above .85", lowest, _SECOND)
        blocks = where(run.recovery(), **cell).sort_values("percent_bias", ascending=False)
        random, items = (
            Ours.of(blocks[blocks["block"].isin(names)], "percent_bias")
            for names in (["intercept_sd", "growth_sd"], ["f", "d"])
        )
        # The items' error is far the smaller, so its correlation with the other matters little.
        gap = Ours(random.value - items.value, math.hypot(random.mcse, items.mcse), random.n)
        what = f"%Bias of the worse SD, less the worse item block's, {generating}"
        yield above(what, "above 0", gap).noting(_SECOND)
