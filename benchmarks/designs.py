"""Fits of the designs in docs/designs.md, from one start, beside R's packages."""

import sys
from functools import partial
from itertools import product

from fits import SLACK, Peers, against, arrays, peer_cells

from harness import RELEASE, SIMSTUDY, Table, command_seconds, timed  # isort: skip
import large_fits
import numpy as np
import reference

import simstudy


def is_here(name):
    return any((root / name).is_dir() for root in (reference.SIMULATED, reference.REAL))


def weighted_fits(peers):
    table = Table("Weighted fits, in ms", "Data, items", "CDM", "Ours", "×", "Target ×", "")
    for name in filter(is_here, ["survey", "timss11"]):
        data, weights = arrays(name), reference.responses(name)["weight"].to_numpy()
        for items in "dina", "gdina":
            theirs = peers(*data, items, "saturated", weights=weights)
            seconds, fit = timed(
                partial(simstudy.fit, *data, items=items, weights=weights, starts=1)
            )
            ratio, lead = against(theirs, seconds, fit.log_likelihood)
            verdict = table.verdict(ratio >= 20 and lead >= -SLACK) if theirs else "no peer"
            cells = peer_cells(theirs)[1], f"{1e3 * seconds:.1f}", f"{ratio:.0f}"
            table.row(f"{name}, {items}", *cells, 20, verdict)


def two_group_fits(peers):
    """GDINA's groups share their items, so an item that differs is a column for each group."""
    columns = "Data, items, differing", "GDINA", "Ours", "×", "Target ×", ""
    table = Table("Two-group fits, in ms", *columns)
    models = ("groups", "dina"), ("dina30", "dina"), ("gdina30", "gdina")
    for (name, kind), differing in product(models, ([], [2, 10])):
        (responses, q_matrix), persons = arrays(name), reference.responses(name)
        group = np.asarray(persons["sex"] == "b" if "sex" in persons else persons.index % 2, int)
        first, second = responses.copy(), responses[:, differing]
        first[np.ix_(group == 1, differing)] = second[group == 0] = np.nan
        wide = np.hstack([first, second]), np.vstack([q_matrix, q_matrix[differing]])
        theirs = peers(*wide, kind, "saturated", group=group + 1)
        names = [f"item{item + 1}" for item in differing]
        items = {"kind": kind, "differ": {"by": "z1", "items": names}} if names else kind
        seconds, fit = timed(
            partial(simstudy.fit, responses, q_matrix, items=items, covariates=group, starts=1)
        )
        ratio, lead = against(theirs, seconds, fit.log_likelihood)
        verdict = table.verdict(ratio >= 20 and lead >= -SLACK) if theirs else "no peer"
        cells = peer_cells(theirs)[0], f"{1e3 * seconds:.1f}", f"{ratio:.0f}"
        table.row(f"{name}, {kind}, {len(differing)}", *cells, 20, verdict)


def partial_credit_fits(peers):
    table = Table("Partial-credit fits, in ms", "Items", "GDINA", "Ours", "×", "Target ×", "")
    q_matrix = reference.q_matrix("partial-credit").reset_index()
    numbers, items = q_matrix["item"].factorize()
    responses = reference.responses("partial-credit")[items].to_numpy(float)
    for kind in "dina", "gdina", "acdm":
        theirs = peers(responses, q_matrix.assign(item=numbers + 1).to_numpy(), kind, "saturated")
        seconds, fit = timed(partial(simstudy.fit, responses, q_matrix, items=kind, starts=1))
        ratio, lead = against(theirs, seconds, fit.log_likelihood)
        verdict = table.verdict(ratio >= 20 and lead >= -SLACK) if theirs else "no peer"
        table.row(kind, peer_cells(theirs)[0], f"{1e3 * seconds:.1f}", f"{ratio:.0f}", 20, verdict)


def plain_fits():
    """The designs should cost a fit that uses none of them nothing. The best of three turns."""
    table = Table("Plain G-DINA fits, in ms", "Data", "Release", "Now", "Ratio", "Target 1")
    for name in filter(is_here, ["zhang391", "gdina30", "ecpe", "large"]):
        files = [reference.folder(name) / file for file in ("responses.csv", "q.csv")]
        both = RELEASE, sys.executable
        turns = [[large_fits.fit(python, files, 1)[0] for python in both] for _ in range(3)]
        before, now = np.min(turns, axis=0)
        cells = f"{1e3 * before:.1f}", f"{1e3 * now:.1f}", f"{now / before:.2f}"
        table.row(name, *cells, table.verdict(now <= before))


def survey_report():
    if is_here("timss11"):
        table = Table("From a file to its report, in s", "Data", "Seconds", "Target", "")
        files = [reference.folder("timss11") / name for name in ("responses.csv", "q.csv")]
        seconds = command_seconds(*SIMSTUDY, "fit", *files, "weights=weight", "nested_in=school")
        table.row("timss11, weights and schools", f"{seconds:.1f}", 15, table.verdict(seconds < 15))


def higher_order_growth():
    table = Table("A default fit with its standard errors, in s", "Model", "Seconds", "Target", "")
    data = reference.repeated("traits")[0], reference.q_matrix("traits")
    seconds, _ = timed(
        lambda: simstudy.fit(*data, items="dina", attributes="higher_order_growth").parameters
    )
    table.row("traits, higher_order_growth", f"{seconds:.2f}", 0.5, table.verdict(seconds < 0.5))


def main():
    peers = Peers()
    two_group_fits(peers)
    partial_credit_fits(peers)
    weighted_fits(peers)
    if RELEASE:
        plain_fits()
    survey_report()
    higher_order_growth()
