"""The stored tables' columns. Every table starts with the keys and one column per factor."""

from simstudy.errors import FitCaution

KEYS = ("condition", "replication", "model")
COLUMNS = {
    "fits": {
        "status": "string",  # converged, not_converged or failed
        "message": "string",
        "warnings": "string",  # one a line
        "log_likelihood": "double",
        "n_parameters": "int64",
        "aic": "double",
        "bic": "double",
        "n_boundary": "int64",
        "identified": "bool",
        "seconds": "double",
    },
    "estimates": {
        "block": "string",
        "parameter": "string",
        "truth": "double",
        "estimate": "double",
        "se": "double",
        "boundary": "bool",
        "se_df": "float",  # null where intervals are normal
    },
    "measures": {"measure": "string", "target": "string", "value": "double"},
}
OPTIONAL = {"estimates": ["se_df"]}  # null throughout a file that lacks them
TABLES = tuple(COLUMNS)
# The measures of a study's Wald tests, each with the test's name as its target. The last two are
# flags: its null hypothesis is true; and that lies on a boundary.
TEST_MEASURES = ("test_statistic", "test_p", "test_null", "test_boundary")
TEST_STATISTIC, TEST_P, TEST_NULL, TEST_BOUNDARY = TEST_MEASURES
CAUTION = f"{FitCaution.__name__}: "  # how such a line of `warnings` begins
RESERVED = frozenset(KEYS).union(*COLUMNS.values())

# Whole numbers are doubles too, so that a level of 0.5 can join them without a second schema.
FACTOR_TYPES = {"number": "double", "flag": "bool", "text": "string"}
