"""What a draft may not do, token by token: show a control token, loop, or end with nothing said."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.text.spacing import CJK
from tf_dialog.text.tokenizer import EOS, MASK, Tokenizer

_BANNED = -1000.0
_MOST_COUNTED = 4_000_000  # tokens
_REFRAIN_SHARE, _REFRAIN_TURNS = 0.2, 2  # of the turns that use a refrain, at least, repeat it
_FIGURE_RECURRENCES = 2  # A figure takes several tokens, which two dates or times may well share.


class Trace(NamedTuple):
    """What each row has written."""

    worded: tf.Tensor  # [n, 1] whether it is more than spaces and punctuation
    tail: tf.Tensor  # [n, 1] a hash of its latest tokens
    plain: tf.Tensor  # [n, 1] how many tokens ago the last part of a figure came
    tails: tf.Tensor  # [n, 1, steps] every tail so far


class Rules:
    def __init__(self, pieces: Sequence[str], loop: int = 3, corpus_tokens: np.ndarray | None = None) -> None:
        """`pieces` is `Tokenizer.pieces()`.

        No run of `loop` tokens may recur in a reply, unless it is a refrain of the corpus, such as "press and hold".
        """
        banned = [not piece or MASK in piece or piece <= " " or piece == "\x7f" for piece in pieces]
        banned[EOS] = False
        self.offsets = np.where(banned, _BANNED, 0).astype(np.float32)  # [V] added to the logits
        self._wording = np.array(list(map(_is_wording, pieces)))
        self._figures, self._loop = (
            np.array([bool(loop < 4 and re.fullmatch(r"\d|▁", piece)) for piece in pieces]),
            loop,
        )
        self._shift = 2 ** -(-64 // loop)  # Older tokens overflow out of a tail's 64 bits.
        tokens = np.zeros(0, np.int64) if corpus_tokens is None else corpus_tokens[:_MOST_COUNTED].astype(np.int64)
        # Keyword models write backward too.
        refrains = _refrains(tokens[::-1], loop, self._shift) | _refrains(tokens, loop, self._shift)
        self._refrains = np.array(sorted(refrains), np.int64)
        self._recurrences = np.array([refrains[tail] for tail in sorted(refrains)], np.int32)

    def start(self, rows: tf.Tensor) -> Trace:
        zeros = tf.zeros([rows, 1], tf.int64)
        return Trace(zeros > 0, zeros, tf.fill([rows, 1], self._loop), zeros[:, None])

    def allow(self, trace: Trace, tokens: tf.Tensor, last: tf.Tensor) -> tf.Tensor:
        """Which of `tokens [n, k]` may come next. `last [n, 1]` marks the rows that have room for only one."""
        worded, tail, plain = self._append(trace, tokens)
        same, empty = tail[..., None] == trace.tails, ~worded & ((tokens == EOS) | last)
        granted = tf.where(plain < self._loop, _FIGURE_RECURRENCES, 0)
        if self._refrains.size:
            nearest = tf.reshape(tf.searchsorted(self._refrains[:-1], tf.reshape(tail, [-1])), tf.shape(tail))
            granted += tf.where(tf.gather(self._refrains, nearest) == tail, tf.gather(self._recurrences, nearest), 0)
        return (tf.reduce_sum(tf.cast(same, tf.int32), 2) <= granted) & ~empty

    def extend(self, trace: Trace, tokens: tf.Tensor) -> Trace:
        worded, tail, plain = self._append(trace, tokens[:, None])
        return Trace(worded, tail, plain, tf.concat([trace.tails, tail[:, None]], 2))

    def _append(self, trace: Trace, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        worded, plain = (
            trace.worded | tf.gather(self._wording, tokens),
            tf.where(tf.gather(self._figures, tokens), 0, trace.plain + 1),
        )
        return worded, trace.tail * self._shift + tf.cast(tokens, tf.int64), plain


def loop_tokens(tokenizer: Tokenizer, counts: np.ndarray) -> int:
    """How many tokens make a phrase: three, unless most tokens are single letters of an alphabet."""
    letters = [piece.isalpha() and not re.match(f"[{CJK}\uac00-\ud7af]", piece) for piece in tokenizer.pieces()]
    return 16 if tokenizer.kind == "character" and counts[letters].sum() > counts.sum() / 2 else 3


def _is_wording(piece: str) -> bool:
    return any(unicodedata.category(c)[0] not in "PZ" for c in piece.replace("▁", ""))


def _refrains(tokens: np.ndarray, loop: int, shift: int) -> dict[int, int]:
    """The tails that the turns in `tokens` are wont to repeat, and the most times that one turn does."""
    turns, tails = np.cumsum(tokens == EOS), np.zeros(max(len(tokens) - loop + 1, 0), np.int64)
    for start in range(loop):
        tails = tails * shift + tokens[start : start + len(tails)]
    inside = (turns[loop - 1 :] == turns[: len(tails)]) & (tokens[: len(tails)] != EOS)
    distinct, which = np.unique(tails[inside], return_inverse=True)
    used, times = np.unique(turns[loop - 1 :][inside] * len(distinct) + which, return_counts=True)
    which = used % max(len(distinct), 1)
    users, repeaters = (np.bincount(x, minlength=len(distinct)) for x in (which, which[times > 1]))
    most = np.zeros(len(distinct), np.int32)
    np.maximum.at(most, which, times - 1)
    refrain = repeaters >= np.maximum(_REFRAIN_SHARE * users, _REFRAIN_TURNS)
    return dict(zip(distinct[refrain].tolist(), most[refrain].tolist(), strict=True))
