"""The run directory: what it stores, and how older formats open."""
