description: de la Torre (2009). Recovery of DINA's guess and slip with 30 items and 5 attributes.
seed: 1
replications: 100
generate:
  n_persons: 2000
  q_matrix: de_la_torre
  items: {kind: dina, guess: 0.2, slip: 0.2}
  attributes: saturated
fit:
  dina: {items: dina, attributes: saturated}
