"""Finds the prices, times, dates, numbers and names that a reply states with nothing to support them.

A value is supported if its conversation or its facts hold it, or if it is one of the desk's standing values.
"""

import itertools
import re
from collections import Counter
from collections.abc import Iterable

import tensorflow as tf

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.text.dictionary import CALENDAR
from tf_dialog.text.graph import rewrite
from tf_dialog.text.graph_masking import HashSet, Pieces, among, hashed
from tf_dialog.text.marking import EDGE
from tf_dialog.text.placeholders import ONE_NAME, PLACEHOLDER
from tf_dialog.text.spacing import LINE_BREAK, Rewrites

_FEWEST_CONVERSATIONS = 3  # in which the desk states a standing value unprompted
_MOST_DIALOGUES, _DIALOGUES_AT_ONCE = 20_000, 2000
_NUMBER = r"\d+(?:[.,:]\d+)*"
_MONTH = f"(?:{'|'.join(name for name in sorted(CALENDAR) if not name.endswith('day'))})"
# In the order in which they are looked for. A small number that stands alone is most often a count, and is let be.
_KINDS = {
    "kept": PLACEHOLDER.pattern,
    "price": rf"[$€£¥₹] ?{_NUMBER}|\b{_NUMBER} ?(?:[€£元]|(?i:dollars?|bucks|euros?|pounds?|yuan|usd|eur|gbp)\b)",
    "time": rf"\b{_NUMBER} ?(?i:[ap]\.?m\b|o['\"’]clock)|\b\d\d?:\d\d\b",
    "date": rf"\b{_MONTH} \d\d?(?:st|nd|rd|th)?\b|\b\d\d?(?:st|nd|rd|th)\b|\b\d\d?/\d\d?(?:/\d+)?\b",
    "code": r"\b[A-Z]+-?\d[A-Z\d]*\b",
    "number": r"\b\d+(?:[.,]\d+)+\b|\b\d{3,}\b",
    "name": r"\p{Lu}\p{Ll}\pL*",
}
_BLANKS = [f"[{kind}]" for kind in _KINDS]
_TAGS = [chr(0x10 + i) for i in range(len(_KINDS))]
_SPAN, _NAME = f"{EDGE}[^{EDGE}]*{EDGE}", _TAGS[-1]
_MARKING: Rewrites = [
    *itertools.chain.from_iterable(
        [(f"({_SPAN})|({pattern})", rf"\1{EDGE}{tag}\2{EDGE}"), (f"{EDGE}{tag}{EDGE}", "")]
        for tag, pattern in zip(_TAGS, _KINDS.values(), strict=True)
    ),
    # A capital tells nothing where a sentence starts, or inside a word.
    (rf"((?:^|[.!?:;\"“(*•…>–—{LINE_BREAK}-]) *|\pL){EDGE}{_NAME}", rf"\1{EDGE}{_TAGS[0]}"),
]
_PLAIN_NUMBERS: Rewrites = [(r"(\d),(\d{3})", r"\1\2")] * 2 + [(r"(\d)[.:]00?\b", r"\1"), (r"(\.\d)0\b", r"\1")]
_PARTS = rf"{_NUMBER}|\pL+"
_UNITS = r"(?i)\b(?:dollars?|bucks|euros?|pounds?|yuan|usd|eur|gbp|[ap]\.?m|st|nd|rd|th|o.clock)\b|元"


class FigureGuard(tf.Module):
    def __init__(self, dialogues: Iterable[Dialogue]) -> None:
        super().__init__()
        self._standing = HashSet(tf.constant(_standing_values(dialogues), tf.int64))

    def blank(self, texts: tf.Tensor, rows: tf.Tensor, support: tf.Tensor) -> tf.Tensor:
        """`texts [n]` with a blank for each value that is neither standing nor in their `rows` of `support`."""
        pieces, kinds, values, unsupported = _find(texts, rows, support)
        invented = unsupported & ~self._standing.holds(_identities(values))
        blanked = pieces.join(tf.where(invented, tf.gather(_BLANKS, kinds), values), tf.size(texts))
        return rewrite(blanked, ONE_NAME)


def _find(texts: tf.Tensor, rows: tf.Tensor, support: tf.Tensor) -> tuple[Pieces, tf.Tensor, tf.Tensor, tf.Tensor]:
    """The texts in pieces. For each piece: its kind, its text, and whether it is a value that the support lacks."""
    pieces = Pieces.of(rewrite(texts, _MARKING))
    tags = tf.where(pieces.marked, tf.strings.substr(pieces.texts, 0, 1), _TAGS[0])
    kinds = tf.argmax(tags[:, None] == _TAGS, 1, tf.int32)
    values = tf.strings.substr(pieces.texts, tf.cast(pieces.marked, tf.int32), tf.fill(tf.shape(tags), -1))
    spaced = rewrite(tf.where(kinds > 0, values, ""), [(r"(\d)(\pL)", r"\1 \2"), (_UNITS, "")])
    (owners, parts), given = _parts(spaced), _parts(rewrite(support, [(PLACEHOLDER.pattern, " ")]))
    missing = ~among(parts, tf.gather(rows, tf.gather(pieces.rows, owners)), given[1], given[0])
    return pieces, kinds, values, tf.math.unsorted_segment_sum(tf.cast(missing, tf.int32), owners, tf.size(kinds)) > 0


def _parts(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Which text each number and word is from, and its hash. 7:00 is 7, and 1,200.50 is 1200.5."""
    spaced = rewrite(tf.strings.lower(texts, "utf-8"), [*_PLAIN_NUMBERS, (f"(?s)({_PARTS})|.", r"\1 ")])
    places, parts, _ = tf.raw_ops.StringSplitV2(input=spaced, sep="")
    return tf.cast(places[:, 0], tf.int32), hashed(parts)


def _identities(values: tf.Tensor) -> tf.Tensor:
    return hashed(rewrite(tf.strings.lower(values, "utf-8"), [*_PLAIN_NUMBERS, (r" |\.(m)", r"\1")]))


def _standing_values(dialogues: Iterable[Dialogue]) -> list[int]:
    """Those that the learned side brings up by itself, in several conversations, more often than it is given them."""
    stated: Counter[tuple[int, bool]] = Counter()
    for batch in itertools.batched(itertools.islice(dialogues, _MOST_DIALOGUES), _DIALOGUES_AT_ONCE, strict=False):
        replies, support, owners = [], [], []
        for number, dialogue in enumerate(batch):
            for i in itertools.compress(range(len(dialogue.turns)), dialogue.learned):
                earlier = [*dialogue.turns[max(i - 32, 0) : i], *(fact for at, fact in dialogue.facts if at <= i)]
                if re.search(r"\d|[^.!?] [^\Wa-z]\w", dialogue.turns[i]):  # Most replies state no value.
                    replies.append(dialogue.turns[i])
                    support.append("\n".join(earlier)[-8000:])
                    owners.append(number)
        pieces, kinds, values, unprompted = _find(
            tf.constant(replies, tf.string), tf.range(len(replies)), tf.constant(support, tf.string)
        )
        firsts: dict[tuple[int, int], bool] = {}
        for row, identity, own in zip(
            *(x[kinds > 0].numpy().tolist() for x in (pieces.rows, _identities(values), unprompted)), strict=True
        ):
            firsts.setdefault((owners[row], identity), own)
        stated.update((identity, own) for (_, identity), own in firsts.items())
    return [
        key for (key, own), count in stated.items() if own and count >= max(_FEWEST_CONVERSATIONS, stated[key, False])
    ]
