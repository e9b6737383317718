"""The client, the local server and chat. They know an export's signatures, and no model."""
