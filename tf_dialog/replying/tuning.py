"""Chooses top k and the ranking weights on validation data."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.replying.candidates import CandidateSource
from tf_dialog.replying.options import OPTION_SPECS, TEXT, Options
from tf_dialog.replying.ranker import Ranker
from tf_dialog.text.metrics import NgramCounts, measure

_DRAFTS_A_CALL = 1024
_TOKENS_A_DRAFT = 24  # Longer drafts count as several, so that tuning takes no longer for them.
# The ranking's weights; the first of each suits most data. A few hundred replies are too few to choose by BLEU, but
# enough to show that replies are too short or too long, or parrot the last turn.
_GRID = {
    "consensus": (1.0,),
    "likelihood": (0.03,),
    "discriminator": (0.1,),
    "length": (0.02, 0.05, -0.01, 0.1, -0.05, 0.2),
    "echo": (-0.5, -1.0, -2.0, -4.0, -8.0),
}
_MOST_ECHO = 0.06
_LENGTH_TOLERANCE = 0.15


class Exchanges(NamedTuple):
    contexts: Sequence[str]
    queries: Sequence[str]  # each context's last turn
    replies: Sequence[str]

    @classmethod
    def sample(cls, dialogues: Iterable[Dialogue], count: int) -> Exchanges:
        """`count` learned replies, spread evenly over the first `20 * count`."""
        places = ((d.turns, i) for d in dialogues for i, learned in enumerate(d.learned) if learned)
        pool = list(itertools.islice(places, 20 * count))
        picked = [pool[i] for i in np.unique(np.linspace(0, len(pool) - 1, count).astype(int))]
        return cls(*zip(*(("\n".join(t[max(0, i - 64) : i]), t[i - 1], t[i]) for t, i in picked), strict=True))


class Tuning(NamedTuple):
    top_k: int
    weights: dict[str, float]  # of `Ranker.features`


def draw_replies(source: CandidateSource, contexts: Sequence[str], **options: Any) -> list[str]:
    """One reply to each context."""
    calls = _calls(contexts, _DRAFTS_A_CALL, **options)
    return [text.decode() for inputs in calls for text in source.sample(*inputs, 1).texts.numpy()]


def tune(source: CandidateSource, ranker: Ranker, exchanges: Exchanges) -> Tuning:
    settings, truth = source.settings, (exchanges.replies, exchanges.queries)
    top_k = settings.top_k or max(
        range(1, 21), key=lambda k: measure(draw_replies(source, exchanges.contexts, top_k=k), *truth)["bleu2"]
    )
    if settings.candidates == 1:
        return Tuning(top_k, {"likelihood": 1.0})

    count, choices = settings.candidates, _GRID | {"novelty": (settings.novelty,)}
    names = [name for name in choices if any(choices[name]) and (name != "discriminator" or source.model.scorer)]

    @tf.function(input_signature=[TEXT, OPTION_SPECS], autograph=False)
    def candidates(contexts: tf.Tensor, options: Options) -> tuple[tf.Tensor, ...]:
        found = source.sample(contexts, options, count)
        features = tf.stack(list(ranker.features(found, count, names).values()), 2)
        return found.texts, features, tf.reshape(found.faults, [-1, count]), tf.reduce_sum(found.tokens.lengths)

    order, parts = np.random.default_rng(0).permutation(len(exchanges.contexts)).tolist(), []
    budget = settings.tuning_replies * count * _TOKENS_A_DRAFT
    for inputs in _calls([exchanges.contexts[i] for i in order], max(1, _DRAFTS_A_CALL // count), top_k=top_k):
        *part, tokens = candidates(*inputs)
        parts.append(part)
        if (budget := budget - int(tokens)) <= 0:
            break
    texts, features, faults = map(np.concatenate, zip(*parts, strict=True))
    grid = np.array(list(itertools.product(*(choices[name] for name in names))))
    winners = np.where(
        faults == faults.min(1, keepdims=True), np.einsum("bkf,gf->gbk", features, grid), -np.inf
    ).argmax(2)
    picks = np.eye(count, dtype=np.float32)[winners].reshape(len(grid), -1)
    references, queries = ([column[i] for i in order[: len(features)] for _ in range(count)] for column in truth)
    figures = NgramCounts([text.decode() for text in texts], references, queries).figures(picks)
    excess = np.maximum(abs(figures["nasl"] - 1) - _LENGTH_TOLERANCE, 0) + np.maximum(figures["echo"] - _MOST_ECHO, 0)
    return Tuning(top_k, dict(zip(names, grid[excess.argmin()].tolist(), strict=True)))


def _calls(contexts: Sequence[str], size: int, **options: Any) -> Iterator[tuple[tf.Tensor, Options]]:
    for start in range(0, len(contexts), size):
        part = tf.constant(contexts[start : start + size])
        yield part, Options.for_contexts(part, **options)
