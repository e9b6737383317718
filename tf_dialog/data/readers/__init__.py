"""One reader a format. Each yields conversations as lists of messages, not yet cleaned."""
