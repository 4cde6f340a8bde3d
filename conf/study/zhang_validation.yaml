description: Zhang et al.'s analysis repeated. Four models meet the experts' Q-matrix, which has two entries too many, and the 1PL model validates it.
defaults: [higher_order, _self_]
grid:
  n: [391]
fit:
  saturated: &initial {q_matrix: zhang_initial, fit_statistics: true, standard_errors: false}
  rasch: *initial
  1pl: {<<: *initial, q_validation: true}
  2pl: *initial
