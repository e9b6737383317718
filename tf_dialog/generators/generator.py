"""What objectives and replying ask of whatever writes replies."""

import abc
from typing import Any, NamedTuple

import tensorflow as tf

from tf_dialog.decoding.loop import Request, Stepper, decode, take
from tf_dialog.decoding.search import NO_CHOICE, Drafts
from tf_dialog.generators.encoding import Encoding
from tf_dialog.generators.passes import Pass
from tf_dialog.layers.base import BaseLayer
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.output import Output
from tf_dialog.text.sequences import History, Replies

type Cache = Any  # Nested tensors. Only the generator that made it looks inside.


class RollOut(NamedTuple):
    """Replies that were drawn in training, and how."""

    replies: Replies
    choices: tf.Tensor  # [R, 1 + T, k] as `Drafts.choices`, for each position from `START` on
    path: Any = ()  # whatever else the generator needs to retrace them

    @classmethod
    def of(cls, drafts: Drafts) -> RollOut:
        choices = tf.pad(drafts.choices, [[0, 0], [1, 0], [0, 0]], constant_values=NO_CHOICE)
        return cls(Replies(drafts.tokens, drafts.lengths), choices)


class Generator(BaseLayer, abc.ABC):
    """Reads contexts into a cache, and from that writes replies or says how likely they are."""

    embedding: Embedding
    turns_read: int  # how many of a dialogue's latest turns it reads
    tokens_read = 0  # if not 0, about how many of their tokens at most
    small_steps = True  # whether writing a token is too little work to share out among cores

    @property
    @abc.abstractmethod
    def outputs(self) -> list[Output]:
        """The output layers, in the order of `teacher_force`."""

    @abc.abstractmethod
    def prefill(self, history: History, noise: Noise) -> Cache:
        """Row r is the dialogue up to and including row r of the history."""

    @abc.abstractmethod
    def encoding(self, cache: Cache) -> Encoding:
        """What a scorer may read of the contexts."""

    @abc.abstractmethod
    def stepper(self, cache: Cache, request: Request) -> Stepper:
        """The step from each row's latest token to the distribution of its next."""

    @abc.abstractmethod
    def teacher_force(self, cache: Cache, replies: Replies, noise: Noise) -> list[Pass]:
        """The runs over `replies` that it learns from."""

    def teach(self, history: History, replies: Replies, noise: Noise) -> tuple[Cache, list[Pass]]:
        """The cache, and the runs over the true `replies`."""
        cache = self.vary(self.prefill(history, noise), noise)
        return cache, self.teacher_force(cache, replies, noise)

    def true_log_probs(self, history: History, replies: Replies, noise: Noise) -> tf.Tensor:
        """`log_probs` of the true replies."""
        return self.log_probs(self.vary(self.prefill(history, noise), noise), replies, noise)

    def select(self, cache: Cache, rows: tf.Tensor) -> Cache:
        """The cache of these `rows [n]`."""
        return take(cache, rows)

    def fan_out(self, cache: Cache, rows: tf.Tensor) -> Cache:
        """For writing several drafts to each context: one for each of the ascending `rows [n]`."""
        return self.select(cache, rows)

    def vary(self, cache: Cache, noise: Noise) -> Cache:
        """Gives each row its own noise, if the generator takes any. Call it before writing or scoring."""
        return cache

    def write(self, cache: Cache, request: Request) -> Drafts:
        return decode(self.stepper(cache, request), request)

    def complete(self, cache: Cache, request: Request) -> Drafts:
        """Goes on from `request.prefix`, as the start of the reply."""
        return self.write(cache, request)

    def roll_out(self, cache: Cache, request: Request) -> RollOut:
        """`write`, for a request that is to `remember`."""
        return RollOut.of(self.write(cache, request))

    def retrace(self, cache: Cache, roll_out: RollOut, noise: Noise) -> list[Pass]:
        """The runs that drew a roll-out again, with gradients."""
        return self.teacher_force(cache, roll_out.replies, noise)

    def log_probs(self, cache: Cache, replies: Replies, noise: Noise) -> tf.Tensor:
        """[R] log p(reply | context), by the full softmax."""
        return sum(run.log_probs() for run in self.teacher_force(cache, replies, noise))
