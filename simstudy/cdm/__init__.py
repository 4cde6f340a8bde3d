"""The statistics of cognitive diagnosis models. Knows nothing of studies or files."""
