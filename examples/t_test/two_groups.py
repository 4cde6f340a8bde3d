from scipy import stats

import simstudy


def generate(rng, n, difference):
    groups = rng.normal(0, 1, n), rng.normal(difference, 1, n)
    return groups, {"difference": difference}


def t_test(data, rng):
    control, treated = data
    difference = treated.mean() - control.mean()
    se = ((control.var(ddof=1) + treated.var(ddof=1)) / len(control)) ** 0.5
    p = 2 * stats.t.sf(abs(difference) / se, df=2 * len(control) - 2)
    return simstudy.Estimate(
        parameters={"difference": difference}, se={"difference": se}, measures={"p_value": p}
    )


def wrong_sign(data, truth, estimate):
    return estimate["difference"] * truth["difference"] < 0
