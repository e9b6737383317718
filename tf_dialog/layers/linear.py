"""A matrix product with a bias."""

from collections.abc import Callable

import tensorflow as tf

from tf_dialog.layers.base import BaseLayer, LayerConfig


class Linear(BaseLayer):
    """x W + b"""

    def __init__(self, name: str, config: LayerConfig, inputs: int, outputs: int, *, bias: bool = True) -> None:
        super().__init__(name, config)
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
