# simstudy run benchmarks/coverage_higher_order.yaml
description: The coverage of 95% intervals in higher-order DINA at N = 2000.
replications: 2000
generate:
  n_persons: 2000
  q_matrix: de_la_torre
  items: {kind: dina, guess: 0.2, slip: 0.2}
  attributes: {kind: higher_order_1pl, intercept: [1, 0.5, 0, -0.5, -1], slope: 1.5}
fit:
  1pl: {items: dina, attributes: higher_order_1pl}
  2pl: {items: dina, attributes: higher_order_2pl}
