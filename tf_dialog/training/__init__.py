"""The run directory, checkpoints, schedules and the training loop."""
