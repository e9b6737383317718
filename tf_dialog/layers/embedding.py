"""Tokens to vectors."""

import tensorflow as tf

from tf_dialog.layers.base import BaseLayer, LayerConfig, Role


class Embedding(BaseLayer):
    """The table starts small, which suits a tied output but is too faint an input. So it is read times `scale`."""

    def __init__(self, name: str, config: LayerConfig, size: int, scale: float = 1.0) -> None:
        super().__init__(name, config)
        self.table, self.scale = self.matrix("table", size, config.width), scale
        self.table.role = Role.EMBEDDING

    def look_up(self, tokens: tf.Tensor) -> tf.Tensor:
        # A gather from a variable has a sparse gradient, but from then on every read of the variable copies it.
        table = self.table.value
        return tf.gather(table if self.config.learns else tf.convert_to_tensor(table), tokens) * self.scale
