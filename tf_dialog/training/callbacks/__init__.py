"""The Keras callbacks of a run, one job each."""
