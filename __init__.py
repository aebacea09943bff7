"""Viveka."""
