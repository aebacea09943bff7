"""Training families of the same kinds as those of `hard`."""
