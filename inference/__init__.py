"""Running a model: the rollout server, its client, and what the hardware allows."""
