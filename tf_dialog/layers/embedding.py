"""Tokens to vectors."""

import tensorflow as tf

from tf_dialog.layers.base import BaseLayer, LayerConfig, Role


class Embedding(BaseLayer):
    """The table's rows start out of length 1, which suits a tied output. They are read `scale` times as long."""

    def __init__(self, name: str, config: LayerConfig, size: int, scale: float = 1.0) -> None:
        super().__init__(name, config)
        self.scale, initializer = scale, config.table_initializer()
        self.table = self.add_weight(name="table", shape=(size, config.width), initializer=initializer)
        self.table.role = Role.EMBEDDING

    def look_up(self, tokens: tf.Tensor) -> tf.Tensor:
        # A gather from a variable has a sparse gradient, but from then on every read of the variable copies it.
        table = self.table.value
        return tf.gather(table if self.config.learns else tf.convert_to_tensor(table), tokens) * self.scale
