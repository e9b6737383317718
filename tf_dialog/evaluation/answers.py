"""Asks an export for its replies and its scores."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any, Protocol

import numpy as np
from tqdm import tqdm

from tf_dialog.evaluation.examples import Example
from tf_dialog.evaluation.settings import EvaluationSettings
from tf_dialog.evaluation.suggestions import Offers
from tf_dialog.exporting.defaults import WITH_ROLES
from tf_dialog.text.metrics import words

_CHOICES = 10
_ROWS = 256  # between updates of the progress bar
_EXPORT_DEFAULT = -1


class Model(Protocol):
    """What `tf_dialog.load` and `tf_dialog.Client` give."""

    @property
    def signatures(self) -> Collection[str]: ...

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
    contexts, references = _contexts(model, examples), np.array([example.reply for example in examples], object)
    replies, keywords = write_replies(model, examples, settings)
    log_probs = _predict(model, "score", "Scoring", **contexts, reply=references)["log_prob"]
    picks = {}
    if (lineups := _lineups(examples, settings)).size:
        asked = lineups[:, 0]
        scores = _predict(
            model,
            "score",
            "Ranking",
            **{name: x[asked.repeat(_CHOICES)] for name, x in contexts.items()},
            reply=references[lineups.ravel()],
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
    contexts = _contexts(model, examples)
    if settings.decoding == "serving_default":
        outputs = _predict(model, "serving_default", "Replying", **contexts)
        return outputs["reply"].tolist(), outputs["keyword"].tolist()
    random, sampled = np.random.default_rng(settings.seed), settings.decoding == "sample"
    inputs = {**contexts, "keyword": "", "max_tokens": _EXPORT_DEFAULT}
    if settings.decoding == "beam":
        outputs = _predict(model, "beam", "Replying", **inputs)
    else:
        inputs |= {"seed": random.integers(2**62, size=len(examples)), "top_k": settings.top_k, "top_p": 1.0}
        outputs = _predict(model, "generate", "Replying", temperature=float(sampled), **inputs)
    # Candidates come best first. Taking one at random undoes the ranking, which leaves a plain sample.
    rows, candidates = outputs["replies"].shape
    chosen = np.arange(rows), random.integers(candidates if sampled else 1, size=rows)
    return outputs["replies"][chosen].tolist(), outputs["keywords"][chosen].tolist()


def suggestions(model: Model, examples: Sequence[Example]) -> list[Offers]:
    outputs = _predict(model, "suggest", "Suggesting", **_contexts(model, examples), prefix="")
    rows = zip(outputs["replies"].tolist(), outputs["confidence"].tolist(), strict=True)
    return [[offer for offer in zip(*row, strict=True) if offer[0]] for row in rows]


def _contexts(model: Model, examples: Sequence[Example]) -> dict[str, np.ndarray]:
    """With roles and facts, unless the export is older than those."""
    if "score" + WITH_ROLES not in model.signatures:
        return {"context": np.array(["\n".join(example.context) for example in examples], object)}
    return dict(zip(("context", "roles"), np.array([example.messages for example in examples], object).T, strict=True))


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
    signature += WITH_ROLES if "roles" in columns and signature != "suggest" else ""
    order, parts = np.argsort(list(map(len, columns["context"])), kind="stable"), []
    with tqdm(total=len(order), desc=label, unit=" replies", leave=False, disable=None) as progress:
        for rows in np.split(order, range(_ROWS, len(order), _ROWS)):
            part = {name: values[rows] if np.ndim(values) else values for name, values in columns.items()}
            parts.append(model.predict(signature, **part))
            progress.update(len(rows))
    return {name: np.concatenate([part[name] for part in parts])[np.argsort(order)] for name in parts[0]}
