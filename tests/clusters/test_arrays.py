"""Job arrays and successors, with a made-up Slurm whose jobs the tests start themselves."""

import re
from pathlib import Path

import pytest
from fake_commands import calls, fake
from toy_study import posix_only, rows

import simstudy
from simstudy.clusters import schedulers, supervisor
from simstudy.runner import batch_job
from simstudy.study.batches import BatchLog, perform
from simstudy.study.driver import OutOfTime

pytestmark = [pytest.mark.usefixtures("no_summaries"), posix_only("sh")]
# Keeps the scripts in ../../jobs, and refuses arrays of more than nine tasks.
SBATCH = """grep -Eq 'array=1-[0-9]{2}' $2 && echo 'Invalid job array specification' >&2 && exit 1
n=$(($(ls ../../jobs | wc -l) + 1)); cp $2 ../../jobs/$n; echo $n"""


@pytest.fixture(autouse=True)
def slurm(monkeypatch):
    Path("jobs").mkdir()
    fake(monkeypatch, "sbatch", "", then=SBATCH)
    fake(monkeypatch, "squeue", "")
    fake(monkeypatch, "scancel", "")


class Killed(BaseException):
    pass


def fit_here(monkeypatch, fatal):
    """Fits run in this process, and those that are `fatal` end their task."""

    def run(pool, batch):
        if any(fatal(unit) for unit in batch.units):
            raise Killed
        batch_log = BatchLog(batch)
        for message in perform(batch):
            batch_log.add(message)
        return batch_log.results()

    monkeypatch.setattr(supervisor.FitterPool, "run", run)


def submit(workers):
    cluster = {"kind": "slurm", "array": True, "workers": workers}
    simstudy.submit("toy.yaml", cluster=cluster, out="run", progress=False)


def start(job):
    private, *numbers = Path("jobs", str(job)).read_text().rpartition("batch_job ")[2].split()
    batch_job.main(Path(private), *map(int, numbers))


def run_every_job():
    job = 0
    while (job := job + 1) <= len(list(Path("jobs").iterdir())):
        try:
            start(job)
        except Killed:
            continue


def test_a_large_array_is_split_and_a_standby_follows_every_piece():
    submit(workers=20)
    *arrays, standby = (file.read_text() for file in sorted(Path("jobs").iterdir()))
    assert [re.search(r"array=1-(\d+)", text)[1] for text in arrays] == ["5"] * 4
    assert "--dependency=afterany:1:2:3:4" in standby


def test_an_array_gets_past_a_fit_that_kills_its_job(monkeypatch):
    fit_here(monkeypatch, lambda unit: unit.replication == 4)
    submit(workers=1)
    run_every_job()
    fits = rows("run", "fits")
    assert len(fits) == 20 and simstudy.status("run").state == "finished"
    assert list(fits.query("status == 'failed'")["replication"]) == [4, 4]


def test_an_array_gets_past_a_row_of_such_fits(monkeypatch):
    fit_here(monkeypatch, lambda unit: 4 <= unit.replication <= 7)
    submit(workers=1)
    run_every_job()
    failed = rows("run", "fits").query("status == 'failed'")
    assert simstudy.status("run").state == "finished"
    assert sorted(failed["replication"]) == [4, 4, 5, 5, 6, 6, 7, 7]


def test_a_burst_of_lost_jobs_is_blamed_on_no_fit(monkeypatch):
    """After two good replications, five jobs in a row are lost at whatever they try first."""
    losses = iter([False] * 2 + [True] * 5)
    submit(workers=1)
    fit_here(monkeypatch, lambda unit: next(losses, False))
    run_every_job()
    assert list(rows("run", "fits")["status"]) == ["converged"] * 20


def test_arrays_that_store_nothing_are_not_replaced_for_ever(monkeypatch):
    def die(*arguments):
        raise Killed

    monkeypatch.setattr(batch_job, "_work_in_array", die)
    submit(workers=1)
    with pytest.raises(simstudy.RunError, match="4 arrays in a row"):
        run_every_job()


@pytest.mark.parametrize("job", [1, 2], ids=["array", "standby"])
def test_a_node_without_the_schedulers_commands_finishes_the_run(monkeypatch, job):
    fit_here(monkeypatch, lambda unit: False)
    submit(workers=1)
    with monkeypatch.context() as node:
        node.setenv("PATH", "absent")
        assert not schedulers.is_here("slurm")
        start(job)
    assert simstudy.status("run").state == "finished"


def test_a_standby_that_finishes_the_run_does_not_cancel_itself(monkeypatch):
    fit_here(monkeypatch, lambda unit: False)
    submit(workers=1)
    fake(monkeypatch, "sbatch", "sbatch: error: not from a compute node", then="exit 1")
    fake(monkeypatch, "squeue", "2,RUNNING")
    start(2)
    assert simstudy.status("run").state == "finished" and not Path("bin/scancel.calls").exists()


def test_the_last_task_cancels_the_standby_that_waits(monkeypatch):
    fit_here(monkeypatch, lambda unit: False)
    submit(workers=1)
    fake(monkeypatch, "squeue", "1,RUNNING\n2,PENDING")
    start(1)
    assert calls("scancel") == ["2"]


def test_a_standby_holds_the_folder_while_it_submits(monkeypatch):
    """Or its array could end the run, or `cancel` could, before the new jobs are on record."""
    submit(workers=1)
    fake(monkeypatch, "sbatch", "", then=f"ls ../.work >>../../seen; {SBATCH}")
    start(2)
    assert Path("seen").read_text().count("driver.holder") == 2


def test_a_driver_near_its_walltime_has_successors_but_not_for_ever(monkeypatch):
    def overrun(*arguments):
        raise OutOfTime("the job is about to reach its walltime.")

    monkeypatch.setattr(batch_job, "_drive", overrun)
    simstudy.submit("toy.yaml", cluster="slurm", out="run", progress=False)
    with pytest.raises(simstudy.RunError, match=r"Raise cluster\.driver_walltime"):
        run_every_job()
    assert len(list(Path("jobs").iterdir())) == 3
