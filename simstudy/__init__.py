"""Simulation studies and real-data analysis for cognitive diagnosis models."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `simstudy --help` does not wait for NumPy.
_EXPORTS = {
    "Analysis": "simstudy.api.analysing",
    "Data": "simstudy.study.contracts",
    "Document": "simstudy.report.document",
    "Estimate": "simstudy.study.contracts",
    "Figure": "simstudy.report.document",
    "Fit": "simstudy.api.fitting",
    "InputError": "simstudy.errors",
    "ItemModel": "simstudy.cdm.items.base",
    "Number": "simstudy.report.document",
    "ProfileModel": "simstudy.cdm.attributes.tabulated",
    "Plan": "simstudy.api.sizing",
    "Run": "simstudy.api.results",
    "Section": "simstudy.report.document",
    "Table": "simstudy.report.document",
    "RunError": "simstudy.errors",
    "Truth": "simstudy.study.contracts",
    "analyse": "simstudy.api.analysing",
    "cancel": "simstudy.api.submitting",
    "check_model": "simstudy.methods.model_checks",
    "cluster": "simstudy.api.running",
    "dry_run": "simstudy.api.planning",
    "external": "simstudy.api.external",
    "fit": "simstudy.api.fitting",
    "load": "simstudy.api.results",
    "paper": "simstudy.api.paper",
    "plan": "simstudy.api.sizing",
    "replay": "simstudy.api.replaying",
    "run": "simstudy.api.running",
    "score": "simstudy.api.real_data.scoring",
    "status": "simstudy.api.monitoring",
    "submit": "simstudy.api.submitting",
    "write_document": "simstudy.report.writers",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'simstudy' has no attribute '{name}'")
    globals()[name] = getattr(import_module(_EXPORTS[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
