"""A saved fit as the design of a study with another number of occasions."""

import json

import pytest

from simstudy import InputError
from simstudy.methods import from_fit


@pytest.fixture
def expand(tmp_path):
    def expand(saved, **changes):
        form = {"format": 1, "occasions": None, "fit": {}, "generate": saved}
        (tmp_path / "fit.json").write_text(json.dumps(form))
        return from_fit.expand({"from_fit": ".", **changes}, tmp_path)

    return expand


@pytest.mark.parametrize(
    ("times", "count", "wanted"),
    [([0, 6], 4, [0, 6, 12, 18]), ([1, 2], 3, [1, 2, 3]), ([0, 3, 12], 2, [0, 3])],
)
def test_the_unit_of_time_is_kept(expand, times, count, wanted):
    assert expand({"times": times}, n_occasions=count)["times"] == wanted


def test_what_does_not_follow_from_the_fit_is_asked_for(expand):
    with pytest.raises(InputError, match="times: the saved times are uneven"):
        expand({"times": [0, 3, 12]}, n_occasions=4)
    rotated = {"times": [0, 1], "items_given": [["a"], ["b"]]}
    with pytest.raises(InputError, match="items_given: the saved fit has other items"):
        expand(rotated, n_occasions=3)
    assert expand(rotated, n_occasions=3, items_given=None)["items_given"] is None
