"""What clients and servers agree on unless told otherwise."""

MODEL_NAME = "tf_dialog"
PORT = 8500
TIMEOUT = 30.0  # Seconds for one call, retries included.
MAX_ROWS = 32  # A batching server refuses a request with more rows than its `max_batch_size`.
WITH_ROLES = "_with_roles"  # ends the name of a signature's twin, which takes `roles` too
