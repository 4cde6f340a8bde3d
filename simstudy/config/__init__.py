"""Hydra composition of a validated study."""
