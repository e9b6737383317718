"""The blocks of a Llama model (Touvron et al. 2023), with rotary positions and grouped-query attention.

x += O attend(rotate(Q norm(x)), rotate(K norm(x)), V norm(x))
x += Down (silu(Gate norm(x)) * Up norm(x))
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from tf_dialog.layers.adapted import Adapted, Index
from tf_dialog.layers.base import BaseLayer, LayerConfig

# (block, queries [N, G, heads / G, D], keys [N, G, D], values [N, G, D]) -> what each token reads, and (keys, values)
# in whatever shape the caller wants to keep them.
type Attend = Callable[[Index, tf.Tensor, tf.Tensor, tf.Tensor], tuple[tf.Tensor, tuple[tf.Tensor, tf.Tensor]]]
type Run = Callable[[tf.Tensor, tf.Tensor, Attend], tuple[tf.Tensor, Any, Any]]


class Llama(BaseLayer):
    def __init__(self, name: str, config: LayerConfig, shape: Mapping[str, Any], tuned_share: float) -> None:
        """`shape` is what config.json holds."""
        super().__init__(name, config)
        self.blocks, self.heads = shape["num_hidden_layers"], shape["num_attention_heads"]
        self.groups, width = shape.get("num_key_value_heads", self.heads), config.width
        self.depth, inner = shape.get("head_dim") or width // self.heads, shape["intermediate_size"]
        self._epsilon = shape.get("rms_norm_eps", 1e-6)
        theta = (shape.get("rope_parameters") or shape).get("rope_theta", 10_000)
        self._frequencies = np.float32(theta ** -(np.arange(0, self.depth, 2) / self.depth))
        stack = config, self.blocks, math.ceil(tuned_share * self.blocks)
        self.qkv = Adapted(f"{name}.qkv", *stack, width, (self.heads + 2 * self.groups) * self.depth)
        self.out = Adapted(f"{name}.out", *stack, self.heads * self.depth, width)
        self.gate_up = Adapted(f"{name}.gate_up", *stack, width, 2 * inner)
        self.down = Adapted(f"{name}.down", *stack, inner, width)
        self.gains = self.frozen("gains", (2 * self.blocks + 1, width))

    def load(self, weights: Mapping[str, np.ndarray]) -> None:
        def joined(part: str, *names: str) -> list[np.ndarray]:
            own = ([weights[f"layers.{i}.{part}.{name}_proj.weight"] for name in names] for i in range(self.blocks))
            return list(map(np.concatenate, own))

        self.qkv.load(joined("self_attn", "q", "k", "v"))
        self.out.load(joined("self_attn", "o"))
        self.gate_up.load(joined("mlp", "gate", "up"))
        self.down.load(joined("mlp", "down"))
        norms = (f"layers.{i}.{at}_layernorm" for i in range(self.blocks) for at in ("input", "post_attention"))
        self.gains.assign(np.array([weights[f"{name}.weight"] for name in (*norms, "norm")], np.float32))

    def fold(self) -> None:
        for product in self.qkv, self.out, self.gate_up, self.down:
            product.fold()

    def bind(self) -> Run:
        """(embeddings [N, H], positions [N], attend) -> states [N, H], and the kept keys and values, by block."""
        qkv, out, gate_up, down = (own.bind() for own in (self.qkv, self.out, self.gate_up, self.down))
        gains, (heads, groups, depth) = tf.convert_to_tensor(self.gains), (self.heads, self.groups, self.depth)
        scales = np.array([depth**-0.5] * heads + [1] * groups, np.float32)[:, None]

        def norm(index: Index, x: tf.Tensor) -> tf.Tensor:
            return x * tf.math.rsqrt(tf.reduce_mean(tf.square(x), 1, keepdims=True) + self._epsilon) * gains[index]

        def run(x: tf.Tensor, positions: tf.Tensor, attend: Attend) -> tuple[tf.Tensor, Any, Any]:
            angles = tf.cast(positions, tf.float32)[:, None, None] * self._frequencies
            cosines = tf.concat([tf.cos(angles)] * 2, 2) * scales
            sines = tf.concat([-tf.sin(angles), tf.sin(angles)], 2) * scales

            def block(i: Index, x: tf.Tensor) -> tuple[tf.Tensor, tuple]:
                projected = tf.reshape(qkv(i, norm(2 * i, x)), [-1, heads + 2 * groups, depth])
                turning, values = tf.split(projected, [heads + groups, groups], 1)
                turned = turning * cosines + tf.concat(tf.split(turning, 2, 2)[::-1], 2) * sines
                queries, keys = tf.split(turned, [heads, groups], 1)
                read, kept = attend(i, tf.reshape(queries, [-1, groups, heads // groups, depth]), keys, values)
                x += out(i, tf.reshape(read, [-1, heads * depth]))
                gate, up = tf.split(gate_up(i, norm(2 * i + 1, x)), 2, 1)
                return x + down(i, gate * tf.sigmoid(gate) * up), kept

            x, keys, values = (self._unrolled if self.config.learns else self._looped)(block, x)
            return norm(2 * self.blocks, x), keys, values

        return run

    def _unrolled(self, block: Callable, x: tf.Tensor) -> tuple[tf.Tensor, Any, Any]:
        """A gradient then stops at the lowest block that learns."""
        kept = []
        for i in range(self.blocks):
            x, own = block(i, x)
            kept.append(own)
        keys, values = zip(*kept, strict=True)
        return x, keys, values

    def _looped(self, block: Callable, x: tf.Tensor) -> tuple[tf.Tensor, Any, Any]:
        """An export then holds one block's ops, and is written and loaded far sooner."""

        def body(i: tf.Tensor, x: tf.Tensor, keys: tf.TensorArray, values: tf.TensorArray) -> tuple:
            y, kept = block(i, x)
            return i + 1, tf.ensure_shape(y, x.shape), keys.write(i, kept[0]), values.write(i, kept[1])

        start = 0, x, *(tf.TensorArray(tf.float32, self.blocks) for _ in range(2))
        _, x, keys, values = tf.while_loop(lambda i, *_: i < self.blocks, body, start, parallel_iterations=1)
        return x, keys.stack(), values.stack()
