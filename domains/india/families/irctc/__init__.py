"""Railway families."""
