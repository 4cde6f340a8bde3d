"""Conditions, replications and their Parquet store. The data are opaque here."""
