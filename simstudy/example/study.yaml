# How well would a trial like this one recover the effect of tutoring, at other sizes?
name: trial_study
seed: 1
replications: 50
grid:
  n: [300, 1200]
generate:
  from_fit: trial          # the folder that `simstudy fit ... out=trial` wrote
  n_persons: ${grid.n}
fit:
  growth:
    items: rdina
    attributes: {kind: latent_growth, effects: shared}
    covariates: [group]
    method: pm
    starts: 1
