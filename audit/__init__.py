"""Checks of scenarios and of the reward that need no model."""
