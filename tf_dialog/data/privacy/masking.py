"""Replaces private values with placeholders. `text/graph_masking.py` does the same inside the export."""

import contextlib
import itertools
import pickle
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.privacy.census import Census
from tf_dialog.data.privacy.settings import PrivacySettings
from tf_dialog.data.privacy.spans import SPAN, Marker
from tf_dialog.errors import UserError
from tf_dialog.text.dictionary import english_words
from tf_dialog.text.marking import CAPITALISED_PAIR, EDGE, KEPT, LETTER_RUN, NAME, SECRET, TAGS, WORD, word_rules
from tf_dialog.text.placeholders import KINDS, NUMBERS
from tf_dialog.text.public import PublicValues, identity, key
from tf_dialog.text.spacing import rewrite

_PAIR = re.compile(f"{EDGE}([{NAME}{WORD}])([^{EDGE}]+){EDGE} (?={EDGE}{NAME}([^{EDGE}]+))")
_SURNAME = "\x1f"  # tags the second word of a rare pair of common names


class Masker:
    def __init__(self, public: PublicValues) -> None:
        self.public, self.masked_turns = public, 0
        self._marker, self._word_rules = Marker(public.kept, public.hidden), word_rules(public.english)

    def __call__(self, dialogue: Dialogue) -> Dialogue:
        return self.replace(dialogue, self._marker(dialogue))

    def replace(self, dialogue: Dialogue, marked: str) -> Dialogue:
        """`marked` is what a `Marker` made of the dialogue."""
        placeholders: dict[tuple[str, str], str] = {}
        counts: Counter[str] = Counter()

        def placeholder(span: re.Match[str]) -> str:
            tag, value = span.groups()
            if tag == KEPT or (tag not in (SECRET, _SURNAME) and key(tag, value) in self.public.keys):
                return value
            kind = KINDS[TAGS.index(NAME if tag in (WORD, _SURNAME) else tag)]
            if (name := (kind, identity(value))) not in placeholders:
                placeholders[name] = f"[{kind}{counts[kind] % NUMBERS + 1}]"
                counts[kind] += 1
            return placeholders[name]

        lines, times = marked.split("\n"), [*range(len(dialogue.turns)), *(at - 0.5 for at, _ in dialogue.facts)]
        for i in sorted(range(len(lines)), key=times.__getitem__):  # Values are numbered as a signature meets them.
            lines[i] = SPAN.sub(placeholder, self._mark_words(lines[i]))
        turns, facts = lines[: len(dialogue.turns)], lines[len(dialogue.turns) :]
        self.masked_turns += sum(map(str.__ne__, turns, dialogue.turns, strict=True))
        places = (place for place, _ in dialogue.facts)
        return dialogue._replace(turns=turns, facts=tuple(zip(places, facts, strict=True)))

    def _mark_words(self, line: str) -> str:
        keys = self.public.keys
        if keys.issuperset(LETTER_RUN.findall(line)) and keys.issuperset(CAPITALISED_PAIR.findall(line)):
            return line  # as most are
        line = rewrite(line, self._word_rules)
        for pair in _PAIR.finditer(line):
            tag, first, second = pair.groups()
            is_name = first in keys and first[0].isupper() and (tag == NAME or first.lower() not in english_words())
            if is_name and f"{first} {second}" not in keys:
                line = line[: pair.end() + 1] + _SURNAME + line[pair.end() + 2 :]
        return line


@contextlib.contextmanager
def masking(
    dialogues: Iterable[Dialogue], settings: PrivacySettings, enabled: bool = True, known: PublicValues | None = None
) -> Iterator[tuple[Masker | None, Iterator[Dialogue]]]:
    """Finds what is public in `dialogues`, and then gives them masked. They wait in a nameless temporary file.

    What is `known` of a run's earlier data still holds.
    """
    if not enabled:
        if settings.hide:
            raise UserError("--hide needs masking: leave out --nomask.")
        yield None, iter(dialogues)
        return
    kept, hidden = settings.values()
    if known:
        kept, hidden = sorted({*kept, *known.kept}), sorted({*hidden, *known.hidden})
    marker, census, batches = Marker(kept, hidden), Census(), 0
    with tempfile.TemporaryFile() as file:
        for batch in itertools.batched(((dialogue, marker(dialogue)) for dialogue in dialogues), 100, strict=False):
            for dialogue, marked in batch:
                census.add(dialogue, marked)
            pickle.dump(batch, file)
            batches += 1
        public = census.public(marker, kept, hidden)
        if known:
            words, standing = sorted({*known.words, *public.words}), public.standing | known.standing
            public = PublicValues(known.english, words, standing, kept, hidden)
        masker = Masker(public)
        del census
        file.seek(0)
        yield masker, (masker.replace(*both) for _ in range(batches) for both in pickle.load(file))
