"""The degrees of freedom of `transition` where no item tells some profiles apart."""

import numpy as np
import pytest

from simstudy.cdm.foundations.profiles import all_profiles
from simstudy.cdm.foundations.setting import make_setting
from simstudy.cdm.inference.nested_models import degrees_of_freedom, nesting
from simstudy.methods.model_parts import build_model

INCOMPLETE = np.array([[1, 0, 0], [1, 1, 0], [1, 0, 1]] * 3)  # DINA has 5 classes
GROUPS = np.array([[0.0], [1.0]])


def model(attributes, items="dina", q_matrix=INCOMPLETE, n_occasions=2, covariates=None):
    return build_model(items, attributes, make_setting(q_matrix, n_occasions, covariates))


def dimension(transition):
    """The rank of the Jacobian of the shares of ideal responses at two occasions, by group."""
    ideal = all_profiles(3) @ INCOMPLETE.T == INCOMPLETE.sum(axis=1)
    member = np.eye(5)[np.unique(ideal, axis=0, return_inverse=True)[1].ravel()]
    part = transition.attributes
    free = np.ones(part.size) if part.fixed_values is None else np.isnan(part.fixed_values)
    x, steps = np.random.default_rng(0).uniform(0.5, 1, part.size) * free, 1e-5 * np.diag(free)

    def shares(points):
        initial, moves = part.tables(points)
        return (member.T @ (initial[..., None] * moves[:, :, 0]) @ member).reshape(len(points), -1)

    return np.linalg.matrix_rank((shares(x + steps) - shares(x - steps)) / 2e-5, tol=1e-6)


@pytest.mark.parametrize("forgetting", [True, False])
def test_the_df_are_the_dimensions_that_responses_can_show(forgetting):
    kind = {"kind": "transition", "forgetting": forgetting}
    special, general = model(kind), model(kind, covariates=GROUPS)
    assert degrees_of_freedom(special, general) == dimension(general) - dimension(special)
    assert nesting(special, general) == "inside"


def test_a_test_is_not_chi2_where_hidden_profiles_matter():
    assert nesting(model("transition"), model("transition", "gdina")) == "boundary"
    for q_matrix, where in (INCOMPLETE, "boundary"), (np.tile(np.eye(3), (3, 1)), "inside"):
        special, general = (
            model({"kind": "transition", "stationary": flag}, q_matrix=q_matrix, n_occasions=3)
            for flag in (True, False)
        )
        assert (nesting(special, general), degrees_of_freedom(special, general)) == (where, 56)
