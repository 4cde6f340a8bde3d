"""What a bootstrap's fits start from."""

import tracemalloc

import numpy as np
from modelling import fit, simulate

import simstudy
from simstudy.cdm import fitted as fitting
from simstudy.methods.bootstrap import Refit

DINA = {"kind": "dina", "guess": 0.1, "slip": 0.1}


def test_preparing_a_refit_needs_no_matrix_of_classes_by_classes():
    q_matrix = np.tile(np.eye(11, dtype=int), (2, 1)).tolist()
    fitted = fit(simulate(n_persons=40, q_matrix=q_matrix, items=DINA)[0], items="dina", starts=1)
    tracemalloc.start()
    try:
        refit = Refit.of(fitted, 1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 2048**2  # a byte for each pair of classes
    assert np.array_equal(refit.start, fitted.x)


def test_the_general_model_of_a_test_starts_as_it_did_in_the_data(monkeypatch):
    """From its own estimates it finds lower maxima in the samples, which makes p too small."""
    q_matrix = [[1, 0], [0, 1], [1, 1]] * 3
    responses = simulate(n_persons=200, q_matrix=q_matrix, items=DINA)[0].responses
    special = simstudy.fit(responses, q_matrix, items="dina", starts=1)
    calls, maximise = [], fitting.maximise

    def watched(model, sample, rng, n_starts, prior_weight, first):
        calls.append((model.n_parameters, n_starts, first is None))
        return maximise(model, sample, rng, n_starts, prior_weight, first)

    monkeypatch.setattr(fitting, "maximise", watched)
    general = simstudy.fit(responses, q_matrix, items="gdina", starts=2)
    [in_the_data] = calls
    special.likelihood_ratio(general, bootstrap=3, cluster="serial", progress=False)
    assert [call for call in calls[1:] if call[0] == in_the_data[0]] == [in_the_data] * 3
