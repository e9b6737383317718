"""Files -> dialogues -> tokens -> batches."""
