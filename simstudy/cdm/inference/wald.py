"""The Wald test that several quantities are all 0: W = dᵀ V⁻ d, on rank(V) degrees of freedom.

A sandwich V rests on few units, so W is then Hotelling's T² (Korn & Graubard 1990).
"""

import math
from typing import NamedTuple

import numpy as np

REDUNDANT = 1e-4  # in standard errors: less than this sets no quantity apart from the others


class WaldTest(NamedTuple):
    """A joint Wald test.

    Attributes
    ----------
    statistic : float
        χ², or F where `denominator_df` is finite.
    df : int
        The number of constraints that do not follow from the others.
    p : float
    denominator_df : float
        With weights or nesting, the number of sampled units less `df`.
    caution : str
        Why `p` is missing or not to be trusted, if so.
    """

    statistic: float
    df: int
    p: float
    denominator_df: float = math.inf
    caution: str = ""

    @classmethod
    def unavailable(cls, reason: str) -> "WaldTest":
        return cls(math.nan, 0, math.nan, caution=reason)


def wald_test(differences: np.ndarray, root: np.ndarray, sample_df: float = math.inf) -> WaldTest:
    """`root` (quantities, any) times its transpose is V; see `Inference.covariance_root`.

    `sample_df` is the number of sampled units less 1, if V is a sandwich over them.
    """
    from scipy.special import chdtrc, fdtrc  # slow to import

    errors = np.linalg.norm(root, axis=1)
    if not (np.isfinite(errors).all() and np.isfinite(differences).all() and errors.all()):
        return WaldTest.unavailable("some of its terms have no standard error")
    too_few = WaldTest.unavailable(f"{sample_df + 1:g} sampled units are too few for it")
    z = differences / errors
    directions, sizes, _ = np.linalg.svd(root / errors[:, None], full_matrices=False)
    df = int((sizes > REDUNDANT).sum())
    along = z @ directions[:, :df]
    if np.linalg.norm(z - directions[:, :df] @ along) > 100 * REDUNDANT * (1 + np.linalg.norm(z)):
        if len(z) > sample_df:
            return too_few
        return WaldTest.unavailable(
            "its parameters depend on each other, and it does not respect that. Leave out those "
            "that follow from the others"
        )
    chi2 = float(((along / sizes[:df]) ** 2).sum())
    if math.isinf(sample_df):
        return WaldTest(chi2, df, float(chdtrc(df, chi2)))
    if (denominator_df := sample_df - df + 1) < 1:
        return too_few
    ratio = chi2 / df * denominator_df / sample_df
    return WaldTest(ratio, df, float(fdtrc(df, denominator_df, ratio)), denominator_df)
