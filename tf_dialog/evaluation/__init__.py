"""Metrics, comparisons and blind rating sheets."""
