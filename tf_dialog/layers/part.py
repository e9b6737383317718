"""The base of every layer, and the choices that a model's layers share."""

import dataclasses
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from tf_dialog.layers.layouts import Layout, Packed


@dataclasses.dataclass(frozen=True)
class Blueprint:
    width: int
    layout: type[Layout] = Packed
    precision: tf.DType = tf.float32  # of matrix products; weights and everything else stay float32
    initializer: Callable[[], Any] = keras.initializers.GlorotUniform
    learns: bool = True  # False spares what only gradients need


class Part(keras.layers.Layer):
    """A layer that is built at once. Its name must be unique in its model: checkpoints store weights by it."""

    def __init__(self, name: str, blueprint: Blueprint) -> None:
        super().__init__(name=name, dtype="float32")
        self.blueprint = blueprint
        self.built = True

    def matrix(self, name: str, rows: int, columns: int) -> keras.Variable:
        return self.add_weight(name=name, shape=(rows, columns), initializer=self.blueprint.initializer())

    def lay_out(self, tokens: tf.Tensor, lengths: tf.Tensor) -> Layout:
        """The layout of padded sequences `[R, T, ...]`."""
        return self.blueprint.layout(lengths, tokens.shape[1])

    def low(self, x: tf.Tensor) -> tf.Tensor:
        """`x` in the precision of matrix products."""
        return tf.cast(tf.convert_to_tensor(x), self.blueprint.precision)


class Linear(Part):
    """x W + b"""

    def __init__(self, name: str, blueprint: Blueprint, inputs: int, outputs: int, *, bias: bool = True) -> None:
        super().__init__(name, blueprint)
        self.kernel = self.matrix("kernel", inputs, outputs)
        self.bias = self.add_weight(name="bias", shape=(outputs,), initializer="zeros") if bias else None

    def bind(self, dtype: tf.DType = tf.float32) -> Callable[[tf.Tensor], tf.Tensor]:
        """The layer as a function, with its weights read and cast once: call this outside a loop."""
        kernel, bias = self.low(self.kernel), None if self.bias is None else self.low(self.bias)

        def apply(x: tf.Tensor) -> tf.Tensor:
            product = self.low(x) @ kernel
            return tf.cast(product if bias is None else tf.nn.bias_add(product, bias), dtype)

        return apply

    def call(self, x: tf.Tensor) -> tf.Tensor:
        return self.bind()(x)
