# The level of joint Wald tests when whole classes are randomised, and there is no effect.
name: class_joint_tests
replications: 1000
grid:
  classes: [12, 20, 40]
generate:
  n_classes: ${grid.classes}
  nested_in: {size: 22, intercept_sd: 0.5}
  covariates:
    treatment: {kind: binary, per: class}
  q_matrix: [
    [1,0,0,0,0], [0,1,0,0,0], [0,0,1,0,0], [0,0,0,1,0], [0,0,0,0,1],
    [1,0,0,0,0], [0,1,0,0,0], [0,0,1,0,0], [0,0,0,1,0], [0,0,0,0,1],
    [1,0,0,0,0], [0,1,0,0,0], [0,0,1,0,0], [0,0,0,1,0], [0,0,0,0,1],
    [1,0,0,0,0], [0,1,0,0,0], [0,0,1,0,0], [0,0,0,1,0], [0,0,0,0,1],
  ]
  items: {kind: dina, guess: 0.15, slip: 0.15}
  attributes: independent
fit:
  nested: {items: dina, attributes: independent, covariates: [treatment], starts: 1}
tests:
  one: {wald: "covariate_on_intercept[A1,treatment]"}
  two: {wald: ["covariate_on_intercept[A1,treatment]", "covariate_on_intercept[A2,treatment]"]}
  five: {wald: covariate_on_intercept}
