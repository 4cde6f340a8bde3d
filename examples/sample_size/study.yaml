name: tutoring
description: How many students show that tutoring speeds the learning of the first attribute?
generate:
  n_persons: 500
  n_occasions: 2
  covariates: {tutoring: {kind: binary, p: 0.5}}
  q_matrix: [[1, 0], [1, 0], [1, 0], [1, 0], [0, 1], [0, 1], [0, 1], [0, 1], [1, 1], [1, 1]]
  items: {kind: rdina, guess: 0.15, slip: 0.15}
  attributes: {kind: latent_growth, intercept: -0.5, growth: 0.5, covariate_on_growth: {tutoring: 0.8}}
fit:
  growth:
    items: rdina
    attributes: {kind: latent_growth, fixed: {covariate_on_intercept: 0}}
    covariates: [tutoring]
    method: pm
