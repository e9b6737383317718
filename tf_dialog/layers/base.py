"""The base of every layer, and the choices that a model's layers share."""

import dataclasses
import enum
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_dialog.layers.layouts import Layout, Packed


@dataclasses.dataclass(frozen=True)
class LayerConfig:
    width: int
    layout: type[Layout] = Packed
    precision: tf.DType = tf.float32  # of matrix products; weights and everything else stay float32
    initializer: Callable[[], Any] = keras.initializers.GlorotUniform
    learns: bool = True  # False spares what only gradients need


class Role(enum.Enum):
    """The `role` of a weight that has a row for each token. An optimizer may leave unused rows alone."""

    EMBEDDING = enum.auto()
    OUTPUT = enum.auto()


class BaseLayer(keras.layers.Layer):
    """A layer that is built at once. Its name must be unique in its model: checkpoints store weights by it."""

    def __init__(self, name: str, config: LayerConfig) -> None:
        super().__init__(name=name, dtype="float32")
        self.config = config
        self.built = True

    def matrix(self, name: str, rows: int, columns: int) -> keras.Variable:
        return self.add_weight(name=name, shape=(rows, columns), initializer=self.config.initializer())

    def frozen(self, name: str, shape: tuple[int, ...], dtype: tf.DType = tf.float32) -> keras.Variable:
        """A weight that waits for pretrained values, and does not learn."""
        return self.add_weight(
            name=name, shape=shape, initializer="zeros", dtype=dtype.name, trainable=False, autocast=False
        )

    def fold(self) -> None:
        """Readies a model for serving, after its trained weights were assigned."""

    def lay_out(self, tokens: tf.Tensor, lengths: tf.Tensor) -> Layout:
        """The layout of padded sequences `[R, T, ...]`."""
        return self.config.layout(lengths, tokens.shape[1])

    def low(self, x: tf.Tensor) -> tf.Tensor:
        """`x` in the precision of matrix products."""
        return tf.cast(tf.convert_to_tensor(x), self.config.precision)
