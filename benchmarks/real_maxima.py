"""Default fits of real tests from ten seeds, beside the one start of R's GDINA.

It takes about five minutes, so it runs only when named: python benchmarks real_maxima
"""

import time

from harness import Table  # isort: skip
import numpy as np
import reference
from fits import SLACK, Peers, arrays

import simstudy

SEEDS = range(10)
BEST_KNOWN = {  # from any search so far
    "fraction": {"gdina": -4128.9, "acdm": -4268.1, "llm": -4210.6, "rrum": -4219.8},
    "timss07": {"gdina": -6328.4, "acdm": -6374.9, "llm": -6370.1, "rrum": -6373.0},
}


def default_fits(data, items):
    """Each seed's log-likelihood and CPU seconds."""
    for seed in SEEDS:
        start = time.process_time()
        yield (
            simstudy.fit(*data, items=items, seed=seed).log_likelihood,
            time.process_time() - start,
        )


def main():
    peers = Peers()
    table = Table(
        "Default fits of real tests",
        *("Data, items", "GDINA", "Our lowest", "Best known", "Within 3 of it", "Longest, s", ""),
    )
    for name in filter(lambda name: (reference.REAL / name).is_dir(), BEST_KNOWN):
        data = arrays(name)
        for items, known in BEST_KNOWN[name].items():
            theirs = peers(*data, items, "saturated").get("GDINA", {}).get("log_likelihood", np.nan)
            ours, seconds = np.array(list(default_fits(data, items))).T
            best = max(known, ours.max())
            near = (ours > best - 3).mean()
            met = not ours.min() < theirs - SLACK and near >= 0.9 and seconds.max() <= 10
            cells = (f"{value:.1f}" for value in (theirs, ours.min(), best))
            longest = f"{seconds.max():.1f}"
            table.row(f"{name}, {items}", *cells, f"{near:.0%}", longest, table.verdict(met))
