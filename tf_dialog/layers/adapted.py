"""Frozen matrices that learn by low-rank updates: y = W x + B A x (Hu et al. 2021)."""

from collections.abc import Callable, Sequence

import keras
import numpy as np
import tensorflow as tf

from tf_dialog.layers.base import BaseLayer, LayerConfig

type Index = int | tf.Tensor  # of a block
RANK = 16


class Adapted(BaseLayer):
    """One matrix for each block of a pretrained model. Only the top `tuned` blocks learn."""

    def __init__(self, name: str, config: LayerConfig, blocks: int, tuned: int, inputs: int, outputs: int) -> None:
        super().__init__(name, config)
        self.kernels = self.frozen("kernels", (blocks, outputs, inputs), config.precision)
        spread = keras.initializers.RandomNormal(stddev=inputs**-0.5)
        self.down = self.add_weight(name="down", shape=(tuned, RANK, inputs), initializer=spread)
        self.up = self.add_weight(name="up", shape=(tuned, outputs, RANK), initializer="zeros")
        self._first, self._folded = blocks - tuned, (self.up.numpy(), self.down.numpy())

    def load(self, kernels: Sequence[np.ndarray]) -> None:
        self.kernels.assign(np.stack(kernels).astype(self.config.precision.as_numpy_dtype))

    def fold(self) -> None:
        """For serving: puts the updates into the kernels, in place of any that were put there before."""
        (old_up, old_down), up, down = self._folded, self.up.numpy(), self.down.numpy()
        kernels = self.kernels.numpy()
        kernels[self._first :] += np.concatenate([up, -old_up], 2) @ np.concatenate([down, old_down], 1)
        self.kernels.assign(kernels)
        self._folded = up, down

    def bind(self) -> Callable[[Index, tf.Tensor], tf.Tensor]:
        """(block, [N, inputs]) -> [N, outputs]. A slice along the first axis copies nothing."""
        kernels = tf.convert_to_tensor(self.kernels)
        if not self.config.learns:  # With few rows, this way round is up to five times as quick.
            return lambda block, x: tf.transpose(tf.matmul(kernels[block], x, transpose_b=True))
        downs, ups = tf.unstack(self.low(self.down)), tf.unstack(self.low(self.up))

        def apply(block: Index, x: tf.Tensor) -> tf.Tensor:
            y = tf.matmul(x := self.low(x), kernels[block], transpose_b=True)
            if (own := block - self._first) >= 0:
                y += tf.matmul(tf.matmul(x, downs[own], transpose_b=True), ups[own], transpose_b=True)
            return tf.cast(y, tf.float32)

        return apply
