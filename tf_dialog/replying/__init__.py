"""From a context to ranked replies: candidates, guards and ranking."""
