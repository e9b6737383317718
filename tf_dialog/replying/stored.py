"""Replies that exist already: those that the business approved, and those that the desk often sent."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence

import tensorflow as tf

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.replying.completion import starting_with
from tf_dialog.replying.meanings import Meanings

FEWEST_CUSTOMERS = 3  # who were sent a past reply
_MOST_PAST, _MOST_DIALOGUES = 20_000, 200_000


class StoredReplies(tf.Module):
    def __init__(self, texts: Sequence[str], meanings: Meanings) -> None:
        super().__init__()
        self.size, self._texts = len(texts), tf.Variable(list(texts))
        self._vectors = tf.Variable(meanings.of_list(texts).T)
        self._lower = tf.Variable(tf.strings.lower(self._texts, "utf-8"))

    def nearest(self, queries: tf.Tensor, typed: tf.Tensor, count: int) -> tf.Tensor:
        """[B, count]: of those that start as `typed [B]` does, the nearest to any of `queries [B, Q, D]`; else ""."""
        cosines = tf.reshape(queries, [-1, queries.shape[2]]) @ self._vectors
        closeness = tf.reduce_max(tf.reshape(cosines, [tf.size(typed), -1, self.size]), 1)
        fits = starting_with(tf.convert_to_tensor(self._lower), tf.strings.lower(typed, "utf-8"))
        closeness, best = tf.math.top_k(tf.where(fits, closeness, -2.0), min(count, self.size))
        return tf.where(closeness > -2, tf.gather(tf.convert_to_tensor(self._texts), best), "")


def past_replies(dialogues: Iterable[Dialogue]) -> list[str]:
    """The learned replies that several customers were sent, word for word; the commonest first."""
    customers: defaultdict[str, set[int]] = defaultdict(set)
    for number, dialogue in enumerate(itertools.islice(dialogues, _MOST_DIALOGUES)):
        for reply in itertools.compress(dialogue.turns, dialogue.learned):
            customers[reply].add(hash(dialogue.customer or dialogue.id or number))
    common = [reply for reply, own in customers.items() if len(own) >= FEWEST_CUSTOMERS]
    return sorted(common, key=lambda reply: -len(customers[reply]))[:_MOST_PAST]
