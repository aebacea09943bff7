"""train.mode=async: TRL's AsyncGRPOTrainer, fed by a rollout server."""
