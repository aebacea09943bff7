"""Banking: a savings account with its NEFT payees, cards and fixed deposits."""

# isort: off
from . import transfers, cards, deposits  # the order of the catalogue
from .state import SERVICE

__all__ = ["SERVICE", "cards", "deposits", "transfers"]
