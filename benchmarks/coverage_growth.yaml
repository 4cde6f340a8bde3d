# simstudy run benchmarks/coverage_growth.yaml
defaults: [lgcdm_study1]
description: The coverage of 95% intervals in Study I at N = 2000.
replications: 2000
grid:
  generating: [conditional]
  n: [2000]
fit:
  lgcdm: {starts: null}
