"""Ordinary English words, from word lists that come in their libraries' wheels."""

import calendar
import functools
import importlib.util
from collections.abc import Sequence
from pathlib import Path

from spellchecker import SpellChecker

from tf_dialog.text.marking import LETTER_RUN

CALENDAR = frozenset([*calendar.day_name, *calendar.month_name[1:]])


_ENGLISH_SHARE = 0.7


def is_english(words: Sequence[str]) -> bool:
    """By those that are in lower case."""
    return sum(word in english_words() for word in words if word.islower()) > _ENGLISH_SHARE * sum(
        map(str.islower, words)
    )


@functools.cache
def english_words() -> frozenset[str]:
    """In lower case. The spelling list holds names too, which the tagger's lexicon tells apart."""
    textblob = importlib.util.find_spec("textblob")  # Importing it would take a second.
    assert textblob and textblob.origin
    lexicon = Path(textblob.origin).with_name("en") / "en-lexicon.txt"
    entries = [line.split() for line in lexicon.read_text().splitlines() if not line.startswith(";")]
    tagged = {word for word, *_ in entries if word.islower()}
    names = {word.lower() for word, *tags in entries if tags[:1] == ["NNP"]}
    spelled = set(LETTER_RUN.findall(" ".join(SpellChecker("en").word_frequency.keys())))
    negations = {"aren", "didn", "don", "haven", "isn", "shan", "ain"}  # what precedes 't, and looks like a name
    cues = {"passcode", "passphrase", "pwd", "cvv", "cvc", "otp", "api"}  # They announce a secret, and are none.
    return frozenset(filter(LETTER_RUN.fullmatch, tagged | (spelled - names) | negations | cues))
