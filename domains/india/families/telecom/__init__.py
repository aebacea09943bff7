"""Telecom families."""
