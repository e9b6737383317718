"""Puts placeholders into contexts as `data/privacy` does in training, and their values back into replies."""

import re
from typing import NamedTuple

import tensorflow as tf

from tf_dialog.text import marking
from tf_dialog.text.graph import rewrite
from tf_dialog.text.marking import EDGE, KEPT, NAME, SECRET, TAGS, WORD
from tf_dialog.text.placeholders import KINDS, NUMBERS, ONE_NAME, PLACEHOLDER, PLACEHOLDERS
from tf_dialog.text.public import PublicValues

_BLANKS = [f"[{kind}]" for kind in KINDS]


class HashSet(tf.Module):
    """A set of strings, of which it stores only what `hashed` gives."""

    def __init__(self, hashes: tf.Tensor) -> None:
        super().__init__()
        hashes = tf.pad(tf.unique(hashes).y, [[0, 1]], constant_values=-1)  # A table cannot be empty.
        ones = tf.ones_like(hashes, tf.int32)
        self._table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(hashes, ones), 0)

    def holds(self, hashes: tf.Tensor) -> tf.Tensor:
        return self._table.lookup(hashes) > 0


def hashed(strings: tf.Tensor) -> tf.Tensor:
    return tf.strings.to_hash_bucket_fast(strings, 2**62)


def among(hashes: tf.Tensor, rows: tf.Tensor, given: tf.Tensor, given_rows: tf.Tensor) -> tf.Tensor:
    """Whether each of `hashes [N]` is one of those that are `given` for its row."""
    firsts = tf.unique(tf.concat([given + tf.cast(given_rows, tf.int64), hashes + tf.cast(rows, tf.int64)], 0)).idx
    return firsts[tf.size(given) :] <= tf.reduce_max(firsts[: tf.size(given)])


class Pieces(NamedTuple):
    """Marked texts, cut at each `EDGE`. Each is `[N]`."""

    texts: tf.Tensor  # with their tags
    rows: tf.Tensor  # which text each is from
    marked: tf.Tensor  # whether it is a span, and not what lies between two

    @classmethod
    def of(cls, marked: tf.Tensor) -> Pieces:
        places, texts, _ = tf.raw_ops.StringSplitV2(input=marked, sep=EDGE)
        rows, positions = tf.unstack(tf.cast(places, tf.int32), 2, axis=1)
        return cls(texts, rows, positions % 2 == 1)

    def join(self, texts: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        return tf.strings.unsorted_segment_join(texts, self.rows, count)


class Unmasked(tf.Module):
    """For a run that learned no placeholders."""

    def mask(self, contexts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The masked `contexts [B]`, and what each placeholder stands for in them, `[B, P]`."""
        return contexts, tf.fill([tf.size(contexts), 0], "")

    def mask_replies(self, contexts: tf.Tensor, replies: tf.Tensor) -> tf.Tensor:
        """Each of `replies [B]`, masked as the next turn of its context."""
        return replies

    def restore(self, replies: tf.Tensor, values: tf.Tensor, rows: tf.Tensor, steered: tf.Tensor) -> tf.Tensor:
        """`replies [n]` with the `values` of their `rows`, and a blank to fill for any that is missing."""
        return replies


class GraphMasker(Unmasked):
    def __init__(self, public: PublicValues) -> None:
        super().__init__()
        self._public = HashSet(hashed(tf.constant(sorted(public.keys))))
        self._word_rules = tuple(marking.word_rules(public.english))
        stages = marking.VALUE_RULES
        value_rules = [*marking.keep_rules(public.kept), *(rule for _, rules in stages for rule in rules)]
        self._may_hold_values = f"(?is).*(?:{'|'.join(re.escape(x) for signs, _ in stages[1:] for x in signs)}).*"
        # Each is traced once, however many signatures call it.
        texts = tf.TensorSpec([None], tf.string)
        self._mark_values = tf.function(lambda x: rewrite(x, value_rules), [texts], autograph=False)
        self._traced_mask = tf.function(self._mask, [texts], autograph=False)

    def mask(self, contexts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return self._traced_mask(contexts)

    def _mask(self, contexts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        count = tf.size(contexts)
        pieces = Pieces.of(rewrite(self._mark_values(rewrite(contexts, marking.UNMARKED)), self._word_rules))
        texts, kinds, identities, private = self._judge(pieces)
        places = tf.cast(tf.where(private), tf.int32)
        rows, kinds, identities, values = (tf.gather_nd(x, places) for x in (pieces.rows, kinds, identities, texts))
        groups = rows * len(KINDS) + kinds
        slots = groups * NUMBERS + _ranks(identities, kinds, groups, count * len(KINDS)) % NUMBERS
        masked = tf.tensor_scatter_nd_update(texts, places, tf.gather(PLACEHOLDERS, slots % len(PLACEHOLDERS)))
        latest = tf.math.unsorted_segment_max(tf.range(tf.size(slots)) + 1, slots, count * len(PLACEHOLDERS))
        values = tf.concat([[""], tf.where(kinds == TAGS.index(SECRET), "", values)], 0)  # A secret is never said back.
        return pieces.join(masked, count), tf.reshape(tf.gather(values, tf.maximum(latest, 0)), [-1, len(PLACEHOLDERS)])

    def mask_replies(self, contexts: tf.Tensor, replies: tf.Tensor) -> tf.Tensor:
        private = self.mask(replies)[0] != replies  # Only then is the context worth going over again.
        masked, _ = self.mask(tf.where(private, contexts + "\n" + replies, ""))
        return tf.where(private, rewrite(masked, [(".*\n", "")]), replies)

    def restore(self, replies: tf.Tensor, values: tf.Tensor, rows: tf.Tensor, steered: tf.Tensor) -> tf.Tensor:
        """The model saw no private value, so one that it wrote is made up and becomes a blank too.

        That does not hold where the caller `steered` it with a keyword.
        """
        count = tf.size(replies)
        suspect = tf.strings.regex_full_match(replies, self._may_hold_values)
        marked = self._mark_values(tf.where(suspect, replies, ""))
        pieces = Pieces.of(tf.where(suspect, marked, rewrite(replies, marking.PLACEHOLDER_RULES)))
        texts, kinds, _, private = self._judge(pieces)
        learned = tf.strings.regex_full_match(texts, PLACEHOLDER.pattern)
        slots = tf.argmax(texts[:, None] == PLACEHOLDERS, 1, tf.int32)
        found = tf.where(learned, tf.gather_nd(values, tf.stack([tf.gather(rows, pieces.rows), slots], 1)), "")
        private &= learned | ~tf.gather(steered, pieces.rows)
        blank = private & (found == "")
        restored = pieces.join(tf.where(blank, tf.gather(_BLANKS, kinds), tf.where(private, found, texts)), count)
        return rewrite(restored, ONE_NAME)

    def _judge(self, pieces: Pieces) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor]:
        """Each piece's text, kind of placeholder and identity, and whether it is private."""
        tags = tf.where(pieces.marked, tf.strings.substr(pieces.texts, 0, 1), KEPT)
        texts = tf.strings.substr(pieces.texts, tf.cast(pieces.marked, tf.int32), tf.fill(tf.shape(tags), -1))
        identities = tf.strings.lower(rewrite(tf.where(tags == KEPT, "", texts), marking.SEPARATORS), "utf-8")
        listed = self._public.holds(hashed(tf.where(tags == NAME, texts, identities)))
        public = (tags == KEPT) | (listed & (tags != SECRET))
        kinds = tf.argmax(tf.where(tags == WORD, NAME, tags)[:, None] == TAGS[: len(KINDS)], 1, tf.int32)
        return texts, kinds, identities, ~public


def _ranks(identities: tf.Tensor, kinds: tf.Tensor, groups: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """For each value, how many others first appeared before it in its group: those of one kind in one context."""
    distinct, which = tf.unique(hashed(identities) + tf.cast(groups, tf.int64))
    kinds, groups = (tf.math.unsorted_segment_max(x, which, tf.size(distinct)) for x in (kinds, groups))
    so_far = tf.gather(tf.cumsum(tf.one_hot(kinds, len(KINDS), dtype=tf.int32)), kinds, batch_dims=1)
    return tf.gather(so_far - tf.gather(tf.math.unsorted_segment_min(so_far, groups, count), groups), which)
