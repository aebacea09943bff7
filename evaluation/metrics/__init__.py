"""An evaluation's figures, each with its interval."""
