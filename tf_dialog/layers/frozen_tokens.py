"""A pretrained model's embeddings and output layer. Its tables stay as they are, and only a bias learns."""

from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from tf_dialog.layers.base import BaseLayer, LayerConfig, Role
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.lanes import HIDDEN
from tf_dialog.layers.likeliest import Answer, Distribution, Question, likeliest, padding
from tf_dialog.layers.output import Output

_NEVER_SAID = -50.0
_COMMONEST = 4096  # Byte-level BPE numbers its tokens from the commonest to the rarest.


class FrozenEmbedding(Embedding):
    def __init__(self, name: str, config: LayerConfig, size: int) -> None:
        BaseLayer.__init__(self, name, config)
        self.table: keras.Variable = self.frozen("table", (size, config.width))

    def look_up(self, tokens: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.convert_to_tensor(self.table), tokens)


class FrozenOutput(Output):
    """Writing looks only at tokens that are common, that the training data holds, or that a row's own context does."""

    def __init__(self, name: str, config: LayerConfig, counts: np.ndarray, tied_to: Embedding | None) -> None:
        BaseLayer.__init__(self, name, config)
        self.size, self.preview = len(counts), None
        self.kernel = self.frozen("token_kernel", (self.size, config.width)) if tied_to is None else tied_to.table
        self.bias = self.add_weight(name="token_bias", shape=(self.size,), initializer="zeros")
        self.bias.role = Role.OUTPUT
        self._listed = (counts > 0) | (np.arange(self.size) < _COMMONEST)
        self._listed[np.flatnonzero(~self._listed)[: padding(int(self._listed.sum()))]] = True
        self.shortlist = self.frozen("shortlist", (int(self._listed.sum()), config.width))

    def load(self, kernel: np.ndarray, unsaid: np.ndarray) -> None:
        self.kernel.assign(kernel)
        self.shortlist.assign(kernel[self._listed])
        self.bias.assign(np.float32(_NEVER_SAID * unsaid))

    def fit_preview(self, states: Callable[[], np.ndarray] | None, counts: np.ndarray, rows: int) -> None:
        """It has its shortlist."""

    def bind_for_contexts(
        self, offsets: np.ndarray, heard: tf.Tensor
    ) -> Callable[[tf.Tensor, tf.Tensor], Distribution]:
        """(states [n, H], each one's row of `heard [L, S]`) -> the next token's distribution."""
        kernel, shortlist, bias = map(tf.convert_to_tensor, (self.kernel, self.shortlist, self.bias))
        listed = np.flatnonzero(self._listed).astype(np.int32)
        extra, places = tf.unique(tf.reshape(tf.where(tf.gather(self._listed, heard), 0, heard), [-1]))
        lanes = tf.range(tf.size(heard)) // tf.shape(heard)[1]
        held = tf.scatter_nd(tf.stack([lanes, places], 1), tf.ones_like(lanes), [tf.shape(heard)[0], tf.size(extra)])
        extra_bias = tf.where((held > 0) & (extra > 0), tf.gather(bias + offsets, extra), HIDDEN)
        extra_kernel, listed_bias = tf.gather(kernel, extra), tf.gather(bias + offsets, listed)

        def answer(states: tf.Tensor, lanes: tf.Tensor, question: Question) -> Answer:
            common = tf.transpose(tf.matmul(shortlist, states, transpose_b=True)) + listed_bias
            own = tf.matmul(states, extra_kernel, transpose_b=True) + tf.gather(extra_bias, lanes)
            best, columns = likeliest(common, question.k)
            tokens = tf.concat([tf.gather(listed, columns), tf.broadcast_to(extra, tf.shape(own))], 1)
            best, columns = tf.math.top_k(tf.concat([best, own], 1), tf.shape(best)[1])
            total = sum(tf.reduce_sum(tf.exp(part - best[:, :1]), 1, keepdims=True) for part in (common, own))
            normaliser, named = best[:, :1] + tf.math.log(total), question.named
            if named is not None:
                logits = tf.reduce_sum(tf.gather(kernel, named) * states[:, None], 2) + tf.gather(bias, named)
                named = tf.minimum(logits - normaliser, 0.0)
            return Answer(best - normaliser, tf.gather(tokens, columns, batch_dims=1), named)

        return lambda states, lanes: lambda question: answer(states, lanes, question)
