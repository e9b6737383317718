"""What a decoder may be fed beside the context, so that one context can have several replies."""

import abc
import dataclasses

import tensorflow as tf

from tf_dialog.layers.noise import Noise


@dataclasses.dataclass(frozen=True)
class LatentNoise(abc.ABC):
    size: int  # Z

    @abc.abstractmethod
    def draw(self, noise: Noise) -> tf.Tensor:
        """[R, 1, Z] for a whole reply, or [R, T, Z] for each of its tokens."""


@dataclasses.dataclass(frozen=True)
class NormalNoise(LatentNoise):
    draws: int = 1  # T

    def draw(self, noise: Noise) -> tf.Tensor:
        return tf.reshape(noise.normal(self.draws * self.size), [-1, self.draws, self.size])


class UniformNoise(LatentNoise):
    def draw(self, noise: Noise) -> tf.Tensor:
        return 2 * noise.uniform(self.size)[:, None] - 1
