"""From an encoding to the next token: over whole replies for training, and a token at a time for writing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from tf_dialog.decoding.loop import Request, Stepper, take
from tf_dialog.decoding.sharing import sharing
from tf_dialog.generators.encoding import Encoding
from tf_dialog.generators.head import Head
from tf_dialog.generators.latents import LatentNoise
from tf_dialog.generators.passes import Pass
from tf_dialog.generators.settings import GeneratorSettings
from tf_dialog.layers.attention import Memory
from tf_dialog.layers.base import BaseLayer
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.gru import GRU
from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.likeliest import Distribution
from tf_dialog.layers.linear import Linear
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.norm import rms_norm
from tf_dialog.layers.pointer import Copyable
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import BOS


class Decoder(BaseLayer):
    def __init__(self, name: str, embedding: Embedding, settings: GeneratorSettings, counts: np.ndarray) -> None:
        super().__init__(name, embedding.config)
        self.embedding, self.head = embedding, Head(name, embedding, settings, counts)

    def force(self, encoding: Encoding, replies: Replies, noise: Noise, heard: tf.Tensor | None = None) -> Pass:
        """Teacher forcing. The decoder is fed `heard [R, T]` if given, and else the replies themselves."""
        layout = self.lay_out(*replies)
        embedded = self.embed_previous(replies.tokens if heard is None else heard, layout)
        return self.head.force(self.run(embedded, layout, encoding, noise), layout, encoding, replies.tokens)

    def embed_previous(self, tokens: tf.Tensor, layout: Layout) -> tf.Tensor:
        """[R, T] -> [N, H] what each step is fed."""
        return self.embedding.look_up(layout.pack(tf.pad(tokens, [[0, 0], [1, 0]], constant_values=BOS)))

    def run(self, embedded: tf.Tensor, layout: Layout, encoding: Encoding, noise: Noise) -> tf.Tensor:
        """`states`, with dropout before and after."""
        embedded = noise.drop(embedded, layout.rows, f"{self.name}.input")
        return noise.drop(self.states(embedded, layout, encoding, noise), layout.rows, f"{self.name}.output")

    def stepper(self, encoding: Encoding, request: Request) -> Stepper:
        offsets = self.offsets(request)
        (step_state, state, fixed), predict = self.bind_memory(encoding, offsets), self.head.bind(offsets)

        def advance(tokens: tf.Tensor, step: tf.Tensor, state: Any, fixed: tuple) -> tuple[Distribution, Any]:
            seen, state = step_state(self.embedding.look_up(tokens), step, state, fixed)
            return predict(*seen), state

        stepper, owners = Stepper(advance, state, fixed), encoding.owners
        if not tf.is_tensor(owners):
            return stepper
        starts = tf.range(tf.size(owners)) if tf.is_tensor(encoding.latent) else owners  # Noise sets each draft apart.
        return sharing(stepper, starts, request.prefix)

    def offsets(self, request: Request) -> np.ndarray:
        """[V] what is added to the logits to ban tokens."""
        return request.rules.offsets if request.rules else np.zeros(self.head.vocabulary.size, np.float32)

    def bind_memory(self, encoding: Encoding, offsets: np.ndarray) -> tuple[Callable, Any, Any]:
        """As `Stepper`, but (embedded, step, state, context) -> (what a bound `Head` reads, state)."""
        step_state, state, context = self.bind(encoding)
        owners = encoding.owners if tf.is_tensor(encoding.owners) else None
        seen_from, seats = Memory.for_loop(encoding.memory, encoding.bias, self.keys(encoding.memory), owners)
        copyable = Copyable.of(encoding.tokens, encoding.bias, offsets) if self.head.pointer else ()

        def advance(embedded: tf.Tensor, step: tf.Tensor, state: Any, fixed: tuple) -> tuple[tuple, Any]:
            seats, context, copyable = fixed
            memory = seen_from(seats)
            output, state = step_state(embedded, step, state, memory, context)
            return (output, memory, copyable), state

        return advance, state, (seats, context, copyable if owners is None else take(copyable, owners))

    def keys(self, memory: tf.Tensor) -> Any:
        """What every step needs of `memory [R, S, H]`, to be found in `Memory.keys`."""
        return ()

    def states(self, embedded: tf.Tensor, layout: Layout, encoding: Encoding, noise: Noise) -> tf.Tensor:
        """[N, H] -> [N, H]"""
        raise NotImplementedError

    def bind(self, encoding: Encoding) -> tuple[Callable, Any, Any]:
        """As `Stepper`, but (embedded, step, state, memory, context) -> (what `states` would give, state)."""
        raise NotImplementedError


class GRUDecoder(Decoder):
    """Started from and fed the context, with attention over the last turn (aBoots eq. 10).

    The first layer makes the attention query and the second reads the answer, so each can run over whole replies.
    """

    def __init__(
        self,
        name: str,
        embedding: Embedding,
        settings: GeneratorSettings,
        counts: np.ndarray,
        latent: LatentNoise | None = None,
    ) -> None:
        super().__init__(name, embedding, settings, counts)
        width, config, self._residual = settings.width, self.config, settings.residual
        self.grus = [
            GRU(f"{name}.gru{i}", config, width * (2 if i == 1 and settings.attention else 1))
            for i in range(settings.layers)
        ]
        self.from_context = Linear(f"{name}.context", config, width, 3 * width, bias=False)
        self.from_latent = Linear(f"{name}.latent", config, latent.size, 3 * width, bias=False) if latent else None
        self.query: Any = Linear(f"{name}.query", config, width, width, bias=False) if settings.attention else None

    def states(self, embedded: tf.Tensor, layout: Layout, encoding: Encoding, noise: Noise) -> tf.Tensor:
        context = noise.drop(encoding.context, None, f"{self.name}.context")
        fed = layout.spread(self.from_context.bind()(context))
        if self.from_latent:
            steps = tf.minimum(layout.steps, tf.shape(encoding.latent)[1] - 1)
            fed += self.from_latent.bind()(tf.gather_nd(encoding.latent, tf.stack([layout.rows, steps], 1)))

        def look(x: tf.Tensor) -> tf.Tensor:
            return encoding.seen_from(layout).attend(self.query(x))

        return self._climb(embedded, lambda i, x: self.grus[i].scan(x, layout, context, None if i else fed), look)[0]

    def bind(self, encoding: Encoding) -> tuple[Callable, Any, Any]:
        grus = [gru.bind() for gru in self.grus]
        query: Any = self.query.bind() if self.query else None
        from_latent = self.from_latent.bind() if self.from_latent else None

        def advance(x: tf.Tensor, step: tf.Tensor, before: tuple, memory: Memory, context: tuple) -> tuple:
            fed, latent = context
            if from_latent:
                fed += from_latent(tf.gather(latent, tf.minimum(step, tf.shape(latent)[1] - 1), axis=1))
            return self._climb(
                x, lambda i, x: grus[i](x, before[i], None if i else fed), lambda x: memory.attend(query(x))
            )

        fed = self.from_context.bind()(encoding.context)
        return advance, (encoding.context,) * len(self.grus), (fed, encoding.latent)

    def _climb(self, x: tf.Tensor, run_layer: Callable, look: Callable) -> tuple[tf.Tensor, tuple]:
        """The output and each layer's states, whether `run_layer` runs over whole replies or one step."""
        states = [x := run_layer(0, x)]
        if self.query:  # With no second layer to read what was attended to, it goes straight to the output.
            x = tf.concat([x, look(x)], 1) if len(self.grus) > 1 else x + look(x)
        for i in range(1, len(self.grus)):
            states.append(x := run_layer(i, x))
        return rms_norm(sum(states[:-1], x)) if self._residual else x, tuple(states)
