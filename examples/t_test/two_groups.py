from scipy import stats

import simstudy


def generate(rng, n, difference):
    groups = rng.normal(0, 1, n), rng.normal(difference, 1, n)
    return groups, {"difference": difference}


def t_test(data, rng):
    control, treated = data
    difference = treated.mean() - control.mean()
    test = stats.ttest_ind(treated, control)
    return simstudy.Estimate(
        {"difference": difference},
        se={"difference": difference / test.statistic},
        measures={"p_value": test.pvalue},
    )


def wrong_sign(data, truth, estimate):
    return estimate["difference"] * truth["difference"] < 0
