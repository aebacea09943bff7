"""The verdict on a candidate against its base."""
