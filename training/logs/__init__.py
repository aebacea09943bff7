"""What a run reports: to files, to the terminal and to wandb."""
