"""The SavedModel's signatures and writer, the client and the local server."""
