"""What a study's tables, plots and plans must say beside their figures."""

import numpy as np
import pytest

import simstudy
from simstudy.report.document import Figure

STUDY = {
    "replications": 2,
    "grid": {"n": [30, 200]},
    "generate": {
        "n_persons": "${grid.n}",
        "q_matrix": np.tile(np.eye(5, dtype=int), (3, 1)).tolist(),
        "items": {"kind": "dina", "guess": 0.2, "slip": 0.2},
    },
    "fit": {
        "free": {"items": "dina", "starts": 1},
        "few": {"items": "dina", "attributes": "independent", "starts": 1, "item_fit": True},
    },
}
QUIET = {"cluster": "serial", "progress": False}


def notes(run):
    document = run.document()
    parts = [*document.all(simstudy.Table), *document.all(Figure)]
    return {part.name: " ".join(part.notes) for part in parts}


def test_results_of_a_saturated_model_with_few_persons_carry_its_caution(tmp_path):
    tables = {
        "certain": {"measures": ["pc"]},
        "large": {"measures": ["pc"], "levels": {"n": [200]}},
        "other": {"measures": ["pc"], "models": ["few"]},
        "levels": {"measures": ["type_1_error"], "tests": ["item_fit"], "alpha": [0.05, 0.025]},
    }
    report = {"tables": tables, "plots": {"curve": {"y": "coverage", "x": "n"}}}
    run = simstudy.run(STUDY | {"report": report}, out=tmp_path / "run", **QUIET)
    found = notes(run)
    for name in "certain", "curve":
        assert "Caution on free in n=30: a saturated model with under 2" in found[name]
    assert "Caution" not in found["large"] + found["other"]
    stored = run.measures.query("model == 'free' and n == 30 and target == 'profile'")
    pc, accuracy = stored.groupby("measure")["value"].mean()[["pc", "accuracy"]]
    assert f"P_c averages {pc:.2f}, and its true accuracy {accuracy:.2f}." in found["certain"]
    assert "there are none at 0.025" in found["levels"]


@pytest.mark.parametrize(
    ("target", "caution"),
    [({"accuracy": 0.01}, "a saturated model with under 2"), ({"effect": "linear"}, "not χ²")],
)
def test_a_plan_says_when_its_answer_rests_on_such_fits(tmp_path, monkeypatch, target, caution):
    monkeypatch.setattr(simstudy.Plan, "report", lambda self: [])
    free = STUDY["fit"]["free"]
    linear = free | {"attributes": {"kind": "saturated", "hierarchy": [["A1", "A2"]]}}
    study = STUDY | {
        "fit": {"free": free, "linear": linear},
        "tests": {"linear": {"likelihood_ratio": ["linear", "free"]}},
    }
    keys = {"min": 10, "max": 20, "replications": 10, "out": tmp_path / "plan"}
    assert caution in " ".join(simstudy.plan(study, **target, **keys, **QUIET).summary().split())


def test_the_methods_list_a_value_that_the_folder_holds_by_condition_once(tmp_path):
    generate = {key: value for key, value in STUDY["generate"].items() if key != "n_persons"}
    generate |= {"n_classes": "${grid.n}", "nested_in": {"size": 4}}
    study = {"replications": 1, "grid": {"n": [10, 20]}, "generate": generate}
    run = simstudy.run(study | {"fit": {"npc": {"method": "npc"}}}, out=tmp_path / "run", **QUIET)
    [table] = [t for t in run.document().all(simstudy.Table) if t.name == "design_generator"]
    sizes = table.frame["Value"].filter(like="n_persons")
    assert sizes.to_dict() == {"n_persons": "by n: 40 (10); 80 (20)"}
