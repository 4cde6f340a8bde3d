"""How a figure or claim in a paper is judged against ours. No verdict is written by hand."""

import math
from dataclasses import dataclass, replace

import pandas as pd
from scipy.special import stdtrit

AGREES, DIFFERS, OPEN = "agrees", "differs", "cannot be compared"
TOO_CLOSE = "Our interval reaches both sides of the bound, or lies within printed rounding of it."
TOO_FEW = "We have too few results."
RULES = (
    "A simulated figure agrees if it lies within its printed rounding plus the 95% margin of the "
    "difference, taking the paper's Monte Carlo error to be what ours is at 100 replications. A "
    "figure from one sample agrees if it lies in the 95% prediction interval of our samples. So up "
    "to one in twenty of these differs by chance. An outcome seen in one sample agrees if it "
    "occurs in over 5% of ours. A bound or an ordering agrees or differs only if our whole 95% "
    "interval lies on one side of it. A stand-in is a value that we chose because the paper's is "
    "not available. A figure whose size hangs on one cannot be compared; an ordering is judged, "
    "and its stand-ins are named."
)


@dataclass(frozen=True)
class Ours:
    value: float = math.nan
    mcse: float = math.nan
    n: int = 0
    is_rate: bool = False  # in per cent

    @classmethod
    def of(cls, rows: pd.DataFrame, measure: str, scale: float = 1) -> "Ours":
        """From the first row of a summary; missing if it has none."""
        if rows.empty:
            return cls()
        value, mcse, n = rows.iloc[0][[measure, f"{measure}_mcse", f"{measure}_n"]]
        return cls(scale * value, scale * mcse, int(n))

    @classmethod
    def rate(cls, rows: pd.DataFrame, measure: str) -> "Ours":
        return replace(cls.of(rows, measure, 100), is_rate=True)

    @classmethod
    def mean(cls, values: pd.Series) -> "Ours":
        """From one value for each replication."""
        return cls(values.mean(), values.sem(), values.count())

    @property
    def margin(self) -> float:
        """Half the 95% interval. It uses t, so that a short trial is not sure of too much."""
        return float(stdtrit(self.n - 1, 0.975)) * self.mcse

    def interval(self) -> tuple[float, float]:
        if not self.is_rate:
            return self.value - self.margin, self.value + self.margin
        # Wilson's, since the plain interval has no width at 0% and 100%.
        share, pull = self.value / 100, 1.96**2 / self.n
        reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
        low, high = (100 * (share + pull / 2 + side * reach) / (1 + pull) for side in (-1, 1))
        return low, high


@dataclass(frozen=True)
class Claim:
    what: str
    paper: str  # as printed
    ours: Ours
    verdict: str
    notes: tuple[str, ...] = ()  # name the stand-ins

    def noting(self, *notes: str) -> "Claim":
        return replace(self, notes=(*self.notes, *notes))


def _within(what: str, printed: str, ours: Ours, allowed: float) -> Claim:
    rounding = 0.5 * 10.0 ** -len(printed.partition(".")[2])
    gap = abs(ours.value - float(printed.replace("−", "-")))
    if math.isnan(gap + allowed):
        return Claim(what, printed, ours, OPEN, (TOO_FEW,))
    return Claim(what, printed, ours, AGREES if gap <= rounding + allowed + 1e-9 else DIFFERS)


def exact(what: str, printed: str, value: float, slack: float = 0) -> Claim:
    """A count, or arithmetic on printed figures whose own rounding is `slack`."""
    return _within(what, printed, Ours(value), slack)


def simulated(what: str, printed: str, ours: Ours, slack: float = 0) -> Claim:
    """A figure from the paper's own 100 replications."""
    if ours.n < 3:  # two lie equally far from their mean, so their SD would seem to have no error
        return Claim(what, printed, ours, OPEN, (TOO_FEW,))
    return _within(what, printed, ours, slack + ours.margin * math.sqrt(1 + ours.n / 100))


def one_sample(what: str, printed: str, ours: Ours) -> Claim:
    what = f"{what} (our SD {ours.mcse * math.sqrt(ours.n):.2g})"
    return _within(what, printed, ours, ours.margin * math.sqrt(1 + ours.n))


def above(what: str, paper: str, ours: Ours, bound: float = 0, tie: float = 0) -> Claim:
    """`tie` is a gap too small for a printed table to show."""
    if ours.n < 2 or math.isnan(ours.value + ours.mcse):
        return Claim(what, paper, ours, OPEN, (TOO_FEW,))
    low, high = ours.interval()
    if low <= bound + tie and high >= bound - tie:
        return Claim(what, paper, ours, OPEN, (TOO_CLOSE,))
    return Claim(what, paper, ours, AGREES if low > bound else DIFFERS)


def below(what: str, paper: str, ours: Ours, bound: float) -> Claim:
    claim = above(what, paper, ours, bound)
    return replace(claim, verdict={AGREES: DIFFERS, DIFFERS: AGREES, OPEN: OPEN}[claim.verdict])


def seen_once(what: str, rate: Ours) -> Claim:
    return above(f"{what}, % of samples", "seen", rate, 5)


def hanging(what: str, paper: str, ours: Ours, stand_in: str) -> Claim:
    """A figure whose size depends on a value that we had to choose."""
    return Claim(what, paper, ours, OPEN, (stand_in,))
