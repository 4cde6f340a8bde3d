"""The Python API, exported from the top-level package."""
