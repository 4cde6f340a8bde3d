"""Mixes of items, missing responses and aberrant persons are as the design states."""

import numpy as np
import pytest
from modelling import simulate

from simstudy import InputError
from simstudy.methods.q_matrices import RandomQ, with_wrong_entries

DESIGN = {
    "n_persons": 6000,
    "q_matrix": np.tile(np.eye(3), (4, 1)).tolist(),
    "items": {"kind": "dina", "guess": 0.1, "slip": 0.1},
    "covariates": {"z": {"kind": "binary"}},
}


def random_q(**keys):
    spec = RandomQ(kind="random", n_items=30, n_attributes=5, **keys)
    return spec.draw(np.random.default_rng(0))


@pytest.mark.parametrize(
    ("keys", "counts"),
    [
        ({"mix": [1, 1, 1]}, [10, 10, 10]),
        ({"mix": [0.2, 0.5, 0.3], "identity_blocks": 1}, [6, 15, 9]),
        ({"mix": [0, 1], "identity_blocks": 0}, [0, 30]),
    ],
)
def test_a_random_q_matrix_has_its_mix(keys, counts):
    q_matrix = random_q(**keys)
    assert np.bincount(q_matrix.sum(axis=1))[1:].tolist() == counts
    assert len(np.unique(q_matrix.T, axis=0)) == 5


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"mix": [0.2, 0.8]}, "identity blocks take 10"),
        ({"mix": [1, 0, 0, 0, 2]}, "cannot tell the attributes apart"),
        ({"mix": [1, 0, 0, 0, 0, 1]}, "at most 5"),
        ({"mix": [1], "max_per_item": 2}, "not both"),
    ],
)
def test_an_impossible_mix_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        random_q(**keys)


def test_missing_at_random_follows_a_covariate():
    data, _ = simulate(**DESIGN, missing={"share": 0.2, "depends_on": "z", "slope": 0.5})
    missing, z = np.isnan(data.responses), data.covariates[:, 0]
    low, high = (missing[z == value].mean() for value in (0, 1))
    assert missing.mean() == pytest.approx(0.2, abs=0.005)
    assert np.log(high / (1 - high) * (1 - low) / low) == pytest.approx(0.5 / z.std(), abs=0.06)


def test_the_items_that_missingness_depends_on_stay_observed():
    data, _ = simulate(**DESIGN, missing={"share": 0.3, "depends_on": ["item1", "item2"]})
    score, missing = data.responses[:, :2].sum(axis=1), np.isnan(data.responses[:, 2:])
    assert not np.isnan(score).any()
    assert missing.mean() == pytest.approx(0.3, abs=0.006)
    assert missing[score == 0].mean() > missing[score == 1].mean() > missing[score == 2].mean()


def test_booklets_are_linked_balanced_and_rotated():
    given = ~np.isnan(simulate(**DESIGN, n_occasions=2, booklets=4)[0].responses)
    booklets, counts = np.unique(given[:, 0], axis=0, return_counts=True)
    assert counts.tolist() == [1500] * 4
    assert (booklets.sum(axis=0) == 2).all()
    assert ((given[:, 0] & given[:, 1]).sum(axis=1) == 3).all()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"booklets": [["item1"], ["item2"]]}, "booklets: item3 is in no booklet"),
        ({"booklets": 2}, "booklets: give 3 to 12"),
        ({"missing": {"share": 0.1, "depends_on": "age"}}, "missing.depends_on: unknown"),
        ({"aberrant": {"share": 10}}, "aberrant.share"),
    ],
)
def test_bad_keys_are_named(keys, cause):
    with pytest.raises(InputError, match=cause):
        simulate(**DESIGN, **keys)


def test_aberrant_persons_answer_some_items_by_chance():
    data, truth = simulate(**DESIGN, aberrant={"share": 0.25, "item_share": 0.5, "correct": 1})
    aberrant, lacking = truth.extra["aberrant"], np.tile(truth.profiles, 4) == 0
    assert aberrant.sum() == 1500
    assert data.responses[aberrant][lacking[aberrant]].mean() == pytest.approx(0.55, abs=0.02)
    assert data.responses[~aberrant][lacking[~aberrant]].mean() == pytest.approx(0.1, abs=0.01)


def test_a_small_sample_has_its_share_of_aberrant_persons_on_average():
    design = DESIGN | {"n_persons": 20, "aberrant": {"share": 0.02}}
    counts = [simulate(seed, **design)[1].extra["aberrant"].sum() for seed in range(300)]
    assert np.mean(counts) == pytest.approx(0.4, abs=0.09)  # three standard errors


def test_cheating_on_an_item_gives_all_its_steps():
    design = DESIGN | {"steps": 2, "items": {"kind": "dina", "guess": 0.001, "slip": 0.1}}
    data, truth = simulate(**design, aberrant={"share": 0.5, "item_share": 0.5, "correct": 1})
    lacking = (np.tile(truth.profiles, 4) == 0) & truth.extra["aberrant"][:, None]
    shares = np.bincount(data.responses[lacking].astype(int)) / lacking.sum()
    assert shares == pytest.approx([0.5, 0, 0.5], abs=0.02)


def test_a_share_of_wrong_entries_that_flips_none_is_refused():
    q_matrix, rng = np.tile(np.eye(2, dtype=int), (5, 1)), np.random.default_rng(0)
    with pytest.raises(InputError, match=r"0\.02 of 20 entries rounds to none.*at least 0\.05"):
        with_wrong_entries(q_matrix, 0.02, rng)
    assert (with_wrong_entries(q_matrix, 0.05, rng) != q_matrix).sum() == 1


def test_covariates_cannot_be_held_over_replications():
    with pytest.raises(InputError, match=r"covariates\.z\.per: covariates are drawn anew"):
        simulate(**DESIGN | {"covariates": {"z": {"kind": "normal", "per": "condition"}}})
