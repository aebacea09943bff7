"""Held out from training, and frozen by a hash."""
