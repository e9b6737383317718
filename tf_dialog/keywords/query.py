"""The words of a query, found by the same rule when counting and in the graph. No segmenter is needed."""

import re

from tf_dialog.text.spacing import CJK

# These patterns mean the same to Python's `re` and to TensorFlow's RE2.
_LETTERS = "0-9A-Za-z\xc0-\u0dff\u1e00-\u1fff\uac00-\ud7af"  # Scripts that are written with spaces.
BLANK = r"[\x00-\x20]"
WORD = re.compile(rf"[{_LETTERS}]+|[^\x00-\x20]")
_BIGRAM = re.compile(f"([{CJK}])(?={BLANK}*([{CJK}]))")


def query_words(turn: str) -> set[str]:
    """Lower-case runs of letters, every other character on its own, and pairs of Chinese or Japanese characters."""
    text = turn.lower()
    return {*WORD.findall(text), *map(" ".join, _BIGRAM.findall(text))}
