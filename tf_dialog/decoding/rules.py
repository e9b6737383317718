"""What a reply may not do: show a control token, the mask or a banned word, loop, be empty, or copy a recent turn."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.text.tokenizer import CJK, EOS, MASK, Tokenizer

_BASE = 0x100000001B3
_BANNED = -1000.0
_PHRASE_TOKENS = 8


class Trace(NamedTuple):
    """Hashes of what each row has written."""

    text: tf.Tensor  # [n, 1] of all its letters, whatever their case, spacing, punctuation or tokens
    tail: tf.Tensor  # [n, 1] of its latest tokens
    tails: tf.Tensor  # [n, 1, steps] every tail so far
    phrases: Any  # [n, 1, 8] of the letters since each of its latest tokens, if words are banned


class Rules:
    def __init__(self, pieces: Sequence[str], banned_words: Sequence[str] = (), loop: int = 3) -> None:
        """`pieces` is `Tokenizer.pieces()`. No run of `loop` tokens may occur twice in a reply."""
        banned = [not piece or MASK in piece for piece in pieces]
        banned[EOS] = False
        self.offsets = np.where(banned, _BANNED, 0).astype(np.float32)  # [V] added to the logits
        # Appending a token turns a text's hash h into h * factor + term.
        hashes = [_hash(_letters(piece) if piece or i == EOS else chr(i)) for i, piece in enumerate(pieces)]
        self._factors, self._terms = np.array(hashes, np.uint64).view(np.int64).T
        self._shift = 2 ** -(-64 // loop)  # Older tokens overflow out of a tail's 64 bits.
        phrases = [_hash(_letters(word))[1] for word in banned_words if _letters(word)]
        self._banned_phrases = np.sort(np.array(phrases, np.uint64).view(np.int64))
        # A phrase that starts inside a word starts from 1, not 0, and so matches nothing.
        self._phrase_starts = np.array([not re.match(f"[▁{CJK}]", piece) for piece in pieces], np.int64)

    def forbid(self, turns: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """[n, F, S], [n, F] -> [n, 1, F + 1]: the hashes of these texts and of the empty one."""
        turns = tf.where(tf.range(tf.shape(turns)[2]) < lengths[..., None], turns, EOS)
        later = tf.math.cumprod(tf.gather(self._factors, turns), 2, exclusive=True, reverse=True)
        return tf.pad(tf.reduce_sum(tf.gather(self._terms, turns) * later, 2), [[0, 0], [0, 1]])[:, None]

    def start(self, rows: tf.Tensor) -> Trace:
        zeros = tf.zeros([rows, 1], tf.int64)
        phrases = tf.zeros([rows, 1, _PHRASE_TOKENS], tf.int64) if self._banned_phrases.size else ()
        return Trace(zeros, zeros, zeros[:, None], phrases)

    def allow(self, trace: Trace, tokens: tf.Tensor, last: tf.Tensor, forbidden: tf.Tensor) -> tf.Tensor:
        """Which of `tokens [n, k]` may come next. `last [n, 1]` marks the rows that have room for only one."""
        text, tail = self._append(trace, tokens)
        loops = tf.reduce_any(tail[..., None] == trace.tails, 2)
        copies = tf.reduce_any(text[..., None] == forbidden, 2) & ((tokens == EOS) | last)
        if not self._banned_phrases.size:
            return ~(loops | copies)
        phrases, banned = self._append_to_phrases(trace, tokens), self._banned_phrases
        nearest = tf.gather(banned, tf.searchsorted(banned[:-1], tf.reshape(phrases, [-1])))
        return ~(loops | copies | tf.reduce_any(tf.reshape(nearest, tf.shape(phrases)) == phrases, 2))

    def extend(self, trace: Trace, tokens: tf.Tensor) -> Trace:
        text, tail = self._append(trace, tokens[:, None])
        phrases = self._append_to_phrases(trace, tokens[:, None]) if self._banned_phrases.size else ()
        return Trace(text, tail, tf.concat([trace.tails, tail[:, None]], 2), phrases)

    def _append_to_phrases(self, trace: Trace, tokens: tf.Tensor) -> tf.Tensor:
        start, factor, term = (
            tf.gather(x, tokens)[..., None] for x in (self._phrase_starts, self._factors, self._terms)
        )
        return tf.concat([trace.phrases[..., 1:] * factor + term, start * factor + term], 2)

    def _append(self, trace: Trace, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        text = trace.text * tf.gather(self._factors, tokens) + tf.gather(self._terms, tokens)
        return text, trace.tail * self._shift + tf.cast(tokens, tf.int64)


def loop_tokens(tokenizer: Tokenizer, counts: np.ndarray) -> int:
    """How many tokens make a phrase: three, unless most tokens are single letters of an alphabet."""
    letters = [piece.isalpha() and not re.match(f"[{CJK}\uac00-\ud7af]", piece) for piece in tokenizer.pieces()]
    return 16 if tokenizer.kind == "character" and counts[letters].sum() > counts.sum() / 2 else 3


def _letters(piece: str) -> str:
    return "".join(c for c in re.sub(r"[▁\s]", "", piece.lower()) if not unicodedata.category(c).startswith("P"))


def _hash(letters: str) -> tuple[int, int]:
    term = 0
    for letter in letters:
        term = (term * _BASE + ord(letter)) % 2**64
    return pow(_BASE, len(letters), 2**64), term
