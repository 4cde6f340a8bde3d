"""Simulation studies and real-data analysis for cognitive diagnosis models."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `simstudy --help` does not wait for NumPy.
_EXPORTS = {
    "Data": "simstudy.study.contracts",
    "Estimate": "simstudy.study.contracts",
    "Fit": "simstudy.api.fitting",
    "InputError": "simstudy.errors",
    "Run": "simstudy.api.results",
    "Truth": "simstudy.study.contracts",
    "fit": "simstudy.api.fitting",
    "load": "simstudy.api.results",
    "run": "simstudy.api.running",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'simstudy' has no attribute '{name}'")
    globals()[name] = getattr(import_module(_EXPORTS[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
