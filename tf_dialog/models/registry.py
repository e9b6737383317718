"""Builds a model by name, for the hardware at hand."""

import functools
import os
from pathlib import Path

import keras
import tensorflow as tf

from tf_dialog.layers.layouts import Packed, Padded
from tf_dialog.layers.part import Blueprint
from tf_dialog.models.aboots import ABoots
from tf_dialog.models.base import DialogueModel
from tf_dialog.models.daim import DAIM
from tf_dialog.models.hred import HRED
from tf_dialog.models.hredgan import HredGAN
from tf_dialog.models.seq2bf import Seq2BF, Seq2Seq
from tf_dialog.models.settings import DeviceSettings, ModelSettings
from tf_dialog.models.transformer import Transformer
from tf_dialog.models.vhred import VHRED
from tf_dialog.text.tokenizer import Vocabulary

_CLASSES: dict[str, type[DialogueModel]] = {
    "aboots": ABoots,
    "aboots_bf": ABoots,
    "daim": DAIM,
    "hred": HRED,
    "hredgan": HredGAN,
    "seq2bf": Seq2BF,
    "seq2seq": Seq2Seq,
    "transformer": Transformer,
    "vhred": VHRED,
}
_INITIALIZERS = {
    "xavier": keras.initializers.GlorotUniform,
    "uniform": functools.partial(keras.initializers.RandomUniform, -0.08, 0.08),
}


def build_model(settings: ModelSettings, vocabulary: Vocabulary, device: DeviceSettings | None = None) -> DialogueModel:
    device, gpus = device or DeviceSettings(), tf.config.get_visible_devices("GPU")
    padded = device.layout == "padded" or (device.layout == "auto" and gpus)
    bfloat16 = device.precision == "bfloat16"
    if device.precision == "auto":
        bfloat16 = all(map(_gpu_has_bfloat16, gpus)) if gpus else not padded and _cpu_has_bfloat16()
    precision = tf.bfloat16 if bfloat16 else tf.float32
    blueprint = Blueprint(settings.width, Padded if padded else Packed, precision, _INITIALIZERS[settings.initializer])
    return _CLASSES[settings.model](settings, vocabulary, blueprint)


def build_served_model(settings: ModelSettings, vocabulary: Vocabulary) -> DialogueModel:
    """The same model as any server runs it well: packed, in float32. It waits for trained weights."""
    blueprint = Blueprint(settings.width, initializer=keras.initializers.Zeros, learns=False)
    return _CLASSES[settings.model](settings, vocabulary, blueprint)


def _gpu_has_bfloat16(gpu: tf.config.PhysicalDevice) -> bool:
    return tf.config.experimental.get_device_details(gpu).get("compute_capability", (0,)) >= (8,)


def _cpu_has_bfloat16() -> bool:
    """Only oneDNN's kernels use the instructions; without them bfloat16 is far slower than float32."""
    info = Path("/proc/cpuinfo")
    return os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0" and info.exists() and "avx512_bf16" in info.read_text()
