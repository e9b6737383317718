"""Tells private values from public ones, and puts placeholders in their stead."""
