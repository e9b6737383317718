"""Counts who says which words and values, to find those that are public."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from tf_dialog.data.dialogue import ASSISTANT, Dialogue
from tf_dialog.data.privacy.spans import SPAN, Marker
from tf_dialog.text.dictionary import english_words, is_english
from tf_dialog.text.marking import CAPITALISED_PAIR, CODE, EDGE, KEPT, LETTER_RUN, NAME, NUMBER, SECRET, SECRET_CUE
from tf_dialog.text.placeholders import PLACEHOLDERS
from tf_dialog.text.public import PublicValues, identity

MANY = 6  # customers, for a value to be public
_MOST_PENDING = 1_000_000  # Beyond this many values that are not yet public, those seen once are forgotten.
_WORDS_TO_JUDGE_BY = 100_000
# What comes before a value that belongs to a person, and not to the desk.
_PERSONAL = re.compile(
    r"(?i)(?:\b(?:my|your|his|her|their) (?:\w+ ){0,2}(?:number|phone|mobile|cell|e-?mail|address|card|code|id)"
    r"|\b(?:order|account|ticket|reference|ref|booking|invoice)"
    r"|\b(?:call|ring|phone|reach|text|contact|e-?mail|write to|have) (?:me|you|him|her)(?: back)? (?:on|at)"
    r")(?: (?:number|address|is|was|as|on file)){0,3}[ :#]*$"
)
_ABOUT_A_SECRET = re.compile(SECRET_CUE, re.ASCII)


class Census:
    def __init__(self) -> None:
        self._words, self._values = _Crowds(), _Crowds()
        self._given: Counter[str] = Counter()  # identity -> conversations in which it came as the desk's own
        self._personal: Counter[str] = Counter()  # and those in which it came as somebody's
        self._spellings: dict[str, str] = {}
        self._secrets: set[str] = set()
        self._sample: list[str] = []
        self._dialogues = 0

    def add(self, dialogue: Dialogue, marked: str) -> None:
        self._dialogues += 1
        customer, turns = hash(dialogue.customer or dialogue.id or self._dialogues), marked.split("\n")
        said = "\n".join(turns[: len(dialogue.turns)])
        plain = SPAN.sub(EDGE, said) if EDGE in said else said
        words = LETTER_RUN.findall(plain)
        if len(self._sample) < _WORDS_TO_JUDGE_BY:
            self._sample += words[:100]
        new = {*words, *CAPITALISED_PAIR.findall(plain)} - self._words.many
        # One person's long chat is many dialogues, and their slang is no secret. The branches of a tree count once.
        self._words.add(filter(str.islower, new), hash((dialogue.id or self._dialogues, turns[0])))
        self._words.add((word for word in new if not word.islower()), customer)
        if plain != said:
            self._add_values(dialogue, turns, customer)

    def _add_values(self, dialogue: Dialogue, turns: Sequence[str], customer: int) -> None:
        seen = set()
        for i, turn in enumerate(turns[: len(dialogue.turns)]):
            by_desk = dialogue.roles[i] == ASSISTANT if dialogue.roles else i % 2 == 1
            for span in SPAN.finditer(turn):
                tag, value = span.groups()
                if tag == KEPT or value in PLACEHOLDERS:
                    continue
                if tag == NAME:
                    self._words.add([value], customer)
                elif tag == SECRET:
                    self._secrets.add(identity(value))
                elif (key := identity(value)) not in seen:
                    seen.add(key)
                    exchange = "\n".join(turns[max(i - 1, 0) : i + 1])
                    personal = _PERSONAL.search(turn[max(span.start() - 60, 0) : span.start()]) or (
                        tag in (CODE, NUMBER) and len(exchange) < 1000 and _ABOUT_A_SECRET.search(exchange)
                    )
                    # A code with letters may name a product, which customers bring up as often as the desk does.
                    if personal or not (by_desk or (tag == CODE and not value.isdigit())):
                        self._personal[key] += 1
                    else:
                        self._given[key] += 1
                        self._values.add([key], customer)
                        self._spellings.setdefault(key, value)

    def public(self, marker: Marker, kept: list[str], hidden: list[str]) -> PublicValues:
        english = is_english(self._sample)
        words = self._words.many if english else self._words.many | set(filter(str.islower, self._words.few))
        secrets = self._secrets - english_words()
        standing = [
            key
            for key in self._values.many - secrets - set(map(identity, hidden))
            if self._given[key] > self._personal[key]
        ]
        standing.sort(key=lambda key: (-self._given[key], key))
        listed = {self._spellings[key]: self._given[key] for key in standing}
        return PublicValues(
            english,
            sorted(word for word in words if word.lower() not in secrets and not marker.hidden_in(word)),
            {value: count for value, count in listed.items() if not marker.hidden_in(value)},
            kept,
            hidden,
        )


class _Crowds:
    """Which values have been said by, or to, many different people."""

    def __init__(self) -> None:
        self.many: set[str] = set()
        self.few: dict[str, tuple[int, ...]] = {}

    def add(self, values: Iterable[str], person: int) -> None:
        for value in values:
            if value not in self.many and person not in (people := self.few.get(value, ())):
                if len(people) + 1 < MANY:
                    self.few[value] = (*people, person)
                else:
                    self.many.add(value)
                    del self.few[value]
        if len(self.few) > _MOST_PENDING:
            repeated = [item for item in self.few.items() if len(item[1]) > 1]
            self.few = dict(repeated[-_MOST_PENDING // 2 :])
