description: Lin, Xing & Park (2020), Study II. Recovery with 30 items, 5 attributes and 3 occasions.
# The paper's tables are not available. The Q-matrix and all true values but the SDs are stand-ins.
seed: 1
replications: 100
values:
  treatment_effect: {unconditional: 0, conditional: 0.24}
  covariates: {unconditional: [], conditional: [treatment]}
grid:
  effects: [per_attribute, shared]
  generating: [unconditional, conditional]
generate:
  n_persons: 1000
  n_occasions: 3
  covariates: {treatment: {kind: binary, p: 0.5}}
  q_matrix: de_la_torre
  items: {kind: rdina, guess: 0.2, slip: 0.2}
  attributes:
    kind: latent_growth
    effects: ${grid.effects}
    intercept: [1, 0.5, 0, -0.5, -1]
    growth: 0.5
    covariate_on_intercept: {treatment: "${values.treatment_effect.${grid.generating}}"}
fit:
  lgcdm:  # the generating model
    items: rdina
    attributes: {kind: latent_growth, effects: "${grid.effects}", fixed: {covariate_on_growth: 0}}
    covariates: ${values.covariates.${grid.generating}}
    method: pm
    starts: 100
    rank_check: true
