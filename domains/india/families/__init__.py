"""Scenario families. Every module here is imported, and its `@family` functions join a split."""
