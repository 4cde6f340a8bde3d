"""M2 (Maydeu-Olivares & Joe 2005) and SRMSR: how well a model gives items' means and pairs.

A variable is an item at an occasion. A moment is the mean product of two variables, each less the
mean that the model gives it; pairing with a constant variable 0 gives the first-order moments.
With complete data that is a linear map of the usual proportions, and M2 is the same. With missing
data each moment is taken over those who answered both, and centring keeps the differences between
those groups out of it.
"""

from collections.abc import Iterator
from functools import cached_property, partial
from typing import cast

import numpy as np
from scipy.linalg import LinAlgError, cholesky, eigh, qr, solve_triangular
from scipy.special import chdtrc
from threadpoolctl import ThreadpoolController

from simstudy.cdm import implied
from simstudy.cdm.attributes.saturated import Saturated
from simstudy.cdm.criteria import Unavailable, rmsea
from simstudy.cdm.fitted import Fitted
from simstudy.cdm.posteriors import item_probabilities
from simstudy.cdm.profiles import all_profiles, customary_order

FEWEST_ANSWERS = 20  # a moment that fewer persons give is too far from normal to be tested
MAX_MOMENTS = 7500
MAX_TRAJECTORIES = 4096
MAX_WORK = 2e11  # multiplications
NULL = 1e-11  # an eigenvalue of the derivatives' correlation matrix that counts as 0
OFF_EDGE = 1e-3
_THREADS = ThreadpoolController()  # made here, where SciPy's own BLAS is loaded too


def absolute_fit(fitted: Fitted) -> tuple[dict[str, float], dict[str, str]]:
    """The statistics that can be had, and for `m2` and `srmsr` the reason if they cannot."""
    values: dict[str, float] = {}
    reasons = {}
    for name, statistic in ("m2", m2), ("srmsr", srmsr):
        try:
            if not fitted.model.items.plain:
                raise Unavailable("it is not defined here for items with covariates or growth")
            with _THREADS.limit(limits=1, user_api="blas"):
                values |= statistic(fitted)
        except Unavailable as reason:
            reasons[name] = str(reason)
    return values, reasons


def srmsr(fitted: Fitted) -> dict[str, float]:
    """The root mean square gap between observed and implied correlations, within occasions."""
    model, x = fitted.model, fitted.x[None]
    correct, gaps = item_probabilities(model, x)[0], []
    for occasion, shares in enumerate(implied.occasion_shares(model, x, fitted.covariates)[0]):
        right, answered = _indicators(fitted.responses[:, occasion])
        counts, means = (answered.T @ answered).astype(float), shares @ correct
        with np.errstate(all="ignore"):
            observed = _correlations(right.T @ right / counts, right.T @ answered / counts)
            expected = _correlations(correct.T * shares @ correct, means[:, None])
        gaps.append((observed - expected)[np.triu(counts >= FEWEST_ANSWERS, 1)])
    known = np.concatenate(gaps)
    if not len(known := known[np.isfinite(known)]):
        raise Unavailable(f"no two items have varying answers from {FEWEST_ANSWERS} persons")
    return {"srmsr": float(np.sqrt(np.mean(known**2)))}


def _indicators(responses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Right and answered. Single precision counts exactly up to 2^24."""
    dtype = np.float32 if len(responses) < 2**24 else float
    return (responses == 1).astype(dtype), (responses == responses).astype(dtype)


def _correlations(both: np.ndarray, means: np.ndarray) -> np.ndarray:
    """`means[i, j]` is item i's mean among those who answered j."""
    variances = means * (1 - means)
    return (both - means * means.T) / np.sqrt(variances * variances.T)


def m2(fitted: Fitted) -> dict[str, float]:
    """The residuals' squared length in their own metric, less what the parameters could absorb."""
    moments = _Moments(fitted)
    try:
        root = cholesky(moments.covariance().T, lower=True, overwrite_a=True, check_finite=False)
    except LinAlgError:
        raise Unavailable("under this fit some items follow exactly from others") from None
    whiten = partial(solve_triangular, root, lower=True, check_finite=False)
    residuals, tangents = whiten(moments.residuals()), whiten(moments.derivatives().T)
    absorbed, rank = _projection(residuals, tangents)
    if moments.by_convention and rank < fitted.model.n_parameters < len(root):
        tangents = np.hstack([tangents, whiten(moments.nominal_directions(rank))])
        absorbed, rank = _projection(residuals, tangents)
    statistic, df = max(float(residuals @ residuals - absorbed), 0.0), len(root) - rank
    found = {"m2": statistic, "m2_df": df, "m2_p": float(chdtrc(df, statistic))}
    return found | rmsea(statistic, df, float(moments.counts.mean()))


def _spectrum(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns' lengths, and the eigenvalues and vectors of their cosines."""
    products = columns.T @ columns
    lengths = np.sqrt(products.diagonal()) + 1e-100
    return lengths, *eigh(products / np.outer(lengths, lengths), driver="evd", check_finite=False)


def _projection(vector: np.ndarray, columns: np.ndarray) -> tuple[float, int]:
    """The squared length of the vector's projection on the columns, and their rank."""
    lengths, sizes, directions = _spectrum(columns)
    kept = sizes > NULL
    along = vector @ columns / lengths @ directions[:, kept]
    return float(along**2 @ (1 / sizes[kept])), int(kept.sum())


def _first_independent(columns: np.ndarray, rank: int) -> np.ndarray:
    """The columns that do not follow from those before them."""
    null, kept = _spectrum(columns)[2][:, :-rank], np.ones(columns.shape[1], dtype=bool)
    for _ in range(null.shape[1]):
        lengths = np.linalg.norm(null, axis=1)
        last = np.flatnonzero(lengths > 1e-5)[-1]
        kept[last], unit = False, null[last] / lengths[last]
        null = null - np.outer(null @ unit, unit)
    return columns[:, kept]


class _Moments:
    """The moments that the data give, under the model as a mixture of trajectories."""

    def __init__(self, fitted: Fitted) -> None:
        self.fitted, self.model = fitted, fitted.model
        _check_trajectories(fitted)
        right, answered = _indicators(fitted.responses.reshape(len(fitted.responses), -1))
        varies = (right.max(axis=0) > 0) & ((answered - right).max(axis=0) > 0)
        constant = np.ones((len(right), 1), dtype=right.dtype)
        self.right, self.answered = np.hstack([constant, right]), np.hstack([constant, answered])
        self.answered[:, 1:] *= varies
        self.together = (self.answered.T @ self.answered).astype(float)
        self.first, self.second = np.nonzero(np.triu(self.together >= FEWEST_ANSWERS, 1))
        self.counts = self.together[self.first, self.second]
        self.paths = implied.trajectories(self.model)
        _check_size(fitted, len(self.counts), self.paths.shape[1])
        self.place = np.full(self.together.shape, -1)  # of each pair among the moments
        self.place[self.first, self.second] = np.arange(len(self.counts))
        self.place = np.maximum(self.place, self.place.T)

        rows, self.group_shares = implied.covariate_groups(fitted.covariates)
        self.by_group = implied.trajectory_shares(self.model, fitted.x[None], rows)[0]
        self.shares = self.group_shares @ self.by_group
        correct = np.hstack(list(item_probabilities(self.model, fitted.x[None])[0][self.paths]))
        self.means = np.append(0, self.shares @ correct)
        correct = np.column_stack([np.ones(len(correct)), correct])
        self.centred, self.variances = correct - self.means, correct * (1 - correct)

    @cached_property
    def _products(self) -> np.ndarray:
        """(trajectories, moments)."""
        return self.centred[:, self.first] * self.centred[:, self.second]

    def residuals(self) -> np.ndarray:
        both = (self.right.T @ self.right).astype(float)
        cross = self.right.T @ self.answered * self.means
        sums = both - cross - cross.T + self.together * np.outer(self.means, self.means)
        return sums[self.first, self.second] / self.counts - self.shares @ self._products

    def covariance(self) -> np.ndarray:
        """Of the sample moments, given the covariates and which responses are missing."""
        between = (self._products - self.shares @ self._products) * np.sqrt(self.shares)[:, None]
        matrix = between.T @ between
        if len(self.by_group) > 1:
            for rows in _chunks(len(self.by_group), len(matrix)):
                gaps = (self.by_group[rows] - self.shares) @ self._products
                matrix -= gaps.T * self.group_shares[rows] @ gaps
        # Within a trajectory, two moments covary only through the variables that they share.
        noise = self.variances * self.shares[:, None]
        for variable, places in enumerate(self.place[1:], 1):
            others, own = self.centred[:, places >= 0], places[places >= 0]
            matrix[own[:, None], own] += others.T * noise[:, variable] @ others
        matrix.flat[:: len(matrix) + 1] += (noise.T @ self.variances)[self.first, self.second]
        matrix *= self._overlaps()
        matrix /= self.counts
        matrix /= self.counts[:, None]
        return matrix

    def _overlaps(self) -> np.ndarray | float:
        """For two moments, the number of persons who are in both."""
        if self.fitted.sample.complete:
            return len(self.answered)
        total = np.zeros((len(self.counts),) * 2, dtype=self.answered.dtype)
        for rows in _chunks(len(self.answered), len(total)):
            answered = np.ascontiguousarray(self.answered[rows].T)
            member = answered[self.first] * answered[self.second]
            total += member @ member.T
        return total

    def derivatives(self) -> np.ndarray:
        """(parameters, moments), up to scale. A parameter on a boundary counts as free."""
        model, x = self.model, self.fitted.x.copy()
        x_attributes = x[model.items.size :]
        offsets = model.attributes.edge_offsets(x_attributes[None])[0]
        x_attributes += np.where(np.abs(offsets) < OFF_EDGE, OFF_EDGE - offsets, 0)
        rows, weights = implied.covariate_groups(self.fitted.covariates, few=True)

        def shares(points: np.ndarray) -> np.ndarray:
            return weights @ implied.trajectory_shares(model, points, rows)

        by_attributes = implied.by_attribute_parameters(model, x, shares) @ self._products
        by_items = model.items.bank.chain(self._by_groups(shares(x[None])[0]))
        return np.vstack([by_items.T, by_attributes])

    @property
    def by_convention(self) -> bool:
        return isinstance(self.model.attributes, Saturated) and len(self.paths) == 1

    def nominal_directions(self, rank: int) -> np.ndarray:
        """(moments, nominal parameters − rank): what to leave untested beyond the derivatives.

        Pairs of items cannot show every parameter of some saturated models. Published degrees of
        freedom count them all, which is right if as many further directions are left out. Any will
        do. These are the next columns of a Householder QR of the raw proportions' derivatives, by
        each item's effects and then the class shares, so that the value agrees with R's GDINA.
        """
        model, order = self.model, customary_order(self.model.setting.n_attributes)
        by_group = self._by_groups(self.shares + OFF_EDGE**2)
        effects: dict[int, np.ndarray] = {}
        for family in model.items.bank.families:
            own = family.by_item(by_group).swapaxes(0, 1) @ family.form.design
            effects |= dict(zip(family.items.tolist(), own, strict=True))
        classes = self._products[order[np.isin(order, cast(Saturated, model.attributes).permitted)]]
        centred = np.hstack(
            [*(effects[j] for j in sorted(effects)), (classes[:-1] - classes[-1]).T]
        )
        raw = np.zeros_like(centred)
        raw[:, :rank] = _first_independent(self._shifted(centred, self.means), rank)
        return self._shifted(qr(raw, mode="economic", check_finite=False)[0][:, rank:], -self.means)

    def _shifted(self, changes: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """Changes in the moments (moments, n) -> those after adding `shift` to each variable."""
        shifted = changes.copy()
        for one, other in (self.first, self.second), (self.second, self.first):
            shifted += (shift[one] * (other > 0))[:, None] * changes[self.place[0, other]]
        return shifted

    def _by_groups(self, shares: np.ndarray) -> np.ndarray:
        """(moments, groups): by each group's probability, or its predictor in a linear model."""
        bank, setting = self.model.items.bank, self.model.setting
        groups, every = bank.groups(all_profiles(setting.n_attributes)), np.arange(bank.n_groups)
        by_group = np.zeros((len(self.counts) + 1, bank.n_groups))  # the last row is for no moment
        for occasion, path in enumerate(self.paths):
            member = (groups[:, bank.item_of] == every)[path]
            places = self.place[1 + occasion * setting.n_items + bank.item_of]
            by_group[places.T, every] += self.centred.T * shares @ member
        slopes = bank.response(self.fitted.x[None])[1][0]
        slopes[: bank.n_angles] = 1  # by the probability itself, which moves at 0 and 1 too
        return by_group[:-1] * slopes


def _chunks(n_rows: int, width: int) -> Iterator[slice]:
    step = max(256, 2**21 // width)
    return (slice(start, start + step) for start in range(0, n_rows, step))


def _check_trajectories(fitted: Fitted) -> None:
    setting = fitted.model.setting
    masteries = setting.n_attributes * setting.n_occasions
    if setting.n_occasions > 1 and 2**masteries > MAX_TRAJECTORIES:
        raise Unavailable(
            f"it sums over every trajectory of profiles, so attributes × occasions may be at most "
            f"{MAX_TRAJECTORIES.bit_length() - 1}, not {masteries}"
        )


def _check_size(fitted: Fitted, n_moments: int, n_trajectories: int) -> None:
    model = fitted.model
    if n_moments <= model.size:
        raise Unavailable(
            f"it has no degrees of freedom: {n_moments} means and pairs of items have "
            f"{FEWEST_ANSWERS} or more answers, and the model has {model.n_parameters} parameters"
        )
    if n_moments > MAX_MOMENTS:
        raise Unavailable(
            f"the test has {n_moments:,} means and pairs of items, and the limit is {MAX_MOMENTS:,}"
        )
    n_groups = sum(len(panel.sizes) for panel in fitted.sample.panels)
    n_priors = n_groups + 2 * model.attributes.size * min(n_groups, implied.FEW_ROWS)
    # Marginalising runs at about a hundredth of a matrix product's speed.
    per_prior = 100 * n_trajectories * (model.row_cost if model.n_occasions > 1 else 1)
    if (n_trajectories + n_groups) * n_moments**2 + n_priors * per_prior > MAX_WORK:
        raise Unavailable(
            f"it would take too long for {n_moments:,} means and pairs of items, "
            f"{n_trajectories:,} profiles or trajectories and {n_groups:,} covariate values"
        )
