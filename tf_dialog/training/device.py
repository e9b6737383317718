"""Which device trains, and why a GPU that is there does not."""

import os
import shutil
import subprocess

import tensorflow as tf


def describe_device() -> str:
    """Such as `CPU`, `GPU (NVIDIA H100)`, or `CPU (NVIDIA H100 is unused: ...)`."""
    if gpus := tf.config.get_visible_devices("GPU"):
        names = (tf.config.experimental.get_device_details(gpu).get("device_name", gpu.name) for gpu in gpus)
        return f"GPU ({', '.join(names)})"
    installed = _installed_gpus()
    return f"CPU ({installed[0]} is unused: {_why_unused()})" if installed else "CPU"


def _installed_gpus() -> list[str]:
    """As the driver lists them, whatever TensorFlow can load."""
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False).stdout
    return [line.partition(": ")[2].partition(" (UUID")[0] for line in listing.splitlines() if line.startswith("GPU ")]


def _why_unused() -> str:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) in ("", "-1"):
        return f"CUDA_VISIBLE_DEVICES={visible} hides it"
    if tf.config.list_physical_devices("GPU"):
        return "tf.config.set_visible_devices hides it"
    if not tf.test.is_built_with_cuda():
        return "this build of TensorFlow has no CUDA support"
    return (
        "TensorFlow could not start CUDA; pip install 'tf_dialog[gpu]' adds its libraries, "
        "and TF_CPP_MIN_LOG_LEVEL=0 shows what failed"
    )
