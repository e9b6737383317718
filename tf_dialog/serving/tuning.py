"""Chooses top k and the ranking weights on validation data."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.evaluation.metrics import Tally, measure
from tf_dialog.serving.options import OPTION_SPECS, TEXT, Options
from tf_dialog.serving.ranker import Ranker
from tf_dialog.serving.replier import Replier

_DRAFTS_A_CALL = 256
# The weights tried, for features scaled to equal spread among one context's candidates.
_GRID = {
    "consensus": (1,),
    "likelihood": (0, 0.3),
    "discriminator": (0, 0.3),
    "novelty": (0, 0.3, 0.6),
    "length": (0, -0.3, 0.3),
}


class Exchanges(NamedTuple):
    contexts: Sequence[str]
    queries: Sequence[str]  # each context's last turn
    replies: Sequence[str]

    @classmethod
    def sample(cls, dialogues: Iterable[Dialogue], count: int) -> "Exchanges":
        """`count` learned replies, spread evenly over the first `20 * count`."""
        places = ((d.turns, i) for d in dialogues for i, learned in enumerate(d.learned) if learned)
        pool = list(itertools.islice(places, 20 * count))
        picked = [pool[i] for i in np.unique(np.linspace(0, len(pool) - 1, count).astype(int))]
        return cls(*zip(*(("\n".join(t[max(0, i - 64) : i]), t[i - 1], t[i]) for t, i in picked), strict=True))


class Tuning(NamedTuple):
    top_k: int
    weights: dict[str, float]  # of `Ranker.features`


def draw_replies(replier: Replier, contexts: Sequence[str], **options: Any) -> list[str]:
    """One reply to each context."""
    texts = _in_parts(lambda *inputs: replier.sample(*inputs, 1).texts, contexts, _DRAFTS_A_CALL, options)
    return [text.decode() for text in texts]


def tune(replier: Replier, ranker: Ranker, exchanges: Exchanges) -> Tuning:
    settings, truth = replier.settings, (exchanges.replies, exchanges.queries)
    top_k = settings.top_k or max(
        range(1, 21), key=lambda k: measure(draw_replies(replier, exchanges.contexts, top_k=k), *truth)["bleu2"]
    )
    if settings.candidates == 1:
        return Tuning(top_k, {"likelihood": 1.0})

    count = settings.candidates
    names = [name for name in _GRID if name != "discriminator" or replier.model.discriminator]

    @tf.function(input_signature=[TEXT, OPTION_SPECS], autograph=False)
    def candidates(contexts: tf.Tensor, options: Options) -> tuple[tf.Tensor, tf.Tensor]:
        found = replier.sample(contexts, options, count)
        return found.texts, tf.stack(list(ranker.features(found, count, names).values()), 2)

    texts, features = _in_parts(candidates, exchanges.contexts, max(1, _DRAFTS_A_CALL // count), {"top_k": top_k})
    grid = np.array(list(itertools.product(*(_GRID[name] for name in names)))) / (features.std(1).mean(0) + 1e-3)
    winners = np.einsum("bkf,gf->gbk", features, grid).argmax(2)
    picks = np.eye(count, dtype=np.float32)[winners].reshape(len(grid), -1)
    references, queries = ([text for text in column for _ in range(count)] for column in truth)
    figures = Tally([text.decode() for text in texts], references, queries).figures(picks)
    best = grid[_merit(figures).argmax()]
    return Tuning(top_k, {name: float(weight / best[0]) for name, weight in zip(names, best, strict=True) if weight})


def _merit(figures: dict[str, np.ndarray]) -> np.ndarray:
    """Relevance and diversity together: either alone is easy to win with bland or with random replies."""
    return figures["bleu2"] * np.sqrt(figures["dist2"])


def _in_parts(call: Callable, contexts: Sequence[str], size: int, options: dict[str, Any]) -> Any:
    parts = [tf.constant(contexts[start : start + size]) for start in range(0, len(contexts), size)]
    results = [call(part, Options.for_contexts(part, **options)) for part in parts]
    return tf.nest.map_structure(lambda *columns: np.concatenate(columns), *results)
