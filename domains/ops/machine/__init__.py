"""A computer as a value: a command makes a new one from an old one, and touches nothing else."""
