import itertools
import shutil
import subprocess
import sys

import docx
import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy.cli.main import main
from simstudy.report.figures.pictures import render

MODELS = ["old_50%", "new & improved"]


@pytest.fixture
def grid(stored):
    def build(sizes=(100, 400), **keys):
        rng = np.random.default_rng(0)
        cells = itertools.product(sizes, ["high_#1", "low"])
        levels = {f"n={n},quality={q}": {"n": n, "quality": q} for n, q in cells}
        names = ["condition", "replication", "model"]
        fits = pd.DataFrame(itertools.product(levels, range(1, 9), MODELS), columns=names)
        estimates = fits.merge(pd.Series(["a_b[1]", "a_b[2]", "c"], name="parameter"), "cross")
        estimates = estimates.assign(truth=1.0, se=0.1, estimate=rng.normal(1, 0.1, len(estimates)))
        measures = fits.merge(pd.Series(["A1", "A2", "profile"], name="target"), "cross")
        measures = measures.assign(measure="accuracy", value=rng.uniform(0.8, 1, len(measures)))
        deviance = rng.normal(500, 5, len(fits))
        fits = fits.assign(log_likelihood=-deviance / 2, n_parameters=3)
        fits = fits.assign(aic=deviance + 6, bic=deviance + 15)
        return stored(estimates, measures, fits, levels, **keys)

    return build


def table(run, name, **keys):
    return {part.name: part for part in run.document(**keys).all(simstudy.Table)}.get(name)


def test_the_command_writes_every_format_and_figure(grid, capsys):
    run = grid()
    assert main(["report", str(run.path)]) == 0
    *lines, last = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 100
    assert len(lines) <= 45
    assert last.endswith("index.html")
    folder = run.path / "report"
    for name in ("report.md", "report.xlsx", "index.html", "tables/recovery.csv"):
        assert (folder / name).stat().st_size
    for name in ("bias", "rmse", "estimates", "coverage", "selection", "accuracy"):
        assert (folder / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (folder / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
    pd.testing.assert_series_equal(
        pd.read_csv(folder / "recovery.csv")["mse"], run.recovery()["mse"]
    )
    text = [paragraph.text for paragraph in docx.Document(folder / "report.docx").paragraphs]
    steps = ["Aims", "Data", "Estimands", "Methods", "Performance", "Seeds and versions"]
    assert [
        line.split(". ")[0] for line in text if ". " in line and line.split(". ")[0] in steps
    ] == steps
    if shutil.which("pdflatex"):
        command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
        log = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        assert log.returncode == 0, log.stdout[-2000:]
        assert "Overfull" not in log.stdout


def test_the_user_places_factors_and_chooses_measures(grid):
    run = grid()
    keys = {"rows": "model,quality", "columns": "n", "measures": "coverage,bias", "blocks": "c"}
    frame = table(run, "recovery", **keys).frame
    assert frame.index.names == ["Model", "quality", "Block"]
    assert list(frame.columns) == [
        (f"n = {n}", m) for n in (100, 400) for m in ("Coverage %", "Bias")
    ]
    tidy = (
        run.recovery().set_index(["model", "quality", "n", "block"]).loc[MODELS[1], "low", 400, "c"]
    )
    cell = frame.loc[(MODELS[1], "quality = low", "c"), ("n = 400", "Bias")]
    assert (cell.value, cell.error) == (tidy["bias"], tidy["bias_mcse"])
    assert table(run, "crossfit", **keys) is None


@pytest.mark.parametrize(
    "keys",
    [
        {"columns": "n,quality,model,block,attribute"},
        {"rows": "measure,block", "columns": "model"},
        {"rows": "measure"},
        {"columns": "measure,n", "by": "parameter"},
    ],
)
def test_no_arrangement_loses_a_cell(grid, keys):
    run = grid()
    frame = table(run, "recovery", measures="mse", **keys).frame
    expected = run.recovery(keys.get("by", "block"))["mse"]
    assert sorted(cell.value for cell in frame.to_numpy().flat) == sorted(expected)
    assert max(map(len, run.summary(**keys).splitlines())) <= 100


def test_a_large_grid_gets_a_nested_loop_plot_and_says_what_it_cuts(grid):
    run = grid(sizes=range(1, 61))
    figures = {figure.name: figure for figure in run.document().all(simstudy.Figure)}
    assert "nested-loop" in figures["bias"].title
    assert render(figures["bias"]).png
    assert "The first 400 of 480 rows" in table(run, "recovery").notes[-1]


def test_models_are_compared_in_classification_on_the_same_data(grid):
    run = grid(sizes=[100])
    stored = run.measures.query("target == 'profile' and quality == 'low'")
    values = stored.pivot(index="replication", columns="model", values="value")
    gap = values[MODELS[1]] - values[MODELS[0]]
    cell = table(run, "pairs_classification").frame.iloc[-1, 0]
    assert (cell.value, cell.error) == pytest.approx((gap.mean(), gap.sem()))


def test_a_studys_choice_of_blocks_shortens_the_tables_but_not_the_data(grid):
    path = grid().path
    (path / "study.yaml").write_text("name: test\nreport: {blocks: [c, gone]}\n")
    run = simstudy.load(path)
    assert "a_b  " not in run.summary()
    assert "Also in recovery.csv: a_b." in run.summary()
    assert "a_b  " in run.summary(blocks=[])
    run.write_tables(blocks="c")
    assert set(pd.read_csv(path / "report/recovery.csv")["block"]) == {"a_b", "c"}


def test_the_methods_name_what_the_study_spells_out_even_if_it_is_the_default(grid):
    path = grid().path
    fit = (
        f"{{{MODELS[0]}: {{items: gdina, attributes: {{kind: saturated}}, starts: '${{grid.n}}'}}}}"
    )
    (path / "study.yaml").write_text(f"name: test\nfit: {fit}\n")
    settings = table(simstudy.load(path), "design_methods").frame["Value"][MODELS[0]]
    assert settings.to_dict() == {
        "items": "gdina",
        "attributes": "saturated",
        "starts": "the level of n",
    }


def test_a_declared_pairing_is_footnoted(grid):
    notes = " ".join(table(grid(pair={"c": "growth"}), "recovery").notes)
    assert f"pairs {MODELS[0]}'s c with the true growth" in notes


def test_tabulate_gives_each_row_its_own_count(grid):
    run = grid(sizes=[100])
    summary = run.recovery().query("block == 'c'").assign(n_used=[8, 8, 5, 5])
    frame = run.tabulate(summary, ["bias"], ["model", "quality"], counts=True).frame
    assert [cell.value for cell in frame["Used"].to_numpy().flat] == [8, 5, 8, 5]


def test_tabulate_refuses_to_overwrite_cells(grid):
    run = grid()
    with pytest.raises(simstudy.InputError, match="share a cell"):
        run.tabulate(run.recovery(), ["bias"], ["n", "block"])


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("rows=qualty", "Did you mean 'quality'"),
        ("measures=bais", "Did you mean 'bias'"),
        ("blocks=z", "unknown block 'z'"),
        ("models=z", "unknown model 'z'"),
        ("condition=z", "unknown condition 'z'"),
        ("formats=pdf", "unknown format 'pdf'"),
        ("level=95", "level: input should be less than 1"),
        ("figures=maybe", "figures: input should be a valid boolean"),
        ("by=item", "by: input should be 'block' or 'parameter'"),
    ],
)
def test_a_bad_key_is_refused_before_anything_is_written(grid, capsys, argument, message):
    run = grid()
    assert main(["report", str(run.path), argument]) == 2
    assert message in capsys.readouterr().err
    assert not (run.path / "report").exists()


def test_a_run_in_which_every_fit_failed_still_has_a_report(stored):
    run = stored(fits={"replication": [1, 2], "status": "failed", "message": "ValueError: no"})
    run.report()
    assert "ValueError: no" in (run.path / "report/index.html").read_text(encoding="utf-8")


def test_the_terminal_tables_do_not_import_matplotlib(grid):
    script = (
        "import simstudy, sys; run = simstudy.load(sys.argv[1]); run.write_tables(); run.summary();"
        "print({'matplotlib', 'docx', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, grid().path]).strip() == b"set()"
