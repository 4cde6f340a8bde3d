"""The built-in generator and estimator, written to the same contracts as a user's."""
