import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from toy_study import DINA

from simstudy import InputError
from simstudy.config import files
from simstudy.runner.requests import check


def write(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def first(request):
    return next(iter(request.study.conditions.values()))


@pytest.mark.parametrize("name", files.options("study"))
def test_every_built_in_study_composes(name):
    request = check(f"study={name}")
    assert request.out == Path("runs", name)
    assert first(request).fit


def test_quickstart_is_the_default():
    assert check().study.name == "quickstart"


@pytest.mark.parametrize(
    "defaults", ["[quickstart]", "[{study: quickstart}, _self_]", "quickstart"]
)
@pytest.mark.parametrize("file", ["mine.yaml", "elsewhere/config.yml"])
def test_a_file_extends_a_built_in_study_and_drops_a_fit(defaults, file):
    write(file, f"defaults: {defaults}\nseed: 7\nfit: {{no_growth: null}}")
    request = check(file)
    assert (request.study.name, request.study.seed) == (Path(file).stem, 7)
    assert list(first(request).fit) == ["conditional", "unconditional"]


def test_a_file_extends_the_built_in_study_of_its_own_name():
    request = check(write("quickstart.yaml", "defaults: [quickstart]\nseed: 7"))
    assert request.study.seed == 7 and len(first(request).fit) == 3


def test_an_extended_file_is_read_like_any_other():
    write("base.yml", "defaults: [toy]\ncluster: {kind: slurm, walltime: 1:30:00}")
    assert check(write("mine.yaml", "defaults: [base]")).keys.cluster["walltime"] == "1:30:00"


def test_an_extended_file_keeps_its_own_q_matrix():
    write("q.csv", "A,B\n" + "1,0\n0,1\n" * 4)
    write("sub/q.csv", "A,B\n" + "1,0\n0,1\n" * 3)
    write("base.yaml", yaml.dump(DINA | {"generate": DINA["generate"] | {"q_matrix": "q.csv"}}))
    request = check(write("sub/mine.yaml", "defaults: [../base]"))
    assert len(first(request).generate.keys["q_matrix"]) == 8


def test_another_function_inherits_no_keys_and_null_drops_a_factor():
    text = "defaults: [quickstart]\ngrid: {treatment_effect: null}\n"
    text += "generate: {_target_: toy.generate}"
    request = check(write("mine.yaml", text))
    assert list(request.study.conditions) == ["all"]
    assert first(request).generate.keys == {}


def test_a_users_config_group_is_chosen_on_the_command_line():
    write("generate/small.yaml", "{_target_: toy.generate, n: 5}")
    write("generate/large.yaml", "{_target_: toy.generate, n: 500}")
    write("mine.yaml", "defaults: [{generate: small}]\nfit: {m: {_target_: toy.estimate}}")
    assert first(check("mine.yaml")).generate.keys == {"n": 5}
    assert first(check("mine.yaml", "generate=large")).generate.keys == {"n": 500}
    with pytest.raises(InputError, match=r"generate/huge.*large small"):
        check("mine.yaml", "generate=huge")


def test_a_site_has_a_cluster_file():
    write("cluster/site.yaml", "defaults: [slurm]\nqueue: short\nworkers: 3")
    cluster = check("toy.yaml", "cluster=site", "cluster.workers=5").keys.cluster
    assert cluster == {"kind": "slurm", "queue": "short", "workers": 5}


def test_another_kind_of_cluster_drops_the_files_settings():
    write("mine.yaml", "defaults: [toy]\ncluster: {kind: slurm, queue: short}")
    assert check("mine.yaml", "cluster=serial").keys.cluster == {"kind": "serial"}


@pytest.mark.parametrize(
    ("override", "conditions"),
    [
        ("grid.n=[5,6]", ["n=5", "n=6"]),
        ("grid.n=5,6", ["n=5", "n=6"]),
        ("grid.n=range(5,7)", ["n=5", "n=6"]),
        ("grid.n=5.0", ["n=5"]),
        ("exclude=[{n:10}]", ["n=40"]),
    ],
)
def test_overrides_set_the_grid(override, conditions):
    assert list(check("toy.yaml", override).study.conditions) == conditions


def test_an_override_of_one_fit_leaves_the_fit_it_was_copied_from():
    fits = first(check("lgcdm_crossfit", "fit.conditional.attributes.effects=shared")).fit
    assert fits["conditional"].keys["attributes"] != fits["unconditional"].keys["attributes"]


def test_spelling_out_a_default_reseeds_nothing():
    plain = first(check(DINA)).generate.identity
    spelt = check(DINA, "grid.n=100.0", "generate.n_occasions=1", "generate.attributes=saturated")
    assert first(spelt).generate.identity == plain
    assert first(check(DINA, "generate.items.guess=0.11")).generate.identity != plain


def test_a_grid_of_a_thousand_conditions():
    levels = [round(0.05 + 0.01 * step, 2) for step in range(10)]
    grid = {"n": list(range(100, 1100, 100)), "g": levels, "s": levels}
    items = {"items": {"guess": "${grid.g}", "slip": "${grid.s}"}}
    conditions = check(DINA, grid=grid, generate=items).study.conditions
    assert len({condition.generate.identity for condition in conditions.values()}) == 1000


def test_a_package_header_places_a_groups_file():
    write("size/large.yaml", "# @package _global_\ngrid: {n: [900]}")
    request = check(write("mine.yaml", "defaults: [toy, {size: large}]"))
    assert list(request.study.conditions) == ["n=900"]


HYDRA_APPLICATION = """
import hydra
from hydra.core.config_store import ConfigStore
from hydra.core.utils import JobRuntime
from simstudy.runner.requests import check

ConfigStore.instance().store("toy", {"theirs": 1})
with hydra.initialize(None, job_name="host", version_base="1.2"):
    assert list(check("mine.yaml").study.conditions) == ["n=10", "n=40"]
    assert hydra.compose("toy") == {"theirs": 1}
    assert (JobRuntime().get("name"), str(hydra.version.getbase())) == ("host", "1.2")
"""


def test_another_hydra_application_keeps_its_own_state():
    write("mine.yaml", "defaults: [toy]")
    subprocess.run([sys.executable, write("host.py", HYDRA_APPLICATION)], check=True)


def test_nothing_private_to_hydra_is_used():
    sources = Path(files.__file__).parents[1].rglob("*.py")
    assert [file for file in sources if "hydra._" in file.read_text("utf-8")] == []
