"""The words that a reply may hold: those that its model learned, and those of its own context, and of its keyword."""

from collections.abc import Iterable

import tensorflow as tf

from tf_dialog.keywords.query import WORD
from tf_dialog.replying.words import Words
from tf_dialog.text.graph import rewrite
from tf_dialog.text.graph_masking import HashSet, Pieces, among
from tf_dialog.text.marking import EDGE
from tf_dialog.text.spacing import LINE_BREAK
from tf_dialog.text.tokenizer import MASK

_MOST_CHARACTERS = 100_000_000  # of the training data. A word that first comes later than this is too rare to be said.


class Lexicon(tf.Module):
    def __init__(self, turns: Iterable[str]) -> None:
        super().__init__()
        known, characters = {"'", LINE_BREAK}, 0  # Tidying writes the one, and splitting drops the other.
        for turn in turns:
            known.update(turn.replace(MASK, " ").split())
            if (characters := characters + len(turn)) > _MOST_CHARACTERS:
                break
        self._known = HashSet(Words.of(tf.constant(sorted(known))).hashes)

    def cut_unknown(self, texts: tf.Tensor, words: Words, rows: tf.Tensor, given: Words) -> tf.Tensor:
        """`texts [n]`, whose `words` these are, less the unknown ones. Each may use the `given` words of its row."""

        def with_unknown_words(words: Words, rows: tf.Tensor) -> tf.Tensor:
            was_given = among(words.hashes, tf.gather(rows, words.rows), given.hashes, given.rows)
            unknown = tf.cast(~(was_given | self._known.holds(words.hashes)), tf.int32)
            return tf.math.unsorted_segment_sum(unknown, words.rows, tf.size(rows)) > 0

        faulty = tf.cast(tf.where(with_unknown_words(words, rows)), tf.int32)  # Seldom any.
        pieces = Pieces.of(rewrite(tf.gather_nd(texts, faulty), [(WORD.pattern, rf"{EDGE}\0{EDGE}")]))
        unknown = with_unknown_words(Words.of(pieces.texts), tf.gather(tf.gather_nd(rows, faulty), pieces.rows))
        cut = pieces.join(tf.where(unknown, "", pieces.texts), tf.size(faulty))
        return tf.tensor_scatter_nd_update(texts, faulty, cut)
