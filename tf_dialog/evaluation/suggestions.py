"""What a desk decides by: how often there is a suggestion, whether it is what the agent sent, and what it saves."""

import difflib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from tf_dialog.evaluation.examples import Example
from tf_dialog.text.metrics import word_counts

type Offers = list[tuple[str, float]]  # one context's suggestions, best first, each with its confidence

_MATCH = 0.5  # the F1 of two texts' words
_FIGURE = re.compile(r"(?<=[$€£¥])\d+|\d+(?= ?[ap]\.?m\b)|\d\d+")


def measure_suggestions(examples: Sequence[Example], offers: Sequence[Offers]) -> dict[str, Any]:
    """Shares of the contexts that got any suggestion, but for `suggests` and `keystrokes_saved`, which are of all."""
    offered = [(example, own) for example, own in zip(examples, offers, strict=True) if own]
    figures: dict[str, Any] = {"suggests": len(offered) / len(examples)}
    if not offered:
        return figures
    offered.sort(key=lambda pair: -pair[1][0][1])
    matched = [[text for text, _ in own if _matches(text, example.reply)] for example, own in offered]
    firsts = [own[0][0] in found for (_, own), found in zip(offered, matched, strict=True)]
    saved = [
        max(_saved(text, example.reply) for text in found)
        for (example, _), found in zip(offered, matched, strict=True)
        if found
    ]
    counts, hits = np.arange(1, len(offered) + 1), list(map(bool, matched))
    return figures | {
        "first_matches": float(np.mean(firsts)),
        "any_matches": float(np.mean(hits)),
        "invented_figures": float(np.mean([_invents(own[0][0], example.messages.text) for example, own in offered])),
        "keystrokes_saved": sum(saved) / sum(len(example.reply) for example in examples),
        "curve": np.stack([counts / len(examples), np.cumsum(hits) / counts], 1).tolist(),
    }


def _matches(suggestion: str, sent: str) -> bool:
    own, other = word_counts(suggestion), word_counts(sent)
    return 2 * (own & other).total() >= _MATCH * max(own.total() + other.total(), 1)


def _saved(suggestion: str, sent: str) -> int:
    """Taking it costs a key. Then each wrong stretch costs one to delete, and each missing character one to type."""
    own, other = (re.findall(r"\w+ ?|\W ?", text[:2000]) for text in (suggestion, sent))
    edits = difflib.SequenceMatcher(None, own, other, autojunk=False).get_opcodes()
    kept = sum(len("".join(other[start:end])) for kind, _, _, start, end in edits if kind == "equal")
    return max(kept - 1 - sum(kind in ("replace", "delete") for kind, *_ in edits), 0)


def _invents(reply: str, context: str) -> bool:
    """Whether it states a figure that the conversation lacks. The desk's standing values count too."""
    reply, context = (re.sub(r"[:.]00\b|,", "", text) for text in (reply, context))
    return bool(set(_FIGURE.findall(reply)) - set(re.findall(r"\d+", context)))
