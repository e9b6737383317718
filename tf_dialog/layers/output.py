"""The distribution over the next token: softmax(E g + b), where E may be the embedding table (aBoots eq. 11)."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_dialog.layers.base import BaseLayer, LayerConfig, Role
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.likeliest import Distribution, softmax
from tf_dialog.layers.preview import Preview
from tf_dialog.layers.softmax_samples import SoftmaxSamples


class Output(BaseLayer):
    def __init__(self, name: str, config: LayerConfig, counts: np.ndarray, tied_to: Embedding | None) -> None:
        super().__init__(name, config)
        self.size = len(counts)
        self.kernel = self.matrix("token_kernel", self.size, config.width) if tied_to is None else tied_to.table
        # Starting from the tokens' frequencies spares the first few hundred steps.
        prior = np.log((counts + 0.1) / (counts + 0.1).sum())
        self.bias = self.add_weight(name="token_bias", shape=(self.size,), initializer="zeros")
        self.bias.assign(prior)
        self.bias.role = Role.OUTPUT
        if tied_to is None:
            self.kernel.role = Role.OUTPUT
        self.preview: Preview | None = None

    def fit_preview(self, states: Callable[[], np.ndarray] | None, counts: np.ndarray, rows: int) -> None:
        """For serving. With no way to get validation `states [N, H]`, the search is exact."""
        weights = self.kernel.numpy(), self.bias.numpy()
        self.preview = Preview.fit(*weights, states(), counts, rows) if states else Preview.exact(*weights)

    def bind_for_search(self, offsets: np.ndarray) -> Callable[[tf.Tensor], Distribution]:
        """states [N, H] -> the next token's distribution, with `offsets [V]` added to its logits."""
        if self.preview is not None:
            return self.preview.bind(self.low(self.kernel), self.low(self.bias), offsets)
        logits = self.bind(offsets)
        return lambda states: softmax(logits(states), offsets)

    def bind(self, offsets: np.ndarray | float = 0.0) -> Callable[[tf.Tensor], tf.Tensor]:
        """states [N, H] -> logits [N, V], with the weights read and cast once."""
        kernel, bias = self.low(self.kernel), self.low(self.bias + offsets)
        return lambda x: tf.cast(tf.nn.bias_add(tf.matmul(self.low(x), kernel, transpose_b=True), bias), tf.float32)

    def logits_of(self, states: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
        """[N, H], [N, k] -> [N, k]"""
        rows = tf.gather(self.kernel.value, tokens)
        return tf.reduce_sum(rows * states[:, None], 2) + tf.gather(self.bias.value, tokens)

    def losses(self, states: tf.Tensor, labels: tf.Tensor, samples: SoftmaxSamples | None = None) -> tf.Tensor:
        """-log p(label) for each state: by the full softmax, or estimated from `samples`."""
        if samples is None:
            logits = self.bind()(states)
            return _log_total(logits) - tf.gather(logits, labels, batch_dims=1)
        tokens, chances = samples
        losses = tf.nn.sampled_softmax_loss(
            self.kernel.value,
            self.bias.value,
            labels[:, None],
            states,
            num_sampled=tokens.shape[0],
            num_classes=self.size,
            sampled_values=(tokens, tf.ones([1, 1]), chances),  # The label is there for certain.
            remove_accidental_hits=False,  # XLA has no kernel for it.
        )
        # exp(loss) is 1 + the samples' odds against the label. A label that was sampled too put 1 / chance among them.
        own_odds = tf.gather(tf.scatter_nd(tokens[:, None], 1 / chances, [self.size]), labels)
        return losses + tf.math.log(tf.maximum(1 - own_odds * tf.exp(-losses), 0.5 / (1 + own_odds)))


@tf.custom_gradient
def _log_total(logits: tf.Tensor) -> tuple[tf.Tensor, Callable]:
    """log sum exp of each row. TensorFlow's softmax is ten times as quick as its cross-entropies."""
    chances = tf.nn.softmax(logits)
    return tf.reduce_max(logits, 1) - tf.math.log(tf.reduce_max(chances, 1)), lambda d: chances * d[:, None]
