"""Dot-product attention."""

import tensorflow as tf


def attention_bias(lengths: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """[R] -> [R, 1, S]: 0 at real tokens, and so low at padding that it gets no attention."""
    return tf.where(tf.range(width) < lengths[:, None, None], 0.0, -1e9)


def attend(queries: tf.Tensor, memory: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """softmax(q M^T + bias) M, for queries [R, T, H] and memory [R, S, H]."""
    return tf.nn.softmax(tf.matmul(queries, memory, transpose_b=True) + bias) @ memory
