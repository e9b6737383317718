"""What a reply may not do: show a control token or the mask, loop, be empty, or copy a recent turn."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.tokenizer import EOS, MASK

_BASE = 0x100000001B3
_BANNED = -1000.0


class Trace(NamedTuple):
    """Hashes of what each row has written."""

    text: tf.Tensor  # [n, 1] of all its letters, whatever their case, spacing, punctuation or tokens
    tail: tf.Tensor  # [n, 1] of its latest tokens
    tails: tf.Tensor  # [n, 1, steps] every tail so far


class Rules:
    def __init__(self, pieces: Sequence[str], banned_words: Sequence[str] = (), loop_tokens: int = 3) -> None:
        """`pieces` is `Tokenizer.pieces()`. No run of `loop_tokens` tokens may occur twice in a reply."""
        words = {f"▁{word.lower()}" for word in banned_words} | {w for w in banned_words if not w.isascii()}
        banned = [not piece or MASK in piece or piece.lower() in words for piece in pieces]
        banned[EOS] = False
        self.offsets = np.where(banned, _BANNED, 0).astype(np.float32)  # [V] added to the logits
        # Appending a token turns a text's hash h into h * factor + term.
        hashes = [_hash(_letters(piece) if piece or i == EOS else chr(i)) for i, piece in enumerate(pieces)]
        self._factors, self._terms = np.array(hashes, np.uint64).view(np.int64).T
        self._shift = 2 ** -(-64 // loop_tokens)  # Older tokens overflow out of a tail's 64 bits.

    def forbid(self, turns: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """[n, F, S], [n, F] -> [n, 1, F + 1]: the hashes of these texts and of the empty one."""
        turns = tf.where(tf.range(tf.shape(turns)[2]) < lengths[..., None], turns, EOS)
        later = tf.math.cumprod(tf.gather(self._factors, turns), 2, exclusive=True, reverse=True)
        return tf.pad(tf.reduce_sum(tf.gather(self._terms, turns) * later, 2), [[0, 0], [0, 1]])[:, None]

    def start(self, rows: tf.Tensor) -> Trace:
        zeros = tf.zeros([rows, 1], tf.int64)
        return Trace(zeros, zeros, zeros[:, None])

    def allow(self, trace: Trace, tokens: tf.Tensor, last: tf.Tensor, forbidden: tf.Tensor) -> tf.Tensor:
        """Which of `tokens [n, k]` may come next. `last [n, 1]` marks the rows that have room for only one."""
        text, tail = self._append(trace, tokens)
        loops = tf.reduce_any(tail[..., None] == trace.tails, 2)
        copies = tf.reduce_any(text[..., None] == forbidden, 2) & ((tokens == EOS) | last)
        return ~(loops | copies)

    def extend(self, trace: Trace, tokens: tf.Tensor) -> Trace:
        text, tail = self._append(trace, tokens[:, None])
        return Trace(text, tail, tf.concat([trace.tails, tail[:, None]], 2))

    def _append(self, trace: Trace, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        text = trace.text * tf.gather(self._factors, tokens) + tf.gather(self._terms, tokens)
        return text, trace.tail * self._shift + tf.cast(tokens, tf.int64)


def _letters(piece: str) -> str:
    return "".join(c for c in piece.lower().replace("▁", "") if not unicodedata.category(c).startswith("P"))


def _hash(letters: str) -> tuple[int, int]:
    term = 0
    for letter in letters:
        term = (term * _BASE + ord(letter)) % 2**64
    return pow(_BASE, len(letters), 2**64), term
