name: r_cdm
description: The built-in DINA fit against that of R's CDM package, on the same data sets.
replications: 20
generate:
  n_persons: 1000
  q_matrix: de_la_torre
  items: {kind: dina, guess: 0.2, slip: 0.2}
fit:
  built_in: {items: dina, attributes: saturated}
  r_cdm: {_target_: simstudy.external, command: [Rscript, dina.R]}
