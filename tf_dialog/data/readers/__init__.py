"""One reader a format. Each yields conversations, or pieces of them, as messages that are not yet cleaned."""
