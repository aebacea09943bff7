"""IRCTC: finding trains, booking from a wallet, and changing or giving up a ticket."""

# isort: off
from . import trains, tickets, account  # the order of the catalogue
from .state import SERVICE

__all__ = ["SERVICE", "account", "tickets", "trains"]
