"""From a decoder's states to tokens: a softmax, and with `--copy` a pointer into the memory."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_dialog.generators.encoding import Encoding
from tf_dialog.generators.passes import Pass
from tf_dialog.generators.settings import GeneratorSettings
from tf_dialog.layers.attention import Memory
from tf_dialog.layers.base import BaseLayer
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.likeliest import Distribution
from tf_dialog.layers.output import Output
from tf_dialog.layers.pointer import Copyable, Pointer, Pointing


class Head(BaseLayer):
    def __init__(self, name: str, embedding: Embedding, settings: GeneratorSettings, counts: np.ndarray) -> None:
        super().__init__(f"{name}.head", embedding.config)
        self.vocabulary = Output(f"{name}.output", self.config, counts, embedding if settings.tied else None)
        self.pointer = Pointer(f"{name}.pointer", self.config) if settings.copy else None

    def force(self, states: tf.Tensor, layout: Layout, encoding: Encoding, labels: tf.Tensor) -> Pass:
        """[N, H], [R, T]"""
        pointing = None
        if self.pointer:
            pointed = self.pointer.bind()(states, encoding.seen_from(layout))
            pointing = Pointing(layout.spread(encoding.tokens), *pointed)
        return Pass(self.vocabulary, layout, states, layout.pack(labels), layout.weights, layout.steps, pointing)

    def bind(self, offsets: np.ndarray) -> Callable[[tf.Tensor, Memory, Copyable], Distribution]:
        """One step, with `offsets [V]` added to the logits."""
        predict = self.vocabulary.bind_for_search(offsets)
        if not self.pointer:
            return lambda states, *_: predict(states)
        point = self.pointer.bind()
        return lambda states, memory, copyable: copyable.mix(predict(states), *point(states, memory))
