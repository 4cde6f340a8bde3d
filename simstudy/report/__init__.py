"""Stored results as measures, tables and figures. Never fits anything."""
