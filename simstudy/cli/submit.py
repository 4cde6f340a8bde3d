"""usage: simstudy submit [FILE.yaml] [study=NAME] cluster=slurm [key=value ...]

Hands a study to the batch system and returns at once. It takes the keys of `simstudy run`, and:

  cluster=NAME                   slurm, pbs, torque, sge, lsf or htcondor
  cluster.workers=N              how many fits run at once (10)
  cluster.walltime=H:MM:SS       of each job (1:00:00); a job that runs out is replaced
  cluster.memory=2GB             for each worker
  cluster.queue=NAME  cluster.account=NAME
  cluster.array=true             a job array, for sites where nodes may not connect to each other
  cluster.directives=["..."]     directives to add
  cluster.drop=["--mem"]         drop each standard directive that holds one of these
  dry_run=true                   show the job scripts and estimate the core-hours
"""

from simstudy.cli.arguments import study_arguments
from simstudy.shell import command_line


def main(arguments: list[str]) -> None:
    from simstudy.runner.requests import check

    study, overrides = study_arguments(arguments)
    request = check(study, *overrides)
    if request.keys.dry_run:
        from simstudy.runner.dry_run import dry_run

        print(dry_run(request, submitted=True))
        return
    from simstudy.runner.submission import submit

    job, out = submit(request), command_line(request.out)
    if job is None:
        print(f"Nothing is left to do. The tables are in {request.out / 'report'}.")
    else:
        print(f"Submitted job {job}. The tables will be in {request.out / 'report'}.")
        print(f"  simstudy status {out}\n  simstudy cancel {out}")
