"""usage: simstudy fit RESPONSES [RESPONSES ...] Q_MATRIX [key=value ...]

Analyses a test and writes index.html, CSV files, summary.json and the fit itself. Files are CSV,
TSV, text, xlsx, SPSS or Parquet. Give one file of responses, or one for each occasion.

Models. With none named, the usual ones for such data are compared.
  items=gdina                dina, rdina, dino, gdina, acdm, llm, rrum, lcdm; or several: dina,gdina
  attributes=saturated       one or several of those in `simstudy list`
  attributes.effects=shared  an option of that model
  covariates=treatment,age   columns that act on the attributes
  nested_in=COLUMN           the class or school, which standard errors and tests allow for
  weights=COLUMN             sampling weights
  items.differ.by=sex        or occasion;  items.differ.items=item3,item8  frees just these
  items.fixed.guess=0.2      or items.fixed=FOLDER  for the items of a saved fit
  items.sequential=true      partial credit, if the Q-matrix has no row for each step
  dif=sex                    test the items for bias; dif=occasion, for drift
  items=DIR/item_models.csv  each item's chosen model, from an earlier analysis
  method=ml starts=300 seed=0
  choose=bic                 the model to report in full: a criterion or a name (the first)

The bootstrap, of the reported model and of likelihood-ratio tests on a boundary.
  bootstrap=999              the number of samples
  bootstrap_kind=parametric  draw them from the fit (nonparametric: resample the persons)
  cluster=NAME               where they are fitted, as in `simstudy run` (local)

Reading, where a file leaves doubt.
  id=COLUMN time=COLUMN      id=false or time=false if no column is that
  item=COLUMN score=COLUMN   for a row per response
  item_columns=FIRST:LAST    the items' columns, in the Q-matrix's order
  ignore=A,B or FIRST:LAST   columns, or the items of a row per response, to leave out
  occasions=pre,mid,post     their order;  times=0,1,6  their spacing
  missing=99 wrong=X         further codes;  key=BDAC... or key=FILE  for option letters
  group=COLUMN               report prevalence by it
  q_matrix=FILE,FILE         a Q-matrix for each occasion, in place of the last file
  sheet=NAME q_sheet=NAME encoding=NAME

Choosing data.
  drop_items=Q4,Q9           also FIRST:LAST or a pattern;  drop_occasions=mid
  drop_missing=true          leave out persons who lack a covariate, group, weight or class
  'item_columns=pre_*'       a pattern, with * and ?; also in ignore= and covariates=
  id=school,pupil            an ID made of several columns
  covariate_file=FILE        further columns, joined by ID;  covariate_sheet=NAME

Output.
  out=DIR                    (a new folder under runs/)
  formats=html,docx          the report's formats, among html, docx, xlsx, tex and md (html)
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.cli.data_arguments import data_arguments, show_data
from simstudy.errors import InputError, under

if TYPE_CHECKING:
    from simstudy.data import Dataset


def _check_not_swapped(responses: str, q_matrix: str, keys: dict[str, Any]) -> None:
    """A last file that is far larger than the first, and is no Q-matrix, may be the responses."""
    from simstudy.data.q_matrix.sources import read_q_matrix

    first, last = Path(responses), Path(q_matrix)
    if first.is_file() and last.is_file() and 0 < 10 * first.stat().st_size < last.stat().st_size:
        try:
            read_q_matrix(last, keys.get("q_sheet"), keys.get("encoding"))
        except InputError as error:
            raise InputError(f"{error} Are the files swapped? The Q-matrix comes last.") from None


def _bootstrap_keys(keys: dict[str, Any]) -> dict[str, Any]:
    """Takes them out of the keys, and checks them before anything is fitted."""
    names = {"bootstrap": "replications", "bootstrap_kind": "kind", "cluster": "cluster"}
    given = {name: keys.pop(key) for key, name in names.items() if key in keys}
    if not given:
        return {}
    if "replications" not in given:
        raise InputError("bootstrap_kind= and cluster= need a number of samples, as bootstrap=999.")
    from simstudy.empirical.bootstrap import BootstrapOptions
    from simstudy.empirical.replicates import as_cluster

    with under("bootstrap"):
        BootstrapOptions.among(given)
    as_cluster(given.get("cluster"))
    return given | {"seed": keys.get("seed", 0)}


def main(arguments: list[str]) -> None:
    paths, keys = data_arguments(arguments)
    if "q_matrix" in keys:
        paths.append(keys.pop("q_matrix"))
    if len(paths) < 2:
        raise InputError(
            "name the responses and the Q-matrix, as in `simstudy fit responses.xlsx q.csv`. If "
            "one workbook has both, name it twice."
        )
    from simstudy.cli.search_progress import search_progress
    from simstudy.data.options import as_list
    from simstudy.empirical import folder
    from simstudy.empirical.analysis import analyse
    from simstudy.empirical.report import outline
    from simstudy.report.options import check_formats
    from simstudy.report.writers import terminal

    *responses, q_matrix = paths
    out = keys.pop("out", None) or folder.new_folder(Path(paths[0]).stem)
    check_formats(formats := as_list(keys.pop("formats", "html")))
    bootstrap = _bootstrap_keys(keys)
    source = responses if len(responses) > 1 else responses[0]

    def on_read(data: "Dataset") -> None:
        folder.check_writable(Path(out), formats, data)
        show_data(data)

    if isinstance(q_matrix, str):
        _check_not_swapped(paths[0], q_matrix, keys)
    with search_progress():
        analysis = analyse(source, q_matrix, on_read=on_read, **keys)
    if bootstrap:
        analysis.bootstrap(**bootstrap)
    written = analysis.save(out, formats)
    print(terminal.text(outline.highlights(analysis)))
    report = f" The report is {Path(out, 'index.html')}." * ("html" in formats)
    print(f"\nWrote {len(written)} files to {out}.{report}")
