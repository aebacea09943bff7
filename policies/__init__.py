"""What can play an episode: a script, a function, an endpoint or a model."""
