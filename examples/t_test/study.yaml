name: t_test
description: The power of the two-sample t-test, with n persons in each group.
replications: 2000
grid:
  n: [10, 64]
  difference: [0, 0.5]
generate:
  _target_: two_groups.generate
  n: ${grid.n}
  difference: ${grid.difference}
fit:
  t_test: {_target_: two_groups.t_test}
measures:
  wrong_sign: {_target_: two_groups.wrong_sign}
