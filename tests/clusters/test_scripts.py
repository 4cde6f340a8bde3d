"""Every scheduler's scripts, and the reading of its answers. No scheduler is needed."""

import json
import re
import subprocess
import sys
from pathlib import Path

import dask
import pytest
from fake_commands import calls, fake
from toy_study import posix_only

import simstudy
from simstudy.clusters import schedulers, scripts, settings
from simstudy.clusters.dialects import DIALECTS

SITE = {"cores": 4, "memory": "1GB", "walltime": "1-01:30:00", "queue": "long", "account": "lab"}
DIRECTIVES = {
    "slurm": [
        "-p long",
        "-A lab",
        "--cpus-per-task=4",
        "--mem=4096M",
        "-t 25:30:00",
        "--array=1-3",
    ],
    "pbs": [
        "-q long",
        "-A lab",
        "ncpus=4:mem=4096MB",
        "walltime=25:30:00",
        "-J 1-3",
        "-V",
        "-S /bin/bash",
    ],
    "torque": ["-q long", "-A lab", "nodes=1:ppn=4", "mem=4096mb", "=25:30:00", "-t 1-3", "-V"],
    "sge": ["-q long", "-P lab", "-pe smp 4", "mem_free=1024M", "h_rt=25:30:00", "-t 1-3", "-V"],
    "lsf": [
        "-q long",
        '-P "lab"',
        "-n 4",
        "span[hosts=1]",
        "-W 25:30",
        "array[1-3]",
        "rusage[mem=4096MB]",
    ],
    "htcondor": [
        "accounting_group = lab",
        "RequestCpus = 4",
        "getenv = true",
        "> 91800",
        "Queue 3",
    ],
}
# What each prints on a submission, and a listing in which job 12 runs and job 13 waits.
ANSWERS = {
    "slurm": ("12;cluster", "11,COMPLETING\n12,RUNNING\n13,PENDING"),
    "pbs": (
        "12.server",
        "Job ID Username Queue Jobname SessID NDS TSK Memory Time S Time\n"
        "11.server me workq simstudy-w* 4000 1 1 2gb 01:00 E 00:59\n"
        "12.server me workq simstudy-w* 4001 1 1 2gb 01:00 R 00:02\n"
        "13.server me workq simstudy-w*   -- 1 1 2gb 01:00 Q   -- ",
    ),
    "torque": (
        "12.server",
        "Job ID Username Queue Jobname SessID NDS TSK Memory Time S Time\n"
        "11.server me batch simstudy 4000 1 1 2048mb 01:00:00 C       -- \n"
        "12.server me batch simstudy 4001 1 1 2048mb 01:00:00 R 00:02:00\n"
        "13.server me batch simstudy   -- 1 1 2048mb 01:00:00 Q       -- ",
    ),
    "sge": (
        "12.1-3:1",
        "job-ID prior name user state submit/start at queue slots\n"
        "  11 0.5 simstudy-w me dr 01/02/2027 10:00:00 all.q@node 1\n"
        "  12 0.5 simstudy-w me r  01/02/2027 10:00:00 all.q@node 1\n"
        "  13 0.0 simstudy-w me qw 01/02/2027 10:00:00            1",
    ),
    "lsf": ("Job <12> is submitted to queue <normal>.", "11 DONE\n12 RUN\n13 PEND"),
    "htcondor": ("Submitting job(s).\n1 job(s) submitted to cluster 12.", "11 4\n12 2\n13 1"),
}


def script(kind, *arguments, tasks=1, **keys):
    checked = settings.checked({"kind": kind, **keys})
    return scripts.script(checked, "array", "module", *arguments, tasks=tasks)


@pytest.mark.parametrize("kind", settings.QUEUES)
def test_a_script_asks_for_what_was_set(kind):
    text = script(kind, tasks=3, **SITE | {"queue": None if kind == "htcondor" else "long"})
    assert [directive for directive in DIRECTIVES[kind] if directive not in text] == []


@pytest.mark.parametrize("kind", settings.QUEUES)
def test_the_schedulers_answers_are_read(kind, monkeypatch):
    dialect = DIALECTS[kind]
    for line, answer in zip((dialect.submit, dialect.listing), ANSWERS[kind], strict=True):
        fake(monkeypatch, line.split()[0], answer)
    site = {"slurm": ".cluster", "pbs": ".server", "torque": ".server"}.get(kind, "")
    job = schedulers.submit(kind, Path("toy.yaml").absolute())
    assert job == f"12{site}"
    assert schedulers.queue(kind, [job]) == {job: ["running"], f"13{site}": ["queued"]}


@pytest.mark.parametrize(
    ("kind", "jobs", "directive"),
    [
        ("pbs", ["1[].s", "2.s"], "#PBS -W depend=afterany:1[].s:2.s"),
        ("torque", ["1[].s", "2[].s"], "#PBS -W depend=afteranyarray:1[].s:2[].s"),
        ("sge", ["1", "2"], "#$ -hold_jid 1,2"),
        ("lsf", ["1", "2"], '#BSUB -w "ended(1) && ended(2)"'),
    ],
)
def test_a_standby_waits_for_every_array(kind, jobs, directive):
    text = scripts.script(settings.checked({"kind": kind}), "standby", "module", after=jobs)
    assert directive in text.splitlines() and "1-" not in text.partition("\n\n")[0]


def test_a_single_task_is_an_array_only_on_torque():
    assert "#PBS -t 1-1" in script("torque") and "#PBS -J" not in script("pbs")


@pytest.mark.parametrize("kind", ["pbs", "torque"])
def test_a_pbs_array_is_listed_and_cancelled_by_its_whole_id(kind, monkeypatch):
    fake(monkeypatch, "qsub", "12[].server.campus.edu")
    fake(monkeypatch, "qstat", "12[].server.camp* me workq simstudy -- 1 1 2gb 01:00 Q   -- ")
    fake(monkeypatch, "qdel", "")
    simstudy.submit("toy.yaml", "cluster.array=true", cluster=kind, out="run")
    assert simstudy.status("run").state == "queued"
    simstudy.cancel("run")
    assert calls("qdel") == ["12[].server.campus.edu"]


@pytest.mark.parametrize(
    ("kind", "version", "right"),
    [("pbs", "echo 'Version: 6.1.3' >&2", "torque"), ("torque", "echo pbs_version = 23", "pbs")],
)
def test_pbs_and_torque_are_not_taken_for_each_other(kind, version, right, monkeypatch):
    fake(monkeypatch, "qstat", "", then=version)
    fake(monkeypatch, "qsub", "12.server")
    with pytest.raises(simstudy.InputError, match=f"Use cluster={right}"):
        simstudy.submit("toy.yaml", cluster=kind, out="run")
    assert simstudy.submit("toy.yaml", cluster=right, out="run") == "12.server"
    assert len(calls("qsub")) == 1


@pytest.mark.parametrize(
    ("kind", "refusal"),
    [
        ("pbs", "qsub: Array job exceeds server or queue size limit"),
        ("pbs", "qsub: would exceed complex's per-user limit"),
        ("pbs", "qsub: Maximum number of jobs for user me already in queue workq"),
        ("torque", "qsub: submit error (Requested array size too large, limit is 500)"),
        ("lsf", "Job array index too large. Job not submitted."),
        ("lsf", "User <me>: Pending job threshold reached. Job not submitted."),
    ],
)
def test_the_refusal_of_too_many_tasks_is_recognised(kind, refusal, monkeypatch):
    fake(monkeypatch, DIALECTS[kind].submit.split()[0], refusal, then="exit 1")
    fake(monkeypatch, "qstat", "")
    with pytest.raises(schedulers.TooManyTasks):
        schedulers.submit(kind, Path("toy.yaml").absolute())


@pytest.mark.parametrize(
    ("kind", "job", "program", "answer"),
    [
        ("slurm", "12", "squeue", "PENDING,PartitionTimeLimit"),
        ("pbs", "12.server", "qstat", "    comment = Can Never Run: Insufficient amount"),
    ],
)
def test_a_job_that_can_never_start_is_refused(kind, job, program, answer, monkeypatch):
    fake(monkeypatch, DIALECTS[kind].submit.split()[0], job)
    fake(monkeypatch, DIALECTS[kind].cancel.split()[0], "")
    fake(monkeypatch, program, answer)
    with pytest.raises(simstudy.RunError, match=r"never start: (PartitionTime|Can Never Run)"):
        simstudy.submit("toy.yaml", cluster=kind, out="run")


def test_lsf_names_its_job_and_tries_once_whatever_the_environment(monkeypatch):
    fake(monkeypatch, "bsub", "Job <12>", then='echo "$BSUB_QUIET$BSUB_STDERR,$LSB_NTRIES" >seen')
    monkeypatch.setenv("BSUB_QUIET", "1")
    monkeypatch.setenv("BSUB_STDERR", "y")
    schedulers.submit("lsf", Path("toy.yaml").absolute())
    assert Path("seen").read_text() == ",1\n"


def test_lsf_is_asked_for_our_columns_and_may_have_no_job(monkeypatch):
    fake(
        monkeypatch,
        "bjobs",
        "",
        then='echo "No unfinished job found" >&2; echo "$3" >seen; exit 255',
    )
    assert schedulers.queue("lsf") == {} and Path("seen").read_text() == "jobid stat\n"


def test_variables_that_hide_slurm_jobs_are_removed(monkeypatch):
    fake(monkeypatch, "squeue", "", then='[ "$SQUEUE_PARTITION$SQUEUE_STATES" ] || echo 12,RUNNING')
    monkeypatch.setenv("SQUEUE_PARTITION", "other")
    monkeypatch.setenv("SQUEUE_STATES", "PENDING")
    assert schedulers.queue("slurm") == {"12": ["running"]}


def test_a_job_on_another_slurm_cluster_is_listed_and_cancelled_there(monkeypatch):
    fake(monkeypatch, "sbatch", "12;far")
    fake(monkeypatch, "squeue", "CLUSTER: far\n12,RUNNING")
    fake(monkeypatch, "scancel", "")
    assert simstudy.submit("toy.yaml", cluster="slurm", out="run") == "12.far"
    assert "cancelled 1 job" in simstudy.cancel("run")
    assert calls("scancel") == ["--clusters=far 12"]
    assert all("--clusters=far" in call for call in calls("squeue"))


@pytest.mark.parametrize(
    ("kind", "program", "answer", "reason"),
    [
        ("slurm", "squeue", "PENDING,Priority\nPENDING,Priority\nRUNNING,None", "Priority"),
        ("pbs", "qstat", "Job Id: 1\n    comment = Not Running: no node", "Not Running: no node"),
        ("lsf", "bjobs", "JOBID USER STAT\n1 me PEND\n Closed: 1 host;", "Closed: 1 host"),
    ],
)
def test_the_reason_for_waiting_is_read(kind, program, answer, reason, monkeypatch):
    fake(monkeypatch, program, answer)
    assert schedulers.reason(kind, "1") == reason


def test_only_variables_that_clash_with_the_script_are_removed(monkeypatch):
    fake(monkeypatch, "sbatch", "1", then='echo "$SBATCH_TIMELIMIT,$SBATCH_ACCOUNT" >seen')
    monkeypatch.setenv("SBATCH_TIMELIMIT", "5")
    monkeypatch.setenv("SBATCH_ACCOUNT", "lab")
    Path("job.sh").write_text(script("slurm"))
    schedulers.submit("slurm", Path("job.sh").absolute())
    assert Path("seen").read_text() == ",lab\n"


def test_grid_engine_is_asked_for_the_memory_that_the_site_counts(monkeypatch):
    resources = "mem_free mf MEMORY <= YES NO 0 0\nh_vmem h_vmem MEMORY <= YES YES 0 0"
    fake(monkeypatch, "qconf", resources)
    monkeypatch.setattr(schedulers, "memory_resource", schedulers.memory_resource.__wrapped__)
    assert "#$ -l h_vmem=2048M" in script("sge")


def test_a_users_jobqueue_settings_do_not_reach_a_script():
    plain = script("slurm")
    with dask.config.set({"jobqueue.slurm": {"job-cpu": 36, "job-extra-directives": ["--gpus=1"]}}):
        assert script("slurm") == plain


def test_htcondor_has_no_queues():
    with pytest.raises(simstudy.InputError, match="has no queues"):
        script("htcondor", queue="long")


@posix_only("bash")
def test_setup_lines_stay_lines_on_htcondor():
    setup = ["# a comment", "if true; then", 'echo "it\'s $((1 + 1))"', "fi"]
    text = script("htcondor", setup=setup, python="echo")
    line = re.search(r'Arguments = "(.*)"', text)[1].replace('""', '"').replace("$(DOLLAR)", "$")
    words = [word.replace("''", "'") for word in re.findall(r"'((?:[^']|'')*)'", line)]
    assert subprocess.check_output(["bash", *words], text=True) == "it's 2\n-P -m module\n"


def test_drop_takes_whole_words():
    dropped = set(script("slurm").splitlines()) - set(script("slurm", drop="-t").splitlines())
    assert dropped == {"#SBATCH -t 01:00:00"}


def test_directives_are_added_and_dropped():
    lines = script("slurm", directives=["--qos=high", "#SBATCH -C avx"], drop="--mem").splitlines()
    assert {"#SBATCH --qos=high", "#SBATCH -C avx"} <= set(lines)
    assert not any("--mem" in line for line in lines)


@pytest.mark.parametrize("kind", ["slurm", "pbs", "torque", "sge", "lsf"])
@posix_only("bash")
def test_a_path_reaches_the_job_as_it_is(kind):
    Path("my python").write_text(
        f"#!{sys.executable}\nimport json, sys\nprint(json.dumps(sys.argv[-1]))"
    )
    Path("my python").chmod(0o700)
    path = 'it\'s "a" $(echo run); `echo` #folder'
    text = script(kind, path, python="./my python")
    assert json.loads(subprocess.check_output(["bash", "-c", text])) == path


@pytest.mark.parametrize(
    "keys",
    [
        {"queue": "short\necho hello"},
        {"account": "lab; echo hello"},
        {"queue": "--wrap=x"},
        {"directives": ["--qos=high\necho hello"]},
        {"memory": "2GB\necho hello"},
        {"memory": 2000},
        {"walltime": 5400},
    ],
)
def test_a_value_cannot_become_a_script_line(keys):
    with pytest.raises(simstudy.InputError, match=f"cluster.{next(iter(keys))}"):
        script("slurm", **keys)


def test_a_dry_run_shows_the_scripts_and_the_cost_and_stores_nothing(monkeypatch):
    monkeypatch.setenv("TOY_PAUSE", "0.05")
    text = simstudy.dry_run("toy.yaml", "cluster=pbs", replications=36_000, submit=True)
    assert "#PBS -N simstudy-driver" in text and "Each of 10 worker jobs" in text
    assert "72,000 fits to do" in text
    assert float(re.search(r"([\d.]+) core-hours", text)[1]) >= 1
    assert not Path("runs").exists()


@pytest.mark.parametrize("start", [simstudy.submit, simstudy.run])
def test_a_folder_in_which_slurm_would_lose_its_logs_is_refused(start):
    with pytest.raises(simstudy.InputError, match="Slurm reads the %"):
        start("toy.yaml", "cluster=slurm", "cluster.interface=lo", out="10%skipped")
