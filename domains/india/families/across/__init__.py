"""Families that span services."""
