"""Starts TensorFlow without its start-up noise, and with threads that suit the model."""

import contextlib
import os
import sys
from collections.abc import Iterator


def start_tensorflow(*, training: bool = False, pretrained: bool = False) -> None:
    """Call before importing a module that needs TensorFlow. `TF_CPP_MIN_LOG_LEVEL=0` brings the log back."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    if "tensorflow" in sys.modules:
        return
    os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "true")  # Each loaded export may then have its own number.
    if training:  # A step makes thousands of small tensors, and TensorFlow's own pool finds room sooner than malloc.
        os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")
    if training and pretrained:  # TensorFlow's own kernels are slow to multiply by a transposed matrix.
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    with _silence() if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "3" else contextlib.nullcontext():
        import tensorflow as tf

        tf.config.threading.set_intra_op_parallelism_threads(threads_an_op(pretrained))
        tf.config.list_physical_devices()


def threads_an_op(pretrained: bool) -> int:
    """The products in a GRU step are small: two side by side are done sooner than each on all cores in turn."""
    cores = os.process_cpu_count() or 1
    return int(os.environ.get("TF_NUM_INTRAOP_THREADS") or (cores if pretrained else max(1, cores // 2)))


@contextlib.contextmanager
def _silence() -> Iterator[None]:
    """Some lines are written by C++ before any log level is read, so only the file descriptor can stop them."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    stderr, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
        sys.modules["tensorflow"].get_logger().setLevel("ERROR")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        os.close(nowhere)
