"""Asks an export for its replies and its scores."""

import dataclasses
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from tqdm import tqdm

from tf_dialog.evaluation.examples import Example
from tf_dialog.evaluation.settings import EvaluationSettings
from tf_dialog.text.metrics import words

_CHOICES = 10
_ROWS = 256  # between updates of the progress bar
_EXPORT_DEFAULT = -1


class Model(Protocol):
    """What `tf_dialog.load` and `tf_dialog.Client` give."""

    def predict(self, signature: str, **columns: Any) -> dict[str, np.ndarray]: ...


@dataclasses.dataclass(frozen=True)
class Answers:
    """One system's results for N examples, as plain lists. A list is empty if the system has nothing to put in it."""

    replies: list[str]
    keywords: list[str] = dataclasses.field(default_factory=list)
    log_probs: list[float] = dataclasses.field(default_factory=list)  # of the true replies
    # For each judge, 1 where it picked the true reply out of ten, a share on a tie, and None where it was not asked.
    picks: dict[str, list[float | None]] = dataclasses.field(default_factory=dict)


def answer(model: Model, examples: Sequence[Example], settings: EvaluationSettings) -> Answers:
    contexts, references = _contexts(examples), np.array([example.reply for example in examples], object)
    replies, keywords = write_replies(model, examples, settings)
    log_probs = _predict(model, "score", "Scoring", context=contexts, reply=references)["log_prob"]
    picks = {}
    if (lineups := _lineups(examples, settings)).size:
        asked = lineups[:, 0]
        scores = _predict(
            model, "score", "Ranking", context=contexts[asked.repeat(_CHOICES)], reply=references[lineups.ravel()]
        )
        scores["likelihood"] = scores["log_prob"] / np.maximum(scores["tokens"], 1)
        for judge in sorted(scores.keys() & {"relevance", "likelihood", "discriminator"}, reverse=True):
            marks = scores[judge].reshape(lineups.shape)
            best = marks == marks.max(axis=1, keepdims=True)
            credit = dict(zip(asked.tolist(), (best[:, 0] / best.sum(axis=1)).tolist(), strict=True))
            picks[judge] = [credit.get(i) for i in range(len(examples))]
    return Answers(replies, keywords, log_probs.tolist(), picks)


def write_replies(model: Model, examples: Sequence[Example], settings: EvaluationSettings) -> tuple[list, list]:
    """The replies and their keywords."""
    contexts = _contexts(examples)
    if settings.decoding == "serving_default":
        outputs = _predict(model, "serving_default", "Replying", context=contexts)
        return outputs["reply"].tolist(), outputs["keyword"].tolist()
    random, sampled = np.random.default_rng(settings.seed), settings.decoding == "sample"
    inputs = {"context": contexts, "keyword": "", "max_tokens": _EXPORT_DEFAULT}
    if settings.decoding == "beam":
        outputs = _predict(model, "beam", "Replying", **inputs)
    else:
        inputs |= {"seed": random.integers(2**62, size=len(contexts)), "top_k": settings.top_k, "top_p": 1.0}
        outputs = _predict(model, "generate", "Replying", temperature=float(sampled), **inputs)
    # Candidates come best first. Taking one at random undoes the ranking, which leaves a plain sample.
    rows, candidates = outputs["replies"].shape
    chosen = np.arange(rows), random.integers(candidates if sampled else 1, size=rows)
    return outputs["replies"][chosen].tolist(), outputs["keywords"][chosen].tolist()


def _contexts(examples: Sequence[Example]) -> np.ndarray:
    return np.array(["\n".join(example.context) for example in examples], object)


def _lineups(examples: Sequence[Example], settings: EvaluationSettings) -> np.ndarray:
    """`[M, 10]` numbers of examples: one drawn at random, then nine with other words from other dialogues."""
    random = np.random.default_rng(settings.seed)
    dialogues = np.array([example.dialogue for example in examples])
    _, texts = np.unique(np.array([" ".join(words(e.reply)) for e in examples], object), return_inverse=True)
    lineups = []
    for i in random.permutation(len(examples))[: settings.ranked_replies]:
        others = np.flatnonzero((dialogues != dialogues[i]) & (texts != texts[i]))
        if len(others) >= _CHOICES - 1:
            lineups.append([i, *random.choice(others, _CHOICES - 1, replace=False)])
    return np.array(lineups)


def _predict(model: Model, signature: str, label: str, **columns: Any) -> dict[str, np.ndarray]:
    """Sends contexts of like length together, as they need less padding."""
    order, parts = np.argsort(list(map(len, columns["context"])), kind="stable"), []
    with tqdm(total=len(order), desc=label, unit=" replies", leave=False, disable=None) as progress:
        for rows in np.split(order, range(_ROWS, len(order), _ROWS)):
            part = {name: values[rows] if np.ndim(values) else values for name, values in columns.items()}
            parts.append(model.predict(signature, **part))
            progress.update(len(rows))
    return {name: np.concatenate([part[name] for part in parts])[np.argsort(order)] for name in parts[0]}
