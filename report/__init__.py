"""One offline HTML page for training runs and evaluations. docs/gate.md describes it."""

from .page import write_report

__all__ = ["write_report"]
