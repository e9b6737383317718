"""Encoders read the context, and a decoder writes the reply from left to right."""

import tensorflow as tf

from tf_dialog.decoding.loop import Request, Stepper
from tf_dialog.generators.decoders import Decoder
from tf_dialog.generators.encoders import Encoder
from tf_dialog.generators.encoding import Encoding
from tf_dialog.generators.generator import Generator
from tf_dialog.generators.latents import LatentNoise
from tf_dialog.generators.passes import Pass
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.output import Output
from tf_dialog.text.sequences import History, Replies

Encodings = tuple[Encoding, ...]  # the cache: one for each encoder. The forward decoder reads the first.


class EncoderDecoder(Generator):
    def __init__(self, encoders: list[Encoder], forward: Decoder, latent: LatentNoise | None = None) -> None:
        super().__init__(f"{forward.name}.generator", forward.config)
        self.embedding, self.turns_read = forward.embedding, encoders[0].turns_read
        self.encoders, self.forward, self.latent = encoders, forward, latent

    @property
    def outputs(self) -> list[Output]:
        return [self.forward.head.vocabulary]

    def prefill(self, history: History, noise: Noise) -> Encodings:
        return tuple(encoder.encode(history, noise) for encoder in self.encoders)

    def encoding(self, cache: Encodings) -> Encoding:
        return cache[0]

    def fan_out(self, cache: Encodings, rows: tf.Tensor) -> Encodings:
        return tuple(encoding.fan_out(rows) for encoding in cache)

    def vary(self, cache: Encodings, noise: Noise) -> Encodings:
        if not self.latent:
            return cache
        latent = self.latent.draw(noise.fork("latent"))
        return tuple(encoding._replace(latent=latent) for encoding in cache)

    def stepper(self, cache: Encodings, request: Request) -> Stepper:
        return self.forward.stepper(cache[0], request)

    def teacher_force(self, cache: Encodings, replies: Replies, noise: Noise) -> list[Pass]:
        return [self.forward.force(cache[0], replies, noise)]
