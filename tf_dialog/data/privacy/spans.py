"""Marks a dialogue's values: by the rules that the export applies too, and by some that only training can."""

import re
from collections.abc import Collection, Iterable, Sequence

import rjieba

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.text import marking
from tf_dialog.text.dictionary import english_words
from tf_dialog.text.marking import EDGE, KEPT, NAME, SECRET
from tf_dialog.text.placeholders import PLACEHOLDERS
from tf_dialog.text.spacing import CJK, rewrite

SPAN = re.compile(f"{EDGE}(.)([^{EDGE}]*){EDGE}")
_PRIVATE_SPAN = re.compile(f"{EDGE}[{''.join(marking.TAGS[:-1])}][^{EDGE}]*{EDGE}")
_CHINESE = re.compile(f"{SPAN.pattern}|([{CJK}]{{2,}})")
_LETTER = rf"[^\W_{CJK}]"
_WORDS = re.compile(f"{_LETTER}+|.")


class Marker:
    def __init__(self, kept: Sequence[str], hidden: Sequence[str]) -> None:
        self._keep_rules = marking.keep_rules(kept)
        self._hidden: dict[str, list[str]] = {}  # by first word, so that a long list costs no more than a short one
        for value in hidden:
            self._hidden.setdefault(_WORDS.findall(value.lower())[0], []).append(value)

    def __call__(self, dialogue: Dialogue) -> str:
        """Its turns and then its facts, one a line, with all but ordinary words marked."""
        text = rewrite("\n".join([*dialogue.turns, *(fact for _, fact in dialogue.facts)]), marking.UNMARKED)
        text = rewrite(text, self._keep_rules)
        marked = _mark_values(text)
        # A secret is one wherever its conversation repeats it.
        secrets = {value for tag, value in SPAN.findall(marked) if tag == SECRET} if SECRET in marked else set()
        secrets = {x for x in secrets if len(x) > 3 and x.lower() not in english_words() and x not in PLACEHOLDERS}
        # What lies within a span is hidden with it, and keeps its kind.
        hidden = self.hidden_in(_PRIVATE_SPAN.sub(EDGE, marked).replace(EDGE + KEPT, "").replace(EDGE, ""))
        if secrets or hidden:
            marked = _mark_values(_mark_literally(_mark_literally(text, SECRET, secrets), NAME, hidden))
        return marked if marked.isascii() else _CHINESE.sub(_mark_chinese_names, marked)

    def hidden_in(self, text: str) -> list[str]:
        words = self._hidden.keys() & set(_WORDS.findall(text.lower())) if self._hidden else ()
        return [value for word in words for value in self._hidden[word] if re.search(_literal([value]), text)]


def _mark_values(text: str) -> str:
    lower = text.lower()
    for signs, rules in marking.VALUE_RULES:
        if any(map(lower.__contains__, signs)):
            text = rewrite(text, rules)
    return text


def _mark_literally(text: str, tag: str, values: Collection[str]) -> str:
    if not values:
        return text
    text = rewrite(text, marking.ADDRESSES)  # Were a part of one marked first, the rest would be left in the clear.
    return re.sub(f"{SPAN.pattern}|({_literal(values)})", lambda m: f"{EDGE}{tag}{m[3]}{EDGE}" if m[3] else m[0], text)


def _literal(values: Iterable[str]) -> str:
    def whole(value: str) -> str:
        start = f"(?<!{_LETTER})" if re.match(_LETTER, value[0]) else ""
        end = f"(?!{_LETTER})" if re.match(_LETTER, value[-1]) else ""
        return start + re.escape(value) + end

    return f"(?i:{'|'.join(map(whole, sorted(values, key=len, reverse=True)))})"


def _mark_chinese_names(match: re.Match[str]) -> str:
    if not match[3]:
        return match[0]
    tagged = rjieba.tag(match[3])
    return "".join(f"{EDGE}{NAME}{word}{EDGE}" if tag == "nr" and len(set(word)) > 1 else word for word, tag in tagged)
