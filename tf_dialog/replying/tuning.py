"""Answers validation contexts, and chooses top k by them."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.dialogue import Context, Dialogue
from tf_dialog.replying.candidates import CandidateSource
from tf_dialog.replying.options import Options
from tf_dialog.replying.reading import Contexts
from tf_dialog.text.metrics import measure

_ROWS_A_CALL = 32


class Exchanges(NamedTuple):
    contexts: Sequence[Context]
    queries: Sequence[str]  # each context's last turn
    replies: Sequence[str]

    @classmethod
    def sample(cls, dialogues: Iterable[Dialogue], count: int) -> Exchanges:
        """`count` learned replies, spread evenly over the first `20 * count`."""
        places = ((d, i) for d in dialogues for i, learned in enumerate(d.learned) if learned)
        pool = list(itertools.islice(places, 20 * count))
        picked = [pool[i] for i in np.unique(np.linspace(0, len(pool) - 1, count).astype(int))]
        return cls(*zip(*((d.context(i), d.turns[i - 1], d.turns[i]) for d, i in picked), strict=True))


def in_calls(contexts: Sequence[Context]) -> Iterator[Contexts]:
    """In the largest groups that a server would be given."""
    for part in itertools.batched(contexts, _ROWS_A_CALL, strict=False):
        yield Contexts.of(*map(tf.constant, zip(*part, strict=True)))


def draw_replies(source: CandidateSource, contexts: Sequence[Context], **options: Any) -> list[str]:
    """One reply to each context."""
    options = {"temperature": source.settings.temperature} | options
    found = (source.sample(part, Options.for_contexts(part.texts, **options), 1) for part in in_calls(contexts))
    return [text.decode() for candidates in found for text in candidates.texts.numpy()]


def best_top_k(source: CandidateSource, exchanges: Exchanges) -> int:
    """From 1 to 20, by BLEU-2, as aBoots chooses it."""
    contexts, queries, true = exchanges
    return max(range(1, 21), key=lambda k: measure(draw_replies(source, contexts, top_k=k), true, queries)["bleu2"])
