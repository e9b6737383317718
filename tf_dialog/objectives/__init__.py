"""How a generator is trained: one file a paper."""
