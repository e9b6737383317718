"""How a reply is written."""
