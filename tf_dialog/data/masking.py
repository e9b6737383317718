"""Hides e-mail addresses, and numbers long enough to be a phone's or a card's."""

import re
from collections.abc import Iterable, Iterator

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally
from tf_dialog.text.tokenizer import CJK, MASK

_LETTER = rf"[^\W{CJK}]"  # Chinese has no space to end an address.
_LOCAL, _LABEL = rf"(?:{_LETTER}|[.%+'-])", rf"(?:{_LETTER}|-)+"
_EMAIL = re.compile(rf"(?<!{_LOCAL}){_LOCAL}+@{_LABEL}(?:\.{_LABEL})+")
_DIGITS = re.compile(r"\d(?:[ ().\u2010-\u2015-]{0,3}\d){6,}")
_NUMBER = re.compile(rf"\(?\+?{_DIGITS.pattern}")
_YEAR = r"(?:19|20)\d\d"
_HARMLESS = re.compile(
    rf"(?:{_YEAR}[.-][01]?\d[.-][0-3]?\d|[0-3]?\d[.-][0-3]?\d[.-]{_YEAR})(?: \d\d?)?"  # a date, and perhaps an hour
    rf"|{_YEAR} ?[–-] ?{_YEAR}"
    r"|[12]?\d?\d(?:\.[12]?\d?\d){3}"  # an IP address
    r"|\d\.\d+"
)


def masked(dialogues: Iterable[Dialogue], settings: ReadSettings, tally: Tally | None = None) -> Iterator[Dialogue]:
    for dialogue in dialogues:
        if settings.mask:
            turns = list(map(mask, dialogue.turns))
            if tally:
                tally.masked += sum(map(str.__ne__, dialogue.turns, turns, strict=True))
            facts = tuple((place, mask(fact)) for place, fact in dialogue.facts)
            speakers = tuple(map(mask, dialogue.speakers))
            dialogue = dialogue._replace(turns=turns, facts=facts, speakers=speakers, customer=mask(dialogue.customer))
        yield dialogue


def mask(text: str) -> str:
    if "@" in text:
        text = _EMAIL.sub(MASK, text)
    if _DIGITS.search(text):  # Far quicker to look for than what it guards.
        text = _NUMBER.sub(lambda number: number[0] if _HARMLESS.fullmatch(number[0].lstrip("(")) else MASK, text)
    return text
