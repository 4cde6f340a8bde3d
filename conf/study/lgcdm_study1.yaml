description: Lin, Xing & Park (2020), Study I. Recovery with 21 items, 4 attributes and 2 occasions.
# The paper's tables are not available, so most true values are stand-ins:
# - f and d come from a transition model fitted to the same test (Resch et al. 2025);
# - intercepts and growth are solved so that mastery matches that fit;
# - the treatment effect on A4 (0.24) and the SDs of 1 are the paper's; the other effects and the
#   shared intercept SD of 3 are stand-ins.
seed: 1
replications: 100
values:
  per_attribute:
    intercept_sd: 1
    growth: [1.28, 0.52, 0.90, 1.22]
    unconditional: [-0.65, 0.65, -0.86, 0.07]
    conditional: [-0.75, 0.60, -0.91, -0.05]
  shared:
    intercept_sd: 3
    growth: [2.04, 0.73, 1.48, 1.87]
    unconditional: [-1.07, 1.07, -1.41, 0.11]
    conditional: [-1.17, 1.02, -1.46, -0.01]
  treatment_effect: {unconditional: 0, conditional: [0.20, 0.10, 0.10, 0.24]}
  covariates: {unconditional: [], conditional: [treatment]}
grid:
  effects: [per_attribute, shared]
  generating: [unconditional, conditional]
  n: [1000, 2000]
generate:
  n_persons: ${grid.n}
  n_occasions: 2
  covariates: {treatment: {kind: binary, p: 0.5}}
  q_matrix: lin
  items:
    kind: rdina
    f: [-2.455, -0.384, -3.178, -1.842, -1.294, -0.884, -4.332, -0.974, -1.03, -2.071, -1.323,
        -2.118, -0.785, -3.319, -1.217, -0.837, -4.208, -0.767, -3.351, -1.946, -2.39]
    d: [2.678, 2.186, 2.493, 2.178, 3.935, 3.154, 4.656, 1.454, 2.507, 4.568, 4.917,
        3.892, 2.946, 4.11, 2.321, 2.115, 2.979, 4.296, 3.88, 2.222, 2.242]
  attributes:
    kind: latent_growth
    effects: ${grid.effects}
    intercept: ${values.${grid.effects}.${grid.generating}}
    growth: ${values.${grid.effects}.growth}
    intercept_sd: ${values.${grid.effects}.intercept_sd}
    covariate_on_intercept: {treatment: "${values.treatment_effect.${grid.generating}}"}
fit:
  lgcdm:  # the generating model
    items: rdina
    attributes: {kind: latent_growth, effects: "${grid.effects}", fixed: {covariate_on_growth: 0}}
    covariates: ${values.covariates.${grid.generating}}
    method: pm
    starts: 100
    rank_check: true
