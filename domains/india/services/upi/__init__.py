"""UPI: payments, collect requests, AutoPay mandates and the linked cards."""

# isort: off
from . import payments, mandates, cards  # the order of the catalogue
from .state import SERVICE

__all__ = ["SERVICE", "cards", "mandates", "payments"]
