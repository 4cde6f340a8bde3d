"""M2 (Maydeu-Olivares & Joe 2005) and SRMSR: how well a model gives items' means and pairs."""

from math import sqrt

import numpy as np
from scipy.linalg import lapack
from scipy.special import chdtr, chdtrc, chndtrinc

from simstudy.blas import ThreadpoolController
from simstudy.cdm.diagnostics.findings import Findings
from simstudy.cdm.diagnostics.moments import Moments, cosines_of
from simstudy.cdm.diagnostics.pairs import correlation, pairs_of
from simstudy.cdm.diagnostics.unavailable import (
    Unavailable,
    require_common_items,
    require_plain_items,
    require_simple_sample,
)
from simstudy.cdm.fitted import Fitted

NAMES = ("m2", "m2_df", "m2_p", "rmsea", "rmsea_low", "rmsea_high", "srmsr")
NULL = 1e-11  # a derivative with less than this share of its own counts as following from others
_THREADS = ThreadpoolController()  # made here, where SciPy's own BLAS is loaded too


def fit_statistics(fitted: Fitted) -> Findings:
    """M2, the RMSEA with its 90% interval, and the SRMSR."""
    values, reasons = dict.fromkeys(NAMES, np.nan), {}
    for name, statistic in ("M2", m2), ("SRMSR", srmsr):
        try:
            require_plain_items(fitted.model.items)
            with _THREADS.limit(limits=1, user_api="blas"):
                values |= statistic(fitted)
        except Unavailable as reason:
            reasons[name] = str(reason)
    stored = [name for name in NAMES if not name.startswith("rmsea_")]
    return Findings("Absolute fit", values, unavailable=reasons, stored=stored)


def srmsr(fitted: Fitted) -> dict[str, float]:
    """The root mean square gap between observed and implied correlations, within occasions."""
    pairs = pairs_of(fitted)
    with np.errstate(divide="ignore", invalid="ignore"):
        gaps = correlation(pairs.observed) - correlation(pairs.implied)
    return {"srmsr": float(np.sqrt(np.mean(gaps[np.isfinite(gaps)] ** 2)))}


def m2(fitted: Fitted) -> dict[str, float]:
    """The residuals' squared length in their own metric, less what the parameters could absorb."""
    require_simple_sample(fitted.observations, "it")
    require_common_items(fitted.model.setting)
    moments = Moments(fitted)
    # LAPACK is called directly, as SciPy's wrappers would double the time on a short test.
    root, failed = lapack.dpotrf(moments.covariance().T, lower=True, clean=False, overwrite_a=True)
    if failed:
        raise Unavailable("under this fit some items follow exactly from others")

    def whiten(columns: np.ndarray) -> np.ndarray:
        return np.asarray(lapack.dtrtrs(root, columns, lower=True)[0])

    residuals, tangents = whiten(moments.residuals()), whiten(moments.derivatives().T)
    absorbed, rank = _projection(residuals, tangents)
    if moments.saturated and rank < fitted.model.n_parameters < len(root):
        tangents = np.hstack([tangents, whiten(moments.nominal_directions(rank))])
        absorbed, rank = _projection(residuals, tangents)
    statistic, df = max(float(residuals @ residuals - absorbed), 0.0), len(root) - rank
    found = {"m2": statistic, "m2_df": df, "m2_p": float(chdtrc(df, statistic))}
    return found | rmsea(statistic, df, float(moments.counts.mean()))


def _projection(vector: np.ndarray, columns: np.ndarray) -> tuple[float, int]:
    """The squared length of the vector's projection on the columns, and their rank."""
    cosines, lengths = cosines_of(columns)
    root, order, rank, _ = lapack.dpstrf(cosines, tol=NULL, lower=True)
    kept = (vector @ columns / lengths)[order[:rank] - 1]
    along = lapack.dtrtrs(root[:rank, :rank], kept, lower=True)[0]
    return float(along @ along), rank


def rmsea(statistic: float, df: int, n_persons: float) -> dict[str, float]:
    """The estimate and its 90% interval, from the noncentral chi-square distribution."""
    noncentrality = {"rmsea": max(statistic - df, 0)}
    for name, share in ("rmsea_low", 0.95), ("rmsea_high", 0.05):
        reached = chdtr(df, statistic) > share
        noncentrality[name] = float(chndtrinc(statistic, df, share)) if reached else 0.0
    return {name: sqrt(value / (n_persons * df)) for name, value in noncentrality.items()}
