"""Measurements of speed, memory and robustness. Each runs as `python -m benchmarks.NAME`."""
