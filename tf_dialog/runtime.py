"""Starts TensorFlow without its start-up noise, and with threads that suit recurrent models."""

import os
import sys


def start_tensorflow(*, training: bool = False) -> None:
    """Call before importing a module that needs TensorFlow. `TF_CPP_MIN_LOG_LEVEL=0` brings the log back."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if "tensorflow" in sys.modules:
        return
    # The products in a GRU step are small: two side by side are done sooner than each on all cores in turn.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(max(1, (os.cpu_count() or 1) // 2)))
    if training:  # A step makes thousands of small tensors, and TensorFlow's own pool finds room sooner than malloc.
        os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") != "3":
        return
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    # Some lines are written by C++ before any log level is read, so only the file descriptor can stop them.
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        import tensorflow as tf

        tf.config.list_physical_devices()
        tf.get_logger().setLevel("ERROR")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
