"""The one decoding loop, and the searches, constraints and ranking around it."""
