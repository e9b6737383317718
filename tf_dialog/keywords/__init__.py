"""Which noun a reply should be built around."""
