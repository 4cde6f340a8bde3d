"""usage: simstudy report RUN [key=value ...]

Writes a run's tables, figures and methods summary from what is stored, finished or not.
Name tables and plots for a paper under `report:` in the study file.

  out=DIR                    where to write (RUN/report)
  formats=tex,docx           among csv, md, tex, docx, xlsx and html (all)
  rows=quality,model         what goes down the side: factors, model, block, attribute, measure
  columns=n                  what goes across the top
  measures=bias,coverage     the measures to show
  blocks=guess,slip          the blocks to show
  models=NAME,NAME           the fitted models to show and compare
  decimals=2                 in place of rounding by the Monte Carlo error
  errors=note                where those errors go: inline, columns or note
  percent=false              rates as proportions
  counts=true                columns for the fits used, left out and on a boundary
  by=parameter               a row for each parameter, not for each block
  condition=ID               the condition of the zip plot and of estimates against the truth
  figures=false              leave the figures out
  include_unconverged=true   use the fits that did not converge, too
  level=0.95                 of intervals; tests are at 1 - level
"""

from typing import Any

from simstudy.cli.arguments import run_arguments


def main(arguments: list[str]) -> None:
    from simstudy.report.options import ReportOptions

    path, typed = run_arguments("report", arguments, "out", *ReportOptions.model_fields)
    keys: dict[str, Any] = typed  # text, which ReportOptions reads
    out = keys.pop("out", None)
    ReportOptions.parse(keys)  # before the slow imports

    from simstudy.api.folders import load

    run = load(path)
    files = run.report(out, **keys)
    print(run.summary(brief=True, **keys))
    pages = [f" Open {file}" for file in files if file.name == "index.html"]
    print(f"\nWrote {len(files)} files to {out or run.path / 'report'}.", *pages[:1], sep="")
