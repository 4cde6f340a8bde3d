"""usage: simstudy run [FILE.yaml] [study=NAME] [key=value ...]

Runs a study, or what is missing of it, and prints its tables. With no study it runs quickstart.

  out=DIR               the run folder (runs/NAME)
  replications=N        or, to a precision, replications={mcse:0.005,max:5000}
  seed=N
  grid.n=[500,2000]     any other key of the study, in the same way
  cluster=NAME          local (the default), serial, slurm, pbs, torque, sge, lsf, htcondor or dask
  cluster.workers=N     how many fits run at once
  timeout=SECONDS       a fit that takes longer is recorded as failed (3600)
  retry=true            try the failed fits again
  redo=MODEL            compute this study's fits of a model, or of `all`, anew
  verify=false          skip the trials of your own code that come before a run
  dry_run=true          show the job scripts and estimate the core-hours; store nothing
"""

from simstudy.cli.arguments import study_arguments
from simstudy.shell import command_line


def main(arguments: list[str]) -> None:
    from simstudy.runner.requests import check

    study, overrides = study_arguments(arguments)
    request = check(study, *overrides)
    if request.keys.dry_run:
        from simstudy.runner.dry_run import dry_run

        print(dry_run(request, submitted=False))
    else:
        from simstudy.runner.execution import execute

        print(execute(request).summary(brief=True))
        print(f"\nEvery table, figure and format: simstudy report {command_line(request.out)}")
