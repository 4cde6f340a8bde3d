"""Nonparametric classification: each person gets the profile with the nearest ideal responses."""

from itertools import product

import numpy as np

import simstudy


def classify(data, rng):
    n_attributes = data.q_matrix.shape[1]
    profiles = np.array(list(product([0, 1], repeat=n_attributes)))
    ideal = profiles @ data.q_matrix.T == data.q_matrix.sum(axis=1)  # (profiles, items)
    right, wrong = (data.responses == 1) * 1.0, (data.responses == 0) * 1.0
    distance = right @ ~ideal.T + wrong @ ideal.T  # (persons, profiles); blanks count for neither
    nearest = (distance + rng.random(distance.shape) / 2).argmin(axis=1)  # ties go by lot
    return simstudy.Estimate(profiles=profiles[nearest])
