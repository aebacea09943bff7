"""Play a policy on scenarios, measure it, and compare the results."""
