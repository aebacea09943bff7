"""DigiLocker: issued and uploaded documents, and who may see them."""

# isort: off
from . import documents, sharing, consents  # the order of the catalogue
from .state import SERVICE

__all__ = ["SERVICE", "consents", "documents", "sharing"]
