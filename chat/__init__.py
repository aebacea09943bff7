"""A model's chat template, as the token ids around and inside each message."""

from .format import ChatFormat

__all__ = ["ChatFormat"]
