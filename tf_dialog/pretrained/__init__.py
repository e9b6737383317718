"""Pretrained models as files: fetching them, checking them and reading their weights."""
