"""Users' response and Q-matrix files, read into validated arrays."""
