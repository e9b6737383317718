"""How a model's layers compute, on the hardware at hand."""

import functools
import os
from pathlib import Path

import keras
import tensorflow as tf

from tf_dialog.layers.base import LayerConfig
from tf_dialog.layers.layouts import Packed, Padded
from tf_dialog.models.settings import DeviceSettings, ModelSettings

_INITIALIZERS = {
    "xavier": keras.initializers.GlorotUniform,
    "uniform": functools.partial(keras.initializers.RandomUniform, -0.08, 0.08),
}


def training_config(settings: ModelSettings, device: DeviceSettings) -> LayerConfig:
    gpus = tf.config.get_visible_devices("GPU")
    padded = device.layout == "padded" or (device.layout == "auto" and gpus)
    bfloat16 = device.precision == "bfloat16"
    if device.precision == "auto":
        bfloat16 = all(map(_gpu_has_bfloat16, gpus)) if gpus else not padded and _cpu_has_bfloat16()
    precision = tf.bfloat16 if bfloat16 else tf.float32
    return LayerConfig(settings.width, Padded if padded else Packed, precision, _INITIALIZERS[settings.initializer])


def serving_config(settings: ModelSettings) -> LayerConfig:
    """As any server runs it well: packed, in float32. The layers wait for trained weights."""
    return LayerConfig(settings.width, initializer=keras.initializers.Zeros, learns=False)


def _gpu_has_bfloat16(gpu: tf.config.PhysicalDevice) -> bool:
    return tf.config.experimental.get_device_details(gpu).get("compute_capability", (0,)) >= (8,)


def _cpu_has_bfloat16() -> bool:
    """Only oneDNN's kernels use the instructions; without them bfloat16 is far slower than float32."""
    info = Path("/proc/cpuinfo")
    return os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0" and info.exists() and "avx512_bf16" in info.read_text()
