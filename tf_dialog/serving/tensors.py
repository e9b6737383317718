"""Puts arrays on the wire."""

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

_FIELDS = {tf.string: "string_val", tf.float32: "float_val", tf.int32: "int_val", tf.int64: "int64_val"}


def to_proto(array: np.ndarray) -> TensorProto:
    """Fills the typed field, where callers of TensorFlow Serving look. `tf.make_tensor_proto` would pack bytes."""
    dtype = tf.as_dtype(array.dtype)
    shape = {"dim": [{"size": size} for size in array.shape]}
    return TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=shape, **{_FIELDS[dtype]: array.ravel().tolist()})


def decoded(array: np.ndarray) -> np.ndarray:
    """With text as `str`."""
    return np.frompyfunc(lambda text: text.decode(errors="replace"), 1, 1)(array) if array.dtype == object else array
