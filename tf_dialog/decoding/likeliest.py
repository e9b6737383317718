"""The k highest logits of each row, exactly, without sorting through most of them."""

import tensorflow as tf

_FEWEST_TOKENS = 2000  # Below this, `top_k` alone is as quick.


def likeliest(logits: tf.Tensor, k: int | tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """[n, V] -> values and tokens, each [n, k], best first. They lie in the k blocks with the highest maxima."""
    size = logits.shape[1]
    block = next((block for block in range(64, 15, -1) if size % block == 0), None)
    if block is None or size < _FEWEST_TOKENS:
        return tuple(tf.math.top_k(logits, tf.minimum(k, size)))
    blocks = tf.reshape(logits, [-1, size // block, block])
    best = tf.math.top_k(tf.reduce_max(blocks, 2), tf.minimum(k, size // block)).indices
    values, places = tf.math.top_k(tf.reshape(tf.gather(blocks, best, batch_dims=1), [tf.shape(logits)[0], -1]), k)
    return values, tf.gather(best, places // block, batch_dims=1) * block + places % block
