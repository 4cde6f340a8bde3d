"""Users' response and Q-matrix files, read into validated arrays."""

from simstudy.data.q_matrix import read_q_matrix

__all__ = ["read_q_matrix"]
