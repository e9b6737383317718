"""A signature's `context` and `roles` as messages, in the graph. No input can make these ops fail."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.text.graph import BYTES_A_TOKEN, rewrite, valid
from tf_dialog.text.roles import LETTERS, Role
from tf_dialog.text.spacing import BLANK

_OLDER_FACTS = 3  # the latest ones that are kept when their part of a conversation is cut, beside the very first


class Messages(NamedTuple):
    """The N messages of B conversations, oldest first. Each conversation has one at least, which may be empty."""

    texts: tf.Tensor  # [N]
    owners: tf.Tensor  # [N] which conversation each is from
    roles: tf.Tensor  # [N]

    @classmethod
    def parse(cls, contexts: tf.Tensor, roles: tf.Tensor) -> Messages:
        """Of `[B]` each. Blank lines are no messages. Without roles that fit, they alternate up to a user's."""
        places, lines, _ = tf.raw_ops.StringSplitV2(input=contexts, sep="\n")
        owners, positions = tf.unstack(tf.cast(places, tf.int32), 2, axis=1)
        given = tf.where(roles_fit(contexts, roles), roles, "")
        counts, letters = tf.strings.length(given), tf.raw_ops.StringSplit(input=given, delimiter="").values
        named = tf.gather(counts, owners) > 0
        own = tf.where(named, tf.gather(tf.cumsum(counts, exclusive=True), owners) + positions + 1, 0)
        letters = tf.strings.lower(tf.gather(tf.concat([[""], letters], 0), own))
        found = cls(lines, owners, tf.argmax(letters[:, None] == list(LETTERS), 1, tf.int32))
        found = found.keep(~tf.strings.regex_full_match(lines, f"{BLANK}*"))
        return found._replace(roles=tf.where(tf.gather(counts, found.owners) > 0, found.roles, found.ages() % 2))

    @property
    def counts(self) -> tf.Tensor:
        """[B]"""
        return self.total(tf.ones_like(self.owners))

    @property
    def facts(self) -> tf.Tensor:
        return self.roles == int(Role.FACT)

    def total(self, amounts: tf.Tensor) -> tf.Tensor:
        """[N] -> [B]"""
        return tf.math.unsorted_segment_sum(amounts, self.owners, tf.maximum(tf.reduce_max(self.owners) + 1, 0))

    def ages(self, amounts: tf.Tensor | None = None) -> tf.Tensor:
        """[N] the sum of `amounts` over the later messages of each one's conversation; by default, their number."""
        amounts = tf.ones_like(self.owners) if amounts is None else tf.cast(amounts, tf.int32)
        return tf.gather(tf.cumsum(self.total(amounts)), self.owners) - tf.cumsum(amounts)

    def keep(self, kept: tf.Tensor) -> Messages:
        emptied = tf.gather(self.total(tf.cast(kept, tf.int32)) == 0, self.owners) & (self.ages() == 0)
        columns = tf.where(kept, self.texts, ""), self.owners, tf.where(kept, self.roles, int(Role.USER))
        return Messages(*(tf.gather(column, tf.where(kept | emptied)[:, 0]) for column in columns))

    def cut(self, recent: tf.Tensor) -> Messages:
        """The `recent [N]` messages, and some of the facts before them."""
        older = self.facts & ~recent
        later = self.ages(older)
        first = later == tf.gather(self.total(tf.cast(older, tf.int32)), self.owners) - 1
        return self.keep(recent | (older & ((later < _OLDER_FACTS) | first)))

    def shortened(self, tokens: int) -> Messages:
        """As much of the end of each text as so many tokens can hold."""
        most = tokens * BYTES_A_TOKEN
        starts = tf.maximum(tf.strings.length(self.texts) - most, 0)
        ends = valid(tf.strings.substr(self.texts, starts, tf.fill(tf.shape(starts), most)))
        return self._replace(texts=rewrite(ends, [(f"^{BLANK}+|{BLANK}+$", "")]))

    def joined(self) -> tf.Tensor:
        """[B] a message a line."""
        return tf.strings.unsorted_segment_join(self.texts, self.owners, tf.size(self.counts), "\n")

    def rewritten(self, joined: tf.Tensor) -> Messages:
        """With the texts of `joined [B]`, line for line."""
        return self._replace(texts=tf.raw_ops.StringSplitV2(input=joined, sep="\n").values)

    def turns(self, count: int) -> tf.Tensor:
        """[B, count] the latest that are no facts, the last first; "" where there are no more."""
        ages, rows = self.ages(~self.facts), tf.size(self.counts)
        places = tf.where(~self.facts & (ages < count), self.owners * count + ages, rows * count)
        return tf.reshape(tf.strings.unsorted_segment_join(self.texts, places, rows * count + 1)[:-1], [rows, count])


def roles_fit(contexts: tf.Tensor, roles: tf.Tensor) -> tf.Tensor:
    """[B] whether each row has a known letter for each line, or no letters."""
    letters = tf.strings.length(roles)
    lines = tf.strings.length(contexts) - tf.strings.length(rewrite(contexts, [("\n", "")])) + 1
    return (letters == 0) | ((letters == lines) & tf.strings.regex_full_match(roles, f"[{LETTERS}{LETTERS.upper()}]*"))
