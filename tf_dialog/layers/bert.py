"""A BERT encoder (Devlin et al. 2019), which reads each sequence by itself."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from scipy import sparse

from tf_dialog.layers.adapted import Adapted
from tf_dialog.layers.attention import attention_bias
from tf_dialog.layers.base import BaseLayer, LayerConfig
from tf_dialog.layers.layouts import Layout

_PARTS = {  # each product, and the names of its pretrained weights
    "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "out": ("attention.output.dense",),
    "up": ("intermediate.dense",),
    "down": ("output.dense",),
}


class Bert(BaseLayer):
    def __init__(
        self, name: str, config: LayerConfig, shape: Mapping[str, Any], vocab_size: int, tuned_share: float
    ) -> None:
        """`shape` is what config.json holds."""
        super().__init__(name, config)
        self.blocks, self.heads = shape["num_hidden_layers"], shape["num_attention_heads"]
        self._epsilon, width, inner = shape.get("layer_norm_eps", 1e-12), config.width, shape["intermediate_size"]
        sizes = {"qkv": (width, 3 * width), "out": (width, width), "up": (width, inner), "down": (inner, width)}
        stack = config, self.blocks, math.ceil(tuned_share * self.blocks)
        self.products = {part: Adapted(f"{name}.{part}", *stack, *size) for part, size in sizes.items()}
        self.biases = {part: self.frozen(f"{part}_biases", (self.blocks, size[1])) for part, size in sizes.items()}
        self.norms = self.frozen("norms", (2 * self.blocks + 1, 2, width))  # gains and offsets
        self.table = self.frozen("table", (vocab_size, width))
        self.places = self.frozen("places", (shape["max_position_embeddings"], width))

    def load(self, weights: Mapping[str, np.ndarray], translation: sparse.csr_array) -> None:
        """`translation [V, its own vocabulary]` makes the table that it reads from."""

        def joined(names: tuple[str, ...], kind: str) -> list[np.ndarray]:
            own = ([weights[f"encoder.layer.{i}.{name}.{kind}"] for name in names] for i in range(self.blocks))
            return list(map(np.concatenate, own))

        for part, names in _PARTS.items():
            self.products[part].load(joined(names, "weight"))
            self.biases[part].assign(np.array(joined(names, "bias"), np.float32))
        inner = (f"encoder.layer.{i}.{at}" for i in range(self.blocks) for at in ("attention.output", "output"))
        norms = [[weights[f"{at}.LayerNorm.{kind}"] for kind in ("weight", "bias")] for at in ("embeddings", *inner)]
        self.norms.assign(np.array(norms, np.float32))
        words, places, kinds = (
            weights[f"embeddings.{of}_embeddings.weight"].astype(np.float32)
            for of in ("word", "position", "token_type")
        )
        self.table.assign(translation @ words)
        self.places.assign(places + kinds[0])

    def fold(self) -> None:
        for product in self.products.values():
            product.fold()

    def read(self, tokens: tf.Tensor, layout: Layout) -> tf.Tensor:
        """[R, T] -> [N, H]"""
        products, width = {part: own.bind() for part, own in self.products.items()}, self.config.width
        bias, depth = attention_bias(layout.lengths, layout.width)[:, None], width // self.heads
        norms, biases = (
            tf.convert_to_tensor(self.norms),
            {part: tf.convert_to_tensor(x) for part, x in self.biases.items()},
        )

        def dense(part: str, block: int, x: tf.Tensor) -> tf.Tensor:
            return products[part](block, x) + biases[part][block]

        def norm(index: int, x: tf.Tensor) -> tf.Tensor:
            x -= tf.reduce_mean(x, 1, keepdims=True)
            gains, offsets = tf.unstack(norms[index])
            return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), 1, keepdims=True) + self._epsilon) * gains + offsets

        places = tf.gather(tf.convert_to_tensor(self.places), tf.minimum(layout.steps, self.places.shape[0] - 1))
        x = norm(0, tf.gather(tf.convert_to_tensor(self.table), layout.pack(tokens)) + places)
        for i in range(self.blocks):
            projected = layout.unpack(tf.reshape(dense("qkv", i, x), [-1, 3, self.heads, depth]))
            queries, keys, values = tf.unstack(tf.transpose(projected, [2, 0, 3, 1, 4]), 3)
            read = tf.nn.softmax(tf.matmul(queries, keys, transpose_b=True) * depth**-0.5 + bias) @ values
            read = tf.reshape(layout.pack(tf.transpose(read, [0, 2, 1, 3])), [-1, width])
            x = norm(2 * i + 1, x + dense("out", i, read))
            x = norm(2 * i + 2, x + dense("down", i, tf.nn.gelu(dense("up", i, x))))
        return x
