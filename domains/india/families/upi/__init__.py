"""UPI families."""
