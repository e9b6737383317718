"""The Transformer block (Vaswani et al. 2017), with a norm before each part."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_dialog.layers.base import BaseLayer, LayerConfig
from tf_dialog.layers.linear import Linear
from tf_dialog.layers.norm import rms_norm

Keys = tuple[tf.Tensor, tf.Tensor]  # keys and values, each [R, S, H]


class Attention(BaseLayer):
    """Keras' attention layer, taken apart so that keys and values can be kept from step to step."""

    def __init__(self, name: str, config: LayerConfig) -> None:
        super().__init__(name, config)
        heads, shape = np.gcd(4, config.width).item(), (None, None, config.width)
        self._heads = heads, config.width // heads
        self.layer = keras.layers.MultiHeadAttention(*self._heads, name=f"{name}.heads")
        self.layer.build(shape, shape)

    def keys(self, x: tf.Tensor) -> Keys:
        shape = [tf.shape(x)[0], tf.shape(x)[1], self.config.width]
        return tf.reshape(self.layer.key_dense(x), shape), tf.reshape(self.layer.value_dense(x), shape)

    def attend(self, x: tf.Tensor, keys: Keys, bias: tf.Tensor) -> tf.Tensor:
        key, value = (tf.reshape(y, [tf.shape(y)[0], tf.shape(y)[1], *self._heads]) for y in keys)
        scores = tf.einsum("rthd,rshd->rhts", self.layer.query_dense(x), key) / self._heads[1] ** 0.5
        return self.layer.output_dense(tf.einsum("rhts,rshd->rthd", tf.nn.softmax(scores + bias[:, None]), value))


class Block(BaseLayer):
    def __init__(self, name: str, config: LayerConfig, *, reads_memory: bool) -> None:
        super().__init__(name, config)
        self.own = Attention(f"{name}.own", config)
        self.memory: Any = Attention(f"{name}.memory", config) if reads_memory else None
        self.up = Linear(f"{name}.up", config, config.width, 4 * config.width)
        self.down = Linear(f"{name}.down", config, 4 * config.width, config.width)

    def apply(
        self, x: tf.Tensor, bias: tf.Tensor, past: Keys | None = None, look: Any = None
    ) -> tuple[tf.Tensor, Keys]:
        """[R, T, H] -> the same, and the keys so far. `look(attention, queries)` reads the memory."""
        keys = self.own.keys(normed := rms_norm(x))
        if past:
            keys = tf.concat([past[0], keys[0]], 1), tf.concat([past[1], keys[1]], 1)
        x += self.own.attend(normed, keys, bias)
        if self.memory:
            x += look(self.memory, rms_norm(x))
        flat = tf.reshape(rms_norm(x), [-1, self.config.width])
        return x + tf.reshape(self.down.bind()(tf.nn.relu(self.up.bind()(flat))), tf.shape(x)), keys
