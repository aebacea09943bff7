"""`viveka export`: data for other trainers, and a model that needs no adapter."""
