description: Lin, Xing & Park (2020), Table 7. Study I's data at N = 2000, fitted by four models.
defaults: [lgcdm_study1, _self_]
grid:
  n: [2000]
fit:
  lgcdm: null
  unconditional: &growth
    items: rdina
    attributes: {kind: latent_growth, effects: "${grid.effects}", fixed: {covariate_on_growth: 0}}
    method: pm
    starts: 100
    rank_check: true
  conditional:
    <<: *growth
    covariates: [treatment]
  rdina: &flat
    <<: *growth
    attributes: independent
    pair: {intercept: intercept}
  rdina_covariate:
    <<: *flat
    covariates: [treatment]
    pair: {intercept: intercept, covariate_on_intercept: covariate_on_intercept}
