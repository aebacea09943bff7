"""Telecom: SIMs, the connections on the user's ID, number porting, SMS and OTPs."""

# isort: off
from . import sims, identity, porting, messages  # the order of the catalogue
from .state import SERVICE

__all__ = ["SERVICE", "identity", "messages", "porting", "sims"]
