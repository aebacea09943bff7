"""The families of `train` and `dev`."""
