description: Zhang et al.'s higher-order G-DINA design, fitted by their four models.
# The item probabilities are the paper's Table 6. The intercepts and slope are solved from its
# prevalences and its share of profile 1111.
seed: 1
replications: 100
grid:
  n: [391, 1000, 2000]
generate:
  n_persons: ${grid.n}
  q_matrix: zhang
  items:
    kind: gdina
    probability:
      - [0.604, 0.938]
      - [0.606, 0.859]
      - [0.535, 0.869]
      - [0.324, 0.502, 0.343, 0.929]
      - [0.688, 0.951]
      - [0.445, 0.980]
      - [0.576, 0.946]
      - [0.256, 0.812]
      - [0.631, 0.875]
      - [0.238, 0.711]
      - [0.155, 0.516]
      - [0.312, 0.645, 0.047, 1.000]
      - [0.310, 0.671]
  attributes: {kind: higher_order_1pl, intercept: [2.233, 2.203, 2.722, -0.862], slope: 2.418}
fit:
  saturated: {items: gdina, attributes: saturated}
  rasch: {items: gdina, attributes: higher_order_rasch}
  1pl: {items: gdina, attributes: higher_order_1pl}
  2pl: {items: gdina, attributes: higher_order_2pl}
