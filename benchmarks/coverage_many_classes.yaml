# simstudy run benchmarks/coverage_many_classes.yaml
description: The coverage of 95% intervals when 1,024 classes are fitted to 300 persons.
replications: 100
generate:
  n_persons: 300
  q_matrix: {kind: random, n_items: 30, n_attributes: 10}
  items: {kind: dina, guess: 0.15, slip: 0.15}
  attributes: {kind: higher_order_1pl, intercept: 0, slope: 1.2}
fit:
  saturated: {items: dina, starts: 1}
  1pl: {items: dina, attributes: higher_order_1pl, starts: 1}
