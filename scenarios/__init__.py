"""Curated and generated scenarios, the splits, and the oracle."""
