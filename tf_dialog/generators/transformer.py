"""An encoder-decoder Transformer (Vaswani et al. 2017) over the joined history."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_dialog.generators.decoders import Decoder
from tf_dialog.generators.encoders import Encoder, latest_tokens
from tf_dialog.generators.encoding import Encoding
from tf_dialog.generators.settings import GeneratorSettings
from tf_dialog.layers.attention import Memory, attention_bias
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.norm import rms_norm
from tf_dialog.layers.transformer import Attention, Block, Keys
from tf_dialog.text.sequences import History


class TransformerEncoder(Encoder):
    def __init__(self, name: str, embedding: Embedding, settings: GeneratorSettings) -> None:
        super().__init__(name, embedding, settings)
        self.blocks = [Block(f"{name}.{i}", self.config, reads_memory=False) for i in range(settings.layers)]

    def encode(self, history: History, noise: Noise) -> Encoding:
        most = self.settings.max_turn_tokens + 1
        *where, lengths = latest_tokens(history, most, most if self.config.layout.static else None)
        tokens, places = tf.gather_nd(history.turns, tf.stack(where, 2)), tf.range(tf.shape(where[0])[1])
        x, bias = _place(self.embedding.look_up(tokens), places), attention_bias(lengths, tf.size(places))
        x *= noise.drop(tf.ones_like(x[:, 0]), None, self.name)[:, None]
        for block in self.blocks:
            x, _ = block.apply(x, bias)
        return Encoding(x[:, 0], rms_norm(x), bias, tokens)


class TransformerDecoder(Decoder):
    def __init__(self, name: str, embedding: Embedding, settings: GeneratorSettings, counts: np.ndarray) -> None:
        super().__init__(name, embedding, settings, counts)
        self.blocks = [Block(f"{name}.{i}", self.config, reads_memory=True) for i in range(settings.layers)]
        self._subtract_input = settings.subtract_input

    def states(self, embedded: tf.Tensor, layout: Layout, encoding: Encoding, noise: Noise) -> tf.Tensor:
        places = tf.range(layout.width)
        x, causal = _place(layout.unpack(embedded), places), tf.where(places <= places[None, :, None], 0.0, -1e9)
        for block, keys in zip(self.blocks, self.keys(encoding.memory), strict=True):
            x, _ = block.apply(x, causal, look=functools.partial(Attention.attend, keys=keys, bias=encoding.bias))
        return self._output(layout.pack(x), embedded)

    def keys(self, memory: tf.Tensor) -> list[Keys]:
        return [block.memory.keys(memory) for block in self.blocks]

    def bind(self, encoding: Encoding) -> tuple[Callable, Any, Any]:
        def advance(embedded: tf.Tensor, step: tf.Tensor, pasts: list, memory: Memory, _: Any) -> tuple:
            def look(attention: Attention, x: tf.Tensor, keys: Keys) -> tf.Tensor:
                return memory.pack(attention.attend(memory.unpack(x[:, 0]), keys, memory.bias))[:, None]

            x, presents = _place(embedded[:, None], step[None]), []
            for block, past, keys in zip(self.blocks, pasts, memory.keys, strict=True):
                x, present = block.apply(x, tf.zeros([1, 1, 1]), past, functools.partial(look, keys=keys))
                presents.append(present)
            return self._output(x[:, 0], embedded), presents

        nothing = encoding.context[:, None][:, :0]
        return advance, [(nothing, nothing)] * len(self.blocks), ()

    def _output(self, x: tf.Tensor, embedded: tf.Tensor) -> tf.Tensor:
        """The residual path carries the input to the end, where tied embeddings would favour that same token."""
        return rms_norm(x - embedded if self._subtract_input else x)


def _place(embedded: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """Adds the sinusoids of `places [T]` to embeddings `[R, T, H]`."""
    width = embedded.shape[-1]
    units = np.arange(width, dtype=np.float32)
    angles = tf.cast(places, tf.float32)[:, None] / 10000 ** (units // 2 * 2 / width) + units % 2 * (np.pi / 2)
    return embedded + tf.sin(angles)
