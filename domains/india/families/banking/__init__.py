"""Banking families."""
