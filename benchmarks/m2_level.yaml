# simstudy run benchmarks/m2_level.yaml
name: m2_level
description: How often M2 rejects at 5% when 15% of responses are missing. `right` is the true model; `independent` has the wrong attribute distribution.
seed: 1
replications: 2000
grid:
  test:
    short: {n: 400, q: zhang, items: gdina, intercept: [1, 0.5, 0, -0.5]}
    long: {n: 1000, q: de_la_torre, items: dina, intercept: [1, 0.5, 0, -0.5, -1]}
generate:
  n_persons: ${grid.test.n}
  q_matrix: ${grid.test.q}
  items: {kind: "${grid.test.items}", guess: 0.2, slip: 0.2}
  attributes: {kind: higher_order_1pl, intercept: "${grid.test.intercept}", slope: 1.5}
  missing: 0.15
fit:
  right: &right
    items: ${grid.test.items}
    attributes: higher_order_1pl
    starts: 1
    standard_errors: false
    fit_statistics: true
  saturated: {<<: *right, attributes: saturated}
  independent: {<<: *right, attributes: independent}
