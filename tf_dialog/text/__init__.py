"""Text to tokens and back, the same in training and in the graph."""
