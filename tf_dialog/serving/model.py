"""The methods that a loaded export and a client of a server share: lists of turns in, text out."""

import abc
import functools
import secrets
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef

from tf_dialog.data.dialogue import Context
from tf_dialog.errors import UserError
from tf_dialog.exporting.defaults import WITH_ROLES
from tf_dialog.serving.batching import run_in_batches
from tf_dialog.serving.lines import one_line, with_line_feeds
from tf_dialog.serving.messages import Turns, as_contexts, is_several, without_facts
from tf_dialog.serving.tensors import decoded

_EXPORT_DEFAULT = -1
_NUMBERS = {"seed": np.int64, "temperature": np.float32, "top_k": np.int32, "top_p": np.float32, "max_tokens": np.int32}


class Candidate(NamedTuple):
    """A reply, its score in the export's ranking (higher is better), and the keyword that it was built around."""

    text: str
    score: float
    keyword: str


class Score(NamedTuple):
    """What the model makes of a given reply. `discriminator` is None for a model without one."""

    text: str
    log_prob: float
    tokens: int
    relevance: float  # how much the conversation adds to `log_prob`
    discriminator: float | None  # from 0 to 1; rank canned replies by this


class Keyword(NamedTuple):
    """A term that a reply could be built around, and its pointwise mutual information with the conversation."""

    text: str
    pmi: float


class Suggestion(NamedTuple):
    """A reply to offer, the chance that it is right, and where it is from: `written`, `approved` or `past`."""

    text: str
    confidence: float
    source: str


class ExportedModel(abc.ABC):
    """Answers conversations from an export, wherever it runs.

    `turns` is one conversation, as a list of strings or of messages such as `{"role": "user", "content": "Hi"}`, among
    which those of `system` and `tool` are facts. A list of conversations gives a list of results, and each
    option may then be a list too. An option left out takes the export's default.
    """

    name: str  # What error messages call the model.

    @property
    @abc.abstractmethod
    def signatures(self) -> Mapping[str, SignatureDef]:
        """The export's signatures, by name."""

    @abc.abstractmethod
    def _run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """One call, of at most `MAX_ROWS` rows."""

    @abc.abstractmethod
    def close(self) -> None:
        """Frees the model or the connection."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reply(self, turns: Turns) -> Any:
        """The best reply, as a string. The same turns always give the same reply."""
        replies = self._ask("serving_default", as_contexts(turns))["reply"]
        return _like(turns, list(map(with_line_feeds, replies)))

    def suggest(self, messages: Turns, prefix: str | Sequence[str] = "") -> Any:
        """Up to three `Suggestion`s, best first, or none if the model is unsure. Each starts with `prefix`."""
        texts, roles = zip(*as_contexts(messages), strict=True)
        typed = [one_line(text + "x")[:-1] for text in decoded(_column("prefix", prefix))]  # A last line break counts.
        if len(typed) not in (1, len(texts)):
            raise UserError(f"got {len(typed)} prefixes for {len(texts)} conversations; give one, or one for each.")
        outputs = self.predict("suggest", context=texts, roles=roles, prefix=typed)
        rows = zip(*(outputs[name].tolist() for name in ("replies", "confidence", "sources")), strict=True)
        found = [
            [Suggestion(with_line_feeds(text), *rest) for text, *rest in zip(*row, strict=True) if text] for row in rows
        ]
        return _like(messages, found)

    def best(self, turns: Turns) -> Any:
        """The same reply as a `Candidate`, with its score and keyword."""
        outputs = self._ask("serving_default", as_contexts(turns))
        return _like(turns, _as_candidates(*(outputs[name].tolist() for name in ("reply", "score", "keyword"))))

    def generate(
        self,
        turns: Turns,
        *,
        keyword: str | Sequence[str] | None = None,
        seed: int | Sequence[int] | None = None,
        temperature: float | Sequence[float] | None = None,
        top_k: int | Sequence[int] | None = None,
        top_p: float | Sequence[float] | None = None,
        max_tokens: int | Sequence[int] | None = None,
    ) -> Any:
        """Sampled `Candidate`s, best first. Without a seed each call draws anew; temperature 0 is greedy."""
        options = {"temperature": temperature, "top_k": top_k, "top_p": top_p, "max_tokens": max_tokens}
        seed = secrets.randbits(63) if seed is None else seed
        return self._candidates("generate", turns, keyword, seed=seed, **options)

    def beam(
        self, turns: Turns, *, keyword: str | Sequence[str] | None = None, max_tokens: int | Sequence[int] | None = None
    ) -> Any:
        """The `Candidate`s of a beam search, best first."""
        return self._candidates("beam", turns, keyword, max_tokens=max_tokens)

    def score(self, turns: Turns, replies: Sequence[str] | Sequence[Sequence[str]]) -> Any:
        """A `Score` for each reply, in the order given. Several conversations share one list, or have one each."""
        contexts, lists = as_contexts(turns), _lists_of_text(replies, "replies")
        lists = lists if is_several(replies) else lists * len(contexts)
        if len(lists) != len(contexts):
            raise UserError(f"got {len(lists)} lists of replies for {len(contexts)} conversations; give one for each.")
        texts = [text for own in lists for text in own]
        if not texts:
            return _like(turns, lists)
        rows = [context for context, own in zip(contexts, lists, strict=True) for _ in own]
        columns = self._ask("score", rows, reply=list(map(one_line, texts)))
        outputs = {name: column.tolist() for name, column in columns.items()}
        judged = outputs.get("discriminator", [None] * len(texts))
        scores = map(Score, texts, outputs["log_prob"], outputs["tokens"], outputs["relevance"], judged, strict=True)
        return _like(turns, [[next(scores) for _ in own] for own in lists])

    def keywords(self, turns: Turns) -> Any:
        """The `Keyword`s that the model would build its reply around, best first."""
        self.require_keywords("predict keywords")
        outputs = self._ask("keywords", as_contexts(turns))
        rows = zip(outputs["keywords"].tolist(), outputs["pmi"].tolist(), strict=True)
        return _like(turns, [[keyword for keyword in map(Keyword, *row, strict=True) if keyword.text] for row in rows])

    def require_keywords(self, purpose: str) -> None:
        """Raises unless the model can place keywords. `purpose` completes "this model cannot ..."."""
        if "keywords" not in self.signatures:
            raise UserError(f"{self.name} cannot {purpose}: train with --model=aboots_bf or --model=seq2bf for that.")

    def predict(self, signature: str, **columns: Any) -> dict[str, np.ndarray]:
        """Calls any signature on any number of rows. A single value stands for every row. Text comes back as `str`."""
        arrays = {name: _column(name, values) for name, values in columns.items()}
        lengths = {len(array) for array in arrays.values()}
        if 0 in lengths or len(lengths - {1}) > 1 or not lengths:
            found = ", ".join(f"{len(array)} for {name}" for name, array in arrays.items()) or "none"
            raise UserError(f"give each input one value, or one for each row; got {found}.")
        rows = max(lengths)
        arrays = {name: array.repeat(rows // len(array)) for name, array in arrays.items()}
        outputs = run_in_batches(functools.partial(self._run, signature), arrays)
        return {name: decoded(array) for name, array in outputs.items()}

    def _ask(self, signature: str, contexts: Sequence[Context], **columns: Any) -> dict[str, np.ndarray]:
        """Calls the signature, or its twin if there are roles to give."""
        texts, roles = zip(*contexts, strict=True)
        if not any(roles):
            return self.predict(signature, context=texts, **columns)
        if signature + WITH_ROLES in self.signatures:
            return self.predict(signature + WITH_ROLES, context=texts, roles=roles, **columns)
        return self.predict(signature, context=list(map(without_facts, contexts)), **columns)  # an older export

    def _candidates(self, signature: str, turns: Turns, keyword: str | Sequence[str] | None, **options: Any) -> Any:
        contexts = as_contexts(turns)
        wanted = [text.strip() for text in decoded(_column("keyword", "" if keyword is None else keyword))]
        options = {name: _EXPORT_DEFAULT if value is None else value for name, value in options.items()}
        outputs = self._ask(signature, contexts, keyword=wanted, **options)
        if len(outputs["replies"]) != len(contexts):
            raise UserError(f"an option lists {len(outputs['replies'])} values for one conversation; give one value.")
        for text, placed in zip(wanted * (len(contexts) // len(wanted)), outputs["keywords"], strict=True):
            if text and not any(placed):
                self.require_keywords(f"place the keyword {text!r}")
                raise UserError(
                    f"the keyword {text!r} cannot be spelled with this model's tokens, or does not fit in max_tokens. "
                    "Choose another, or allow more tokens."
                )
        rows = zip(*(outputs[name].tolist() for name in ("replies", "scores", "keywords")), strict=True)
        return _like(turns, [_as_candidates(*row) for row in rows])


def _as_candidates(texts: list[str], scores: list[float], keywords: list[str]) -> list[Candidate]:
    return list(map(Candidate, map(with_line_feeds, texts), scores, keywords, strict=True))


def _like[T](turns: Turns, results: list[T]) -> T | list[T]:
    return results if is_several(turns) else results[0]


def _lists_of_text(texts: Any, name: str) -> list[list[str]]:
    lists = texts if is_several(texts) else [texts]
    if not all(isinstance(own, list | tuple) and all(isinstance(text, str) for text in own) for own in lists):
        raise UserError(f'{name} must be a list of strings, such as ["Hello!"], or a list of such lists.')
    return [list(own) for own in lists]


def _column(name: str, values: Any) -> np.ndarray:
    """`values` as a vector of the type that the signatures give this input."""
    if name not in _NUMBERS:
        texts = np.array(values, object).ravel()
        if not all(isinstance(text, str | bytes) for text in texts):
            raise UserError(f"{name} must be text. The inputs that are numbers are {', '.join(_NUMBERS)}.")
        return np.array([text.encode(errors="replace") if isinstance(text, str) else text for text in texts], object)
    dtype = np.dtype(_NUMBERS[name])
    try:
        return np.array(values, object).astype(dtype).ravel()
    except OverflowError, TypeError, ValueError:
        raise UserError(f"{name} must be a number that fits in {dtype.name}.") from None
