name: hamming
description: Does a nonparametric classifier beat DINA in a small class?
replications: 100
grid:
  n: [30, 500]
generate:
  n_persons: ${grid.n}
  q_matrix: de_la_torre
  items: {kind: dina, guess: 0.2, slip: 0.2}
  attributes: {kind: higher_order_1pl, intercept: [1, 0.5, 0, -0.5, -1], slope: 1.5}
fit:
  dina: {items: dina, attributes: saturated, standard_errors: false}
  hamming: {_target_: hamming.classify}
