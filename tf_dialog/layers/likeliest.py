"""The k highest logits of each row, exactly, without sorting through most of them."""

import tensorflow as tf

_FEWEST_TOKENS = 2000  # Below this, `top_k` alone is as quick.
_USUAL_K = 32


def likeliest(logits: tf.Tensor, k: int | tf.Tensor, *, ordered: bool = True) -> tuple[tf.Tensor, tf.Tensor]:
    """[n, V] -> values and tokens, each [n, k]. They lie in the k blocks with the highest maxima."""
    size = logits.shape[1]
    lengths = [length for length in range(8, 129) if size % length == 0]
    if not lengths or size < _FEWEST_TOKENS:
        return tuple(tf.math.top_k(logits, tf.minimum(k, size), ordered))
    length = min(lengths, key=lambda length: size / length + _USUAL_K * length)  # what the two searches look at
    blocks = tf.reshape(logits, [-1, size // length, length])
    best = tf.math.top_k(tf.reduce_max(blocks, 2), tf.minimum(k, size // length), False).indices
    within = tf.reshape(tf.gather(blocks, best, batch_dims=1), [tf.shape(logits)[0], -1])
    values, places = tf.math.top_k(within, k, ordered)
    return values, tf.gather(best, places // length, batch_dims=1) * length + places % length


def replace_logits(logits: tf.Tensor, tokens: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """`logits [n, V]` with `values` at `tokens`, each [n, k]."""
    rows = tf.broadcast_to(tf.range(tf.shape(tokens)[0])[:, None], tf.shape(tokens))
    return tf.tensor_scatter_nd_update(logits, tf.stack([rows, tokens], 2), values)
