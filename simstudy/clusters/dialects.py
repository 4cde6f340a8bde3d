"""Each batch scheduler's particulars: its directives, its commands and how to read its answers."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

COME_BACK = 75  # the exit status of an array's task that wants to be started again


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """Patterns are regular expressions. A job is `number`, or `number.site` if it names a site.

    A directive is left out when one of its {fields} has no value; `scripts.py` gives the values.
    """

    prefix: str
    directives: tuple[str, ...]
    memory_resources: tuple[str, ...] = ()  # the first that the site counts is asked for
    resources: str = ""  # the command that lists the site's resources
    counted: str = ""  # a pattern for the name of one that jobs use up

    version: str = ""  # a command that tells apart schedulers whose commands have the same names
    signature: str = ""  # a pattern for this one's answer to it

    submit: str
    job_id: str  # a pattern for the number and any site, in what `submit` prints
    too_many: str  # a pattern for the refusal of an array that is too large
    # Variables that would override a directive -> that directive, or "" to remove them always.
    overrides: Mapping[str, str] = field(default_factory=dict)
    filters: tuple[str, ...] = ()  # the starts of variables that would hide jobs
    variables: Mapping[str, str] = field(default_factory=dict)  # to set for every command

    cancel: str
    cancel_id: str = "{number}"
    listing: str  # the command that lists the user's jobs, with a line for each task
    empty: str = ""  # a pattern for an error that only means an empty list
    site_option: str = ""  # takes a command to a job's site
    line: str  # a pattern for a job's number and state in that list
    running: str  # patterns for states; any other state is a job that waits
    ended: str
    stuck: str = ""
    why: Mapping[str, str]  # command -> a pattern for the reason that a job waits
    hopeless: str = ""  # a pattern for the reasons that no waiting will mend
    provisional: str | None = None  # a reason that gives way to a clearer one within seconds

    @property
    def can_follow(self) -> bool:
        """Whether a job can wait for the end of others."""
        return any("{after" in directive for directive in self.directives)


SLURM = Dialect(
    prefix="#SBATCH ",
    directives=(
        "-J {name}",
        "-e {name}-%J.err",
        "-o {name}-%J.out",
        "-p {queue}",
        "-A {account}",
        "-n 1",
        "--cpus-per-task={cores}",
        "--mem={megabytes}M",
        "-t {clock}",
        "--array=1-{array}",
        "--dependency=afterany:{after_numbers}",
    ),
    submit="sbatch --parsable {script}",
    job_id=r"^(\d+)(?:;([\w.-]+))?$",
    too_many="Invalid job array|MaxSubmit",
    overrides={
        "SBATCH_JOB_NAME": "-J",
        "SBATCH_ERROR": "-e",
        "SBATCH_OUTPUT": "-o",
        "SBATCH_PARTITION": "-p",
        "SBATCH_ACCOUNT": "-A",
        "SBATCH_MEM_PER_NODE": "--mem",
        "SBATCH_MEM_PER_CPU": "--mem",
        "SBATCH_TIMELIMIT": "-t",
        "SBATCH_ARRAY_INX": "",
        "SBATCH_WAIT": "",
    },
    filters=("SQUEUE_", "SCANCEL_"),
    cancel="scancel {site}",
    listing="squeue {site} --all --array --noheader --user={user} --format=%F,%T",
    site_option="--clusters={}",
    line=r"(\d+),(\w+)",
    running="RUNNING",
    ended="COMPLET.*|CANCELLED|FAILED|TIMEOUT|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED",
    stuck="SPECIAL_EXIT",
    why={"squeue {site} --all --noheader --jobs={number} --format=%T,%r": r"^PENDING,(?!None)(.+)"},
    hopeless=r"Partition(Time|Node)Limit|(QOS|Assoc)Max\w+PerJob\w*|DependencyNeverSatisfied",
    provisional="PartitionConfig",
)

PBS = Dialect(  # PBS Professional and OpenPBS
    prefix="#PBS ",
    directives=(
        "-N {name}",
        "-q {queue}",
        "-A {account}",
        "-l select=1:ncpus={cores}:mem={megabytes}MB",
        "-l walltime={clock}",
        "-o ./",
        "-j oe",
        "-S /bin/bash",
        "-V",
        "-J 1-{array}",
        "-W depend=afterany:{after}",
    ),
    version="qstat --version",
    signature="pbs_version",
    submit="qsub {script}",
    job_id=r"^(\d+(?:\[\])?)(?:\.([\w.-]+))?",
    too_many="exceeds server or queue size limit|would exceed|Maximum number of jobs",
    overrides={"PBS_DPREFIX": ""},
    cancel="qdel",
    cancel_id="{job}",
    listing="qstat -w -u {user} {site}",
    site_option="@{}",
    line=r"(\d+(?:\[\])?).*\s([A-Z])\s+\S+$",
    running="R|B",
    ended="C|E|F|X",
    why={"qstat -f -w {job}": r"^\s*comment = (.+)"},
    hopeless="Can Never Run",
)

TORQUE = replace(
    PBS,
    directives=(
        "-N simstudy",  # at most 15 characters
        "-q {queue}",
        "-A {account}",
        "-l nodes=1:ppn={cores}",
        "-l mem={megabytes}mb",
        "-l walltime={clock}",
        "-j oe",
        "-S /bin/bash",
        "-V",
        "-t 1-{array_of_any_size}",  # so that `afteranyarray` suits every piece
        "-W depend=afteranyarray:{after}",
    ),
    signature=r"^[Vv]ersion: \d",
    too_many="array size too large|Maximum number of jobs",
    listing="qstat -u {user} {site}",
    why={"qstat -f -1 {job}": r"^\s*comment = (.+)"},
    hopeless="",
)

GRID_ENGINE = Dialect(
    prefix="#$ ",
    directives=(
        "-N {name}",
        "-q {queue}",
        "-P {account}",
        "-l {memory_resource}={megabytes_a_core}M",
        "-l h_rt={clock}",
        "-o ./",
        "-cwd",
        "-j y",
        "-S /bin/bash",
        "-V",
        "-pe smp {several_cores}",
        "-t 1-{array}",
        "-hold_jid {after_list}",
    ),
    memory_resources=("mem_free", "m_mem_free", "h_rss", "virtual_free", "h_vmem", "h_data"),
    resources="qconf -sc",
    counted=r"^(\w+)\s+\S+\s+MEMORY\s+\S+\s+(?:YES|FORCED)\s+YES",
    submit="qsub -terse {script}",
    job_id=r"^(\d+)",
    too_many=r"more than \d+ tasks",
    cancel="qdel",
    listing="qstat -g d -u {user}",
    line=r"(\d+)\s+(?:\S+\s+){3}(\w+)",
    running="R?[rt]",
    ended="d.*",
    stuck="E.*",
    why={
        "qstat -j {number}": r"^(?:error reason +\d+|scheduling info): +(?!\(Coll|There are)(\S.*)",
        "qalter -w p {number}": r"^(?!verification)(?:Job \d+ )?(.+)",
    },
)

LSF = Dialect(  # 10.1.0.2 or later, which takes sizes with their units
    prefix="#BSUB ",
    directives=(
        "-J {single_name}",
        '-J "{name}[1-{array}]"',
        "-e {name}-%J-%I.err",
        "-o {name}-%J-%I.out",
        "-q {queue}",
        '-P "{account}"',
        "-n {cores}",
        '-R "span[hosts=1]"',
        '-R "rusage[mem={megabytes}MB]"',
        "-M {megabytes}MB",
        "-W {hours_minutes}",
        '-w "{after_ended}"',
    ),
    submit="bsub",  # reads directives only from its standard input
    job_id=r"Job <(\d+)>",
    too_many="array index too large|Pending job threshold",
    # With any of these, `bsub` prints no id where we look for it.
    overrides={"BSUB_QUIET": "", "BSUB_STDERR": "", "BSUB_CHK_RESREQ": ""},
    variables={"LSB_NTRIES": "1"},  # or a job over the limit on pending jobs is tried for ever
    cancel="bkill",
    listing="bjobs -noheader -o 'jobid stat'",  # a site or a user can change the usual columns
    empty="No unfinished job",
    line=r"(\d+)\S*\s+(\w+)",
    running="RUN",
    ended="DONE|EXIT",
    stuck="ZOMBI",
    why={"bjobs -p0 {number}": r"^ +(\S.*?);?$"},  # other levels add headings
)

HTCONDOR = Dialect(
    prefix="",
    directives=(
        "batch_name = {name}",
        "accounting_group = {account}",
        "RequestCpus = {cores}",
        "RequestMemory = {megabytes}",
        "RequestDisk = 1GB",
        "Output = {name}-$(ClusterId).$(ProcId).out",
        "Error = {name}-$(ClusterId).$(ProcId).err",
        "Log = {name}-$(ClusterId).log",
        "getenv = true",
        "transfer_executable = false",
        "periodic_remove = JobStatus == 2 && time() - EnteredCurrentStatus > {seconds}",
        # No job can follow an array here, so its tasks start again by themselves.
        "on_exit_remove = ExitBySignal ? NumJobStarts > 100 : ExitCode != {come_back}",
    ),
    submit="condor_submit {script}",
    job_id=r"submitted to cluster (\d+)",
    too_many="MAX_JOBS_PER",
    cancel="condor_rm",
    listing="condor_q {user} -af ClusterId JobStatus",
    line=r"(\d+)\s+(\d)",
    running="2",
    ended="3|4",
    stuck="5",
    why={
        "condor_q {number} -af HoldReason": r"^(?!undefined)(.+)",
        "condor_q {number} -analyze": r"^\s*(No machines.*|[1-9]\d* (?:are|match|reject).*)",
    },
)

DIALECTS = {
    "slurm": SLURM,
    "pbs": PBS,
    "torque": TORQUE,
    "sge": GRID_ENGINE,
    "lsf": LSF,
    "htcondor": HTCONDOR,
}
