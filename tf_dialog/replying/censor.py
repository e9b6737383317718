"""Cuts banned words out of text. Only whole words count: `hell` is in "Hell's", and not in "he'll" or "hello"."""

import re
from collections.abc import Sequence

import tensorflow as tf

from tf_dialog.text.graph import rewrite
from tf_dialog.text.spacing import BLANK, CJK

_UNSPACED = f"{CJK}\u0e00-\u0eff"  # In these scripts a word may end anywhere.
_BETWEEN_WORDS = rf"[^\pL\pM\pN\x{{200c}}'’]|[{_UNSPACED}]"
_BEFORE, _AFTER = f"^|['’]|{_BETWEEN_WORDS}", f"$|['’](?:$|[^tT])|{_BETWEEN_WORDS}"  # `don` is not in "don't".


def censor(texts: tf.Tensor, banned_words: Sequence[str]) -> tf.Tensor:
    """A text that holds none stays exactly as it is."""
    by_edges: dict[tuple[str, str], list[str]] = {}
    for word in map(str.strip, banned_words):
        edges = (_BEFORE if _is_spaced(word[0]) else "", _AFTER if _is_spaced(word[-1]) else "")
        by_edges.setdefault(edges, []).append(f"{BLANK}+".join(map(_literal, word.split())))
    rules = [(f"({before})(?i:{'|'.join(words)})({after})", r"\1\2") for (before, after), words in by_edges.items()]
    # A match uses up the space after it, which the next word may need; and a cut may bring a banned phrase together.
    return rewrite(texts, rules * 3)


def _is_spaced(character: str) -> bool:
    return not re.match(rf"[{_UNSPACED}]|[!-/:-@\[-`{{-~\U0001f000-\U0001faff]", character)


def _literal(word: str) -> str:
    return "".join(c if c.isalnum() else "['’]" if c in "'’" else rf"\x{{{ord(c):x}}}" for c in word)
