"""An encoder-decoder Transformer (Vaswani et al. 2017) over the joined history, with norms before each block."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from tf_dialog.generators.decoders import Decoder
from tf_dialog.generators.encoders import Encoder, Encoding, latest_tokens
from tf_dialog.generators.generator import Generator
from tf_dialog.layers.attention import Memory, attention_bias
from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.norm import rms_norm
from tf_dialog.layers.output import Embedding
from tf_dialog.layers.part import Blueprint, Linear, Part
from tf_dialog.models.base import DialogueModel
from tf_dialog.models.settings import ModelSettings
from tf_dialog.text.sequences import History

Keys = tuple[tf.Tensor, tf.Tensor]  # keys and values, each [R, S, H]


class Attention(Part):
    """Keras' attention layer, taken apart so that keys and values can be kept from step to step."""

    def __init__(self, name: str, blueprint: Blueprint) -> None:
        super().__init__(name, blueprint)
        heads, shape = np.gcd(4, blueprint.width).item(), (None, None, blueprint.width)
        self._heads = heads, blueprint.width // heads
        self.layer = keras.layers.MultiHeadAttention(*self._heads, name=f"{name}.heads")
        self.layer.build(shape, shape)

    def keys(self, x: tf.Tensor) -> Keys:
        shape = [tf.shape(x)[0], tf.shape(x)[1], self.blueprint.width]
        return tf.reshape(self.layer.key_dense(x), shape), tf.reshape(self.layer.value_dense(x), shape)

    def attend(self, x: tf.Tensor, keys: Keys, bias: tf.Tensor) -> tf.Tensor:
        key, value = (tf.reshape(y, [tf.shape(y)[0], tf.shape(y)[1], *self._heads]) for y in keys)
        scores = tf.einsum("rthd,rshd->rhts", self.layer.query_dense(x), key) / self._heads[1] ** 0.5
        return self.layer.output_dense(tf.einsum("rhts,rshd->rthd", tf.nn.softmax(scores + bias[:, None]), value))


class Block(Part):
    def __init__(self, name: str, blueprint: Blueprint, *, reads_memory: bool) -> None:
        super().__init__(name, blueprint)
        self.own = Attention(f"{name}.own", blueprint)
        self.memory: Any = Attention(f"{name}.memory", blueprint) if reads_memory else None
        self.up = Linear(f"{name}.up", blueprint, blueprint.width, 4 * blueprint.width)
        self.down = Linear(f"{name}.down", blueprint, 4 * blueprint.width, blueprint.width)

    def apply(
        self, x: tf.Tensor, bias: tf.Tensor, past: Keys | None = None, look: Any = None
    ) -> tuple[tf.Tensor, Keys]:
        """[R, T, H] -> the same, and the keys so far. `look(attention, queries)` reads the memory."""
        keys = self.own.keys(normed := rms_norm(x))
        if past:
            keys = tf.concat([past[0], keys[0]], 1), tf.concat([past[1], keys[1]], 1)
        x += self.own.attend(normed, keys, bias)
        if self.memory:
            x += look(self.memory, rms_norm(x))
        flat = tf.reshape(rms_norm(x), [-1, self.blueprint.width])
        return x + tf.reshape(self.down.bind()(tf.nn.relu(self.up.bind()(flat))), tf.shape(x)), keys


class TransformerEncoder(Encoder):
    def __init__(self, name: str, embedding: Embedding, settings: ModelSettings) -> None:
        super().__init__(name, embedding, settings)
        self.blocks = [Block(f"{name}.{i}", self.blueprint, reads_memory=False) for i in range(settings.layers)]

    def encode(self, history: History, noise: Noise) -> Encoding:
        most = self.settings.max_turn_tokens + 1
        *where, lengths = latest_tokens(history, most, most if self.blueprint.layout.static else None)
        tokens, places = tf.gather_nd(history.turns, tf.stack(where, 2)), tf.range(tf.shape(where[0])[1])
        x, bias = _place(self.embedding.look_up(tokens), places), attention_bias(lengths, tf.size(places))
        x *= noise.drop(tf.ones_like(x[:, 0]), None, self.name)[:, None]
        for block in self.blocks:
            x, _ = block.apply(x, bias)
        return Encoding(x[:, 0], rms_norm(x), bias, tokens)


class TransformerDecoder(Decoder):
    def __init__(self, name: str, embedding: Embedding, settings: ModelSettings, counts: np.ndarray) -> None:
        super().__init__(name, embedding, settings, counts)
        self.blocks = [Block(f"{name}.{i}", self.blueprint, reads_memory=True) for i in range(settings.layers)]

    def states(self, embedded: tf.Tensor, layout: Layout, encoding: Encoding, noise: Noise) -> tf.Tensor:
        places = tf.range(layout.width)
        x, causal = _place(layout.unpack(embedded), places), tf.where(places <= places[None, :, None], 0.0, -1e9)
        for block, keys in zip(self.blocks, self.keys(encoding.memory), strict=True):
            x, _ = block.apply(x, causal, look=functools.partial(Attention.attend, keys=keys, bias=encoding.bias))
        return rms_norm(layout.pack(x))

    def keys(self, memory: tf.Tensor) -> list[Keys]:
        return [block.memory.keys(memory) for block in self.blocks]

    def stepper(self, encoding: Encoding) -> tuple[Callable, Any, Any]:
        def advance(embedded: tf.Tensor, step: tf.Tensor, pasts: list, memory: Memory, _: Any) -> tuple:
            def look(attention: Attention, x: tf.Tensor, keys: Keys) -> tf.Tensor:
                return memory.pack(attention.attend(memory.unpack(x[:, 0]), keys, memory.bias))[:, None]

            x, presents = _place(embedded[:, None], step[None]), []
            for block, past, keys in zip(self.blocks, pasts, memory.keys, strict=True):
                x, present = block.apply(x, tf.zeros([1, 1, 1]), past, functools.partial(look, keys=keys))
                presents.append(present)
            return rms_norm(x[:, 0]), presents

        nothing = encoding.context[:, None][:, :0]
        return advance, [(nothing, nothing)] * len(self.blocks), ()


class Transformer(DialogueModel):
    def make_generator(self) -> Generator:
        decoder = TransformerDecoder("forward", self.embedding, self.settings, self.vocabulary.counts)
        return Generator([TransformerEncoder("encoder", self.embedding, self.settings)], decoder)


def _place(embedded: tf.Tensor, places: tf.Tensor) -> tf.Tensor:
    """Scales embeddings `[R, T, H]` up, and adds the sinusoids of `places [T]`."""
    width = embedded.shape[-1]
    units = np.arange(width, dtype=np.float32)
    angles = tf.cast(places, tf.float32)[:, None] / 10000 ** (units // 2 * 2 / width) + units % 2 * (np.pi / 2)
    return embedded * width**0.5 + tf.sin(angles)
