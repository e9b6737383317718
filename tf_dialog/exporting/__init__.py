"""Signatures, the SavedModel, its warm-up and its versions."""
