"""Finds English and Chinese nouns, with taggers whose data come in their wheels."""

import functools
import re

import rjieba
from textblob import en

from tf_dialog.text.spacing import CJK

# A whole word: not a piece of a contraction, a hyphenated word or an address.
_ENGLISH = re.compile(rf"(?<![^\W{CJK}])(?<!['’/@-])[A-Za-z]{{2,30}}(?![^\W{CJK}]|['’/@:-][\w/]| ’ t\b)")
_CHINESE = re.compile(f"[{CJK}]{{2,}}")
_CHINESE_TAGS = {"n", "ns", "nt", "nz"}  # Common nouns, places, organisations, other names. "nr" is mostly wrong.
_NOT_NOUNS = re.compile(r"(any|every|no|some)(body|one|thing)|mrs|cant|wont")  # The lexicon says that they are.


def find_nouns(reply: str) -> list[str]:
    """The nouns of `reply` as it spells them. A Chinese noun has two or more characters."""
    nouns = list(filter(_is_english_noun, _ENGLISH.findall(reply)))
    for run in _CHINESE.findall(reply):
        nouns += [word for word, tag in rjieba.tag(run) if tag in _CHINESE_TAGS and len(word) > 1]
    return nouns


@functools.lru_cache(maxsize=2**17)
def _is_english_noun(word: str) -> bool:
    """The pattern tagger ignores a word's neighbours, so each word is tagged once. An unknown word may be a noun."""
    lower = word.lower()
    if (len(word) < 3 and not word.isupper()) or _NOT_NOUNS.fullmatch(lower):
        return False
    [(_, tag)] = en.parser.find_tags([lower if lower in en.lexicon else word])
    return tag.startswith("NN")
