"""What is left to compute, handed out in batches sized from measured times."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from simstudy.study.batches import Batch, BatchResults, Unit
from simstudy.study.design import Study
from simstudy.study.store import Stored

BATCH_SECONDS = 1.0  # a Dask task costs milliseconds, and a kill loses a batch
BATCHES_A_SECOND = 25  # with many workers, batches grow so that the driver keeps up
MOST_UNITS = 400  # at that rate, as many as a driver can store; more would only fill its memory


def missing(
    models: Iterable[str], condition: str, replications: range, stored: Stored
) -> dict[str, int]:
    """Model -> how many of these replications it lacks."""
    return {
        model: len(replications) - sum(r in replications for r in stored.done[condition, model])
        for model in models
    }


class Schedule:
    """Takes the conditions in turn, so that a partial run is balanced and its pace is known."""

    def __init__(self, study: Study, wanted: Mapping[str, range], stored: Stored) -> None:
        self._study = study
        self.fits_left: Counter[str] = Counter()
        self._waiting: deque[tuple[str, Iterator[Unit]]] = deque()
        for name, replications in wanted.items():
            if count := sum(
                missing(study.conditions[name].fit, name, replications, stored).values()
            ):
                self.fits_left[name] = count
                self._waiting.append((name, self._units(name, replications, stored)))
        self.n_left = self._n_waiting = self.fits_left.total()
        self._singles: list[Unit] = []  # the fits of batches whose workers were lost
        self._suspects: list[Unit] = []  # those that were lost singly too
        self._tried_alone: set[Unit] = set()
        self._pace: dict[str, float] = {}  # seconds a fit in each condition's latest batch
        self._latest_pace: float | None = None
        self._seconds: dict[str, float] = defaultdict(float)
        self._fits: Counter[str] = Counter()

    def _units(self, name: str, replications: range, stored: Stored) -> Iterator[Unit]:
        done = {model: stored.done[name, model] for model in self._study.conditions[name].fit}
        for replication in replications:
            if models := tuple(model for model in done if replication not in done[model]):
                yield Unit(name, replication, models)

    def __bool__(self) -> bool:
        return self._n_waiting > 0

    def take(self, slots: int, idle: bool) -> Batch | None:
        """The next batch, unless there is none, or it has to wait until the workers are `idle`."""
        seconds = max(BATCH_SECONDS, slots / BATCHES_A_SECOND)
        units = [self._singles.pop()] if self._singles else self._fill(seconds, slots)
        if not units and idle and self._suspects:
            units = [self._suspects.pop()]
            self._tried_alone.update(units)
        if not units:
            return None
        self._n_waiting -= sum(len(unit.models) for unit in units)
        return Batch.of(self._study, units, budget=2 * seconds)

    def _fill(self, seconds: float, slots: int) -> list[Unit]:
        # Batches shrink towards the end, so that the workers finish together.
        fair_share = self._n_waiting / (2 * slots) if slots > 1 else self._n_waiting
        shortest = seconds / 16
        units: list[Unit] = []
        while self._waiting and seconds > 0 and fair_share > 0 and len(units) < MOST_UNITS:
            name, waiting = self._waiting.popleft()
            pace = self._pace.get(name, self._latest_pace) or seconds
            n_models = len(self._study.conditions[name].fit)
            fair_share = max(fair_share, shortest / pace)
            size = max(1, int(min(seconds / pace, fair_share) / n_models))
            size = min(size, MOST_UNITS - len(units))
            taken = list(islice(waiting, size))
            units += taken
            if len(taken) == size:
                self._waiting.append((name, waiting))
                break
            seconds -= len(taken) * n_models * pace
            fair_share -= len(taken) * n_models
        return units

    def finished(self, results: BatchResults) -> None:
        for name, count in results.fits.items():
            self._pace[name] = self._latest_pace = max(results.seconds[name] / count, 1e-6)
            self._seconds[name] += results.seconds[name]
        self._fits.update(results.fits)
        self.fits_left.subtract(results.fits)
        self.n_left -= results.fits.total()
        self._suspects += results.postponed
        self._n_waiting += len(results.postponed)
        by_condition = defaultdict(list)
        for unit in results.left:
            by_condition[unit.condition].append(unit)
            self._n_waiting += len(unit.models)
        self._waiting += ((name, iter(units)) for name, units in by_condition.items())

    def try_again(self, lost: list[Unit]) -> bool:
        """Takes back a batch whose workers were lost. False once it is the one fit to blame.

        Dask blames every task that a lost worker held. So the fits go out again singly, and those
        that are lost again go out last, each with nothing else under way.
        """
        if lost[0] in self._tried_alone:
            return False
        singles = [unit._replace(models=(model,)) for unit in lost for model in unit.models]
        (self._singles if len(singles) > 1 else self._suspects).extend(singles)
        self._n_waiting += len(singles)
        return True

    def seconds_left(self) -> float | None:
        """Of one worker's time."""
        if not self._fits:
            return None
        usual = sum(self._seconds.values()) / self._fits.total()
        return sum(
            count * (self._seconds[name] / self._fits[name] if self._fits[name] else usual)
            for name, count in self.fits_left.items()
        )
