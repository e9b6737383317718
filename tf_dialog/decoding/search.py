"""What the decoding loop asks of a way to choose tokens."""

import abc
from typing import Any, NamedTuple

import tensorflow as tf

from tf_dialog.layers.noise import Noise

NEVER = -1e30
IMPOSSIBLE = -1e9  # the log-probability of a token that only fills up a shortlist
NO_CHOICE = -1


class Shortlist(NamedTuple):
    """The likeliest next tokens, best first, each `[n, k]`."""

    tokens: tf.Tensor
    log_probs: tf.Tensor  # up to a constant, if the search is not `scored`
    allowed: tf.Tensor


class Drafts(NamedTuple):
    """Replies, finished or in the making."""

    tokens: tf.Tensor  # [n, T] closed by EOS, unless they reached their limit
    lengths: tf.Tensor  # [n] with the EOS
    log_probs: tf.Tensor  # [n]
    done: tf.Tensor  # [n]
    choices: Any = ()  # if asked for, [n, T, k] the tokens among which each was chosen, filled up with NO_CHOICE


class Search(abc.ABC):
    reach: int | tf.Tensor  # how long a shortlist it needs: a number, or [n]
    scored = True  # whether it needs true log-probabilities, which cost a pass over the vocabulary
    group = 1  # how many neighbouring rows compete with each other; the first is the best

    def options(self, noise: Noise, width: int | tf.Tensor) -> Any:
        """Tensors with a row for each draft, handed back to `choose` for the drafts that are still running."""
        return ()

    def considers(self, shortlist: Shortlist, options: Any) -> tf.Tensor:
        """[n, k] which tokens it chooses among."""
        return shortlist.allowed

    @abc.abstractmethod
    def choose(
        self, shortlist: Shortlist, drafts: Drafts, step: tf.Tensor, options: Any
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor | None]:
        """The next tokens `[n]`, their log-probabilities, and the rows that they continue (None: their own)."""
