"""How text is spaced before and after tokenizing, as rewriting rules that training and the graph both apply."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

CJK = "\u3040-\u30ff\u3400-\u9fff"
LINE_BREAK = "\u2028"  # stands for a line break inside a message, so that a turn is still one line

# (pattern, replacement) pairs that mean the same to Python's `re` and to TensorFlow's RE2.
type Rewrites = Sequence[tuple[str, str]]

_ODD_BLANKS = "\\x00-\\x1f\x7f-\xa0\u1680\u2000-\u200b\u2029\u202f\u205f\u2581\u3000\ufeff"
BLANK = f"[ {LINE_BREAK}{_ODD_BLANKS}]"
_SINGLE_SPACES = [("  +", " "), ("^ | $", "")]
SPACES: Rewrites = [(f"[{LINE_BREAK}{_ODD_BLANKS}]", " "), *_SINGLE_SPACES]
_SPACES_AND_LINES: Rewrites = [  # These keep line breaks, and the indentation after them.
    (f"[{_ODD_BLANKS}]", " "),
    (f"([^ {LINE_BREAK}] ) +", r"\1"),
    (f"([^ {LINE_BREAK}]) ({LINE_BREAK})", r"\1\2"),
    (f"^[ {LINE_BREAK}]+|[ {LINE_BREAK}]+$", ""),
]
NATURAL: Rewrites = [(r" ?’ ?(s|t|m|d|re|ve|ll)\b", r"'\1"), (r" ([,.!?;:]+)( |$)", r"\1\2")]
_WORDS_APART: Rewrites = [(r"([,.!?;:]+)( |$)", r" \1\2"), (r'(["()])', r" \1 "), *_SINGLE_SPACES, ("^(.)", r" \1")]
_CLOSE_BRACKETS: Rewrites = [(r'" ([^"]*) "', r'"\1"'), (r"\( ", "("), (r" \)", ")")]
# A word looks the same first in a turn as later, so that a keyword can fall anywhere. Chinese has no spaces.
_LEADING_SPACE: Rewrites = [(f"^([^{CJK}])", r" \1")]


class Spacing(NamedTuple):
    tidying: Rewrites  # from what people typed to natural text
    spelling: Rewrites  # from that to what SentencePiece is given
    reading: Rewrites  # from what SentencePiece gives back to natural text

    @classmethod
    def of(cls, kind: str, lines: bool) -> Spacing:
        """For this kind of tokenizer. Without `lines`, a line break is a space."""
        spaces = _SPACES_AND_LINES if lines else SPACES
        if kind != "word":
            return cls([*spaces, *NATURAL], _LEADING_SPACE, spaces)
        apart, together = [(LINE_BREAK, f" {LINE_BREAK} ")] * lines, [(f" ?{LINE_BREAK} ?", LINE_BREAK)] * lines
        reading = [*spaces, *apart, *_SINGLE_SPACES * lines, *_CLOSE_BRACKETS, *NATURAL, *together]
        return cls([*spaces, *NATURAL], [*apart, *_WORDS_APART], reading)


def rewrite(text: str, rules: Rewrites) -> str:
    for pattern, replacement in rules:
        text = _compiled(pattern).sub(replacement, text)
    return text


_compiled = functools.cache(functools.partial(re.compile, flags=re.ASCII))
