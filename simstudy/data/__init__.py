"""Users' response and Q-matrix files, read into validated arrays."""

from simstudy.data.dataset import Dataset
from simstudy.data.q_matrix import read_q_matrix
from simstudy.data.responses import read_responses

__all__ = ["Dataset", "read_q_matrix", "read_responses"]
