"""What a caller can set for each row. Any value is made safe here."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.decoding.loop import take
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.replying.settings import MOST_TOKENS, MOST_TOP_K, DecodingSettings

TEXT, _INT32, _INT64, _FLOAT = (tf.TensorSpec([None], dtype) for dtype in (tf.string, tf.int32, tf.int64, tf.float32))


class Options(NamedTuple):
    """Each is `[B]`. A negative number, or NaN, stands for the export's setting."""

    keyword: tf.Tensor
    seed: tf.Tensor
    temperature: tf.Tensor
    top_k: tf.Tensor
    top_p: tf.Tensor
    max_tokens: tf.Tensor

    @classmethod
    def for_contexts(cls, contexts: tf.Tensor, **given: object) -> Options:
        values = dict.fromkeys(cls._fields, -1) | {"keyword": "", "seed": 0} | given
        tensors = (tf.convert_to_tensor(values[name], spec.dtype) for name, spec in OPTION_SPECS._asdict().items())
        return cls(*(tf.broadcast_to(tensor, tf.shape(contexts)) for tensor in tensors))

    def sampler(self, settings: DecodingSettings, rows: tf.Tensor, slots: tf.Tensor) -> Sampler:
        """For drafts that answer these `rows`, each in one of its row's `slots`."""
        temperature = _or_default(self.temperature, settings.temperature, 0, 100)
        top_k = tf.where(self.top_k == 0, MOST_TOP_K, _or_default(self.top_k, settings.top_k, 1, MOST_TOP_K))
        top_p = _or_default(self.top_p, settings.top_p, 0, 1)
        top_k, *others = take((tf.where(temperature == 0, 1, top_k), tf.maximum(temperature, 1e-4), top_p), rows)
        if settings.greedy_candidate:
            top_k = tf.where((slots == 0) & ~tf.gather(self.temperature >= 0, rows), 1, top_k)
        return Sampler(top_k, *others)

    def greedy(self, settings: DecodingSettings) -> tf.Tensor:
        return _or_default(self.temperature, settings.temperature, 0, 100) == 0

    def limits(self, settings: DecodingSettings) -> tf.Tensor:
        return _or_default(self.max_tokens, settings.max_tokens, 1, MOST_TOKENS)


OPTION_SPECS = Options(TEXT, _INT64, _FLOAT, _INT32, _FLOAT, _INT32)


def _or_default(option: tf.Tensor, default: float, least: float, most: float) -> tf.Tensor:
    return tf.clip_by_value(tf.where(option >= 0, option, default), least, most)
