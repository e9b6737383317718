"""The last guard against banned words. The decoding rules miss one that is written backward, or in many tokens."""

import re
from collections.abc import Sequence

import tensorflow as tf

from tf_dialog.text.graph import rewrite
from tf_dialog.text.tokenizer import SPACES


def censor(texts: tf.Tensor, banned_words: Sequence[str]) -> tf.Tensor:
    """Cuts the words out. A text that holds none stays exactly as it is."""
    if not banned_words:
        return texts
    cut = rewrite(texts, [("(?i)" + "|".join(map(_whole_word, banned_words)), "")])
    return tf.where(cut == texts, texts, rewrite(cut, [*SPACES, (r"^[\pP ]*$", "…")]))


def _whole_word(word: str) -> str:
    word = " ".join(word.split())
    start, end = (r"\b" if re.match(r"\w", edge, re.ASCII) else "" for edge in (word[0], word[-1]))
    return start + "".join(c if c.isalnum() else rf"\x{{{ord(c):x}}}" for c in word) + end
