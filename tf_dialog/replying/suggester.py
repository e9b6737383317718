"""Up to three suggestions that differ in what they do, each with a confidence; or none."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.preparation import Prepared
from tf_dialog.layers.noise import Noise
from tf_dialog.replying.calibration import Calibration, is_right
from tf_dialog.replying.candidates import Candidates, CandidateSource
from tf_dialog.replying.completion import MOST_TYPED_TOKENS
from tf_dialog.replying.familiarity import Familiarity
from tf_dialog.replying.guards import Fault, Unchecked
from tf_dialog.replying.meanings import Meanings
from tf_dialog.replying.options import Options
from tf_dialog.replying.ranker import Ranker
from tf_dialog.replying.reading import CONTEXT_SPECS, Contexts
from tf_dialog.replying.stored import StoredReplies, past_replies
from tf_dialog.replying.tuning import Exchanges, in_calls
from tf_dialog.replying.words import Words
from tf_dialog.text.graph import earliest, rewrite, valid
from tf_dialog.text.placeholders import KINDS

PLACES = 3
WRITTEN, APPROVED, PAST = "written", "approved", "past"
_RETRIEVED = {APPROVED: 4, PAST: 2}
_QUERIES = 3  # the likeliest written candidates, by which stored replies are found
_UNLIKE, _ALIKE = 0.3, 0.75  # cosines below which two texts say different things, and above which the same
_MOST_STORED_TOKENS = 128  # that are scored
_ASKS = "(?s).*[?？].*"
_DECLINES = r"(?is).*\b(?:sorry|unfortunately|afraid|unable|cannot|can't|couldn't|could not|not able)\b.*"


class Pool(NamedTuple):
    """All C candidates for each of B contexts, source after source."""

    texts: tf.Tensor  # [B, C] as they are shown
    faults: tf.Tensor  # [B, C]
    scores: tf.Tensor  # [B, C] the ranker's
    vectors: tf.Tensor  # [B, C, D]
    familiar: tf.Tensor  # [B]


class Suggester:
    def __init__(
        self, source: CandidateSource, ranker: Ranker, data: Prepared, approved: Sequence[str], top_k: int
    ) -> None:
        """It is calibrated on the validation data."""
        settings, self._source, self._ranker, self._top_k = source.settings, source, ranker, top_k
        self._tidying = tuple(data.tokenizer.spacing.tidying)
        exchanges = Exchanges.sample(data.dialogues("validation"), settings.tuning_replies)
        self._meanings = Meanings(source.model.generator.embedding.table.numpy(), data.counts, source.tokenizer)
        self._familiarity = Familiarity(
            data.dialogues("train"), Exchanges.sample(data.dialogues("validation"), 1000).queries
        )
        lists = {APPROVED: approved, PAST: [] if settings.only_approved else past_replies(data.dialogues("train"))}
        self._stored = {name: StoredReplies(texts, self._meanings) for name, texts in lists.items() if texts}
        self._counts = {name: min(_RETRIEVED[name], own.size) for name, own in self._stored.items()}
        self._sources = np.array(
            [name for name, count in (self._counts | {WRITTEN: settings.candidates}).items() for _ in range(count)]
        )
        self._offered = self._sources == APPROVED if settings.only_approved else self._sources != ""
        self._pool = tf.function(self._gather, input_signature=[CONTEXT_SPECS], autograph=False)
        self.figures = self._calibrate(exchanges, settings.suggestion_precision)

    @property
    def resources(self) -> list[tf.Module]:
        """What an export must store."""
        return [self._meanings, self._familiarity, *self._stored.values()]

    def suggest(self, contexts: Contexts) -> dict[str, tf.Tensor]:
        """`contexts.typed` is as it was typed, and each suggestion starts with exactly that."""
        prefix = earliest(contexts.typed, MOST_TYPED_TOKENS)
        typed = rewrite(rewrite(prefix + "x", self._tidying), [("x$", "")])  # A space at its end stays.
        pool = self._pool(contexts._replace(typed=typed))
        sizes = tf.broadcast_to(tf.strings.length(typed)[:, None], tf.shape(pool.texts))
        heads = valid(tf.strings.substr(pool.texts, tf.zeros_like(sizes), sizes))
        rests = valid(
            tf.strings.substr(pool.texts, tf.minimum(sizes, tf.strings.length(pool.texts)), -tf.ones_like(sizes))
        )
        continues = (tf.strings.lower(heads, "utf-8") == tf.strings.lower(typed, "utf-8")[:, None]) & (rests != "")
        confidence = self._confidence(pool)
        sure = (confidence >= self._calibration.threshold) & (pool.familiar & (prefix == contexts.typed))[:, None]
        places, filled = _distinct(pool, confidence, self._usable(pool) & continues & sure)
        texts = tf.gather(prefix[:, None] + rests, places, batch_dims=1)
        outputs = {
            "replies": tf.where(filled, texts, ""),
            "confidence": tf.where(filled, tf.gather(confidence, places, batch_dims=1), 0.0),
            "sources": tf.where(filled, tf.gather(self._sources, places), ""),
        }
        return {name: tf.ensure_shape(x, [None, PLACES]) for name, x in outputs.items()}

    def approved(self, contexts: Contexts, count: int) -> tuple[tf.Tensor, tf.Tensor]:
        """The best approved replies and their confidence, each `[B, count]`. The last is repeated if need be."""
        pool, size = self._pool(contexts), self._counts[APPROVED]
        confidence, order = tf.math.top_k(self._confidence(pool)[:, :size], size)
        columns = np.minimum(np.arange(count), size - 1)
        return tf.gather(tf.gather(pool.texts, order, batch_dims=1), columns, axis=1), tf.gather(
            confidence, columns, axis=1
        )

    def _gather(self, contexts: Contexts) -> Pool:
        source, rows = self._source, tf.size(contexts.texts)
        found = source.complete(contexts, Options.for_contexts(contexts.texts, top_k=self._top_k))
        reading, count = found.reading, source.settings.candidates

        def by_context(x: tf.Tensor, count: int) -> tf.Tensor:
            return tf.reshape(x, [rows, count, *x.shape[1:]])

        drafts = by_context(self._meanings(source.tokenizer.text(found.tokens.tokens)), count)
        likeliest = tf.math.top_k(by_context(found.log_probs, count), min(count, _QUERIES)).indices
        queries = (
            tf.gather(drafts, likeliest, batch_dims=1)
            + 0.3 * self._meanings(reading.conversations.turns[:, 0])[:, None]
        )
        parts = [self._retrieve(name, queries, contexts.typed, found) for name in self._stored] + [(found, drafts)]
        columns = [(own.texts, own.faults, self._ranker.scores(own), vectors) for own, vectors in parts]
        shaped = ([*(tf.reshape(x, tf.shape(vectors)[:2]) for x in flat), vectors] for *flat, vectors in columns)
        texts, faults, scores, vectors = (tf.concat(column, 1) for column in zip(*shaped, strict=True))
        texts, faults, scores = (tf.ensure_shape(x, [None, len(self._sources)]) for x in (texts, faults, scores))
        return Pool(texts, faults, scores, vectors, self._familiarity(reading.conversations.turns[:, 0]))

    def _retrieve(
        self, name: str, queries: tf.Tensor, typed: tf.Tensor, found: Candidates
    ) -> tuple[Candidates, tf.Tensor]:
        """Stored replies, as rivals of those that were `found`, and their vectors `[B, K, D]`."""
        source, reading, count, generator = (
            self._source,
            found.reading,
            self._counts[name],
            self._source.model.generator,
        )
        texts = tf.reshape(self._stored[name].nearest(queries, typed, count), [-1])
        learned = rewrite(texts, [(rf"\[({'|'.join(KINDS)})\]", r"[\11]")])  # A blank is read as a placeholder.
        rows, tokens = tf.range(tf.size(texts)) // count, source.tokenizer.replies(learned, _MOST_STORED_TOKENS)
        own, keywords = source.reader.select(reading, rows), tf.fill(tf.shape(rows), "")
        log_probs = generator.log_probs(generator.vary(own.cache, Noise(own.seeds)), tokens, Noise(own.seeds))
        if name == APPROVED:  # The business stands behind its words and figures.
            shown, faults = texts, tf.zeros_like(rows)
        else:
            unchecked = Unchecked(
                source.tokenizer.text(tokens.tokens), keywords, tokens.lengths <= _MOST_STORED_TOKENS, log_probs
            )
            shown, faults, *_ = source.guards.check(unchecked, rows, reading.conversations, rows < 0)
            # One that needs a blank was the answer to other facts.
            faults = tf.where(faults == int(Fault.HAS_A_BLANK), int(Fault.LOST_A_WORD), faults)
        faults, words = (
            tf.where(texts == "", int(Fault.CUT_OFF), faults),
            Words.of(learned).padded(tf.size(typed), count),
        )
        vectors = self._meanings(learned)
        rivals = Candidates(shown, keywords, faults, tokens, log_probs, words, found.heard, reading)
        return rivals, tf.reshape(vectors, [-1, count, vectors.shape[1]])

    def _usable(self, pool: Pool) -> tf.Tensor:
        return ((pool.faults == int(Fault.NONE)) | (pool.faults == int(Fault.HAS_A_BLANK))) & self._offered

    def _confidence(self, pool: Pool) -> tf.Tensor:
        """An approved reply may be worded as the model never saw, so it shares in that of drafts that mean the same."""
        own, written = self._calibration.confidence(pool.scores), np.float32(self._sources == WRITTEN)
        alike = (tf.matmul(pool.vectors, pool.vectors, transpose_b=True) - _UNLIKE) / (_ALIKE - _UNLIKE)
        shared = tf.reduce_max(tf.clip_by_value(alike, 0, 1) * (own * written)[:, None], 2)
        return tf.where(self._sources == APPROVED, tf.maximum(own, shared), own)

    def _calibrate(self, exchanges: Exchanges, precision: float) -> dict[str, Any]:
        pools = [self._pool(part) for part in in_calls(exchanges.contexts)]
        pool = Pool(*(tf.concat(column, 0) for column in zip(*pools, strict=True)))
        asked = zip(pool.texts.numpy(), exchanges.replies, strict=True)
        right = np.array([[is_right(text.decode(), sent) for text in texts] for texts, sent in asked])
        whole = (pool.faults.numpy() == Fault.NONE) & (self._sources != APPROVED)
        self._calibration = calibration = Calibration.fit(pool.scores.numpy(), right, whole, precision)
        confidence = self._confidence(pool)
        allowed = self._usable(pool) & (confidence >= calibration.threshold) & pool.familiar[:, None]
        firsts, offered = (x.numpy()[:, 0] for x in _distinct(pool, confidence, allowed))
        return {
            "threshold": calibration.threshold,
            "coverage": float(offered.mean()),
            "precision": float(right[offered, firsts[offered]].mean()) if offered.any() else None,
        }


def _distinct(pool: Pool, confidence: tf.Tensor, allowed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Which candidates fill the `[B, PLACES]` places, and which places are filled.

    One answers at most, and one declines. Several may ask, if they ask for different things.
    """
    asks, declines = (tf.strings.regex_full_match(pool.texts, pattern) for pattern in (_ASKS, _DECLINES))
    acts, cosines = (
        tf.where(declines, 2, tf.cast(asks, tf.int32)),
        tf.matmul(pool.vectors, pool.vectors, transpose_b=True),
    )
    same = (cosines > _ALIKE) | ((acts[:, :, None] == acts[:, None]) & ((acts != 1)[:, None] | (cosines > _UNLIKE)))
    # A blank loses to all that is complete. Of equals, the stored reply comes first.
    merits = confidence - tf.cast(pool.faults > 0, tf.float32) - 1e-4 * np.arange(confidence.shape[1], dtype=np.float32)
    places, filled = [], []
    for _ in range(PLACES):
        places.append(best := tf.argmax(tf.where(allowed, merits, -9.0), 1, tf.int32))
        filled.append(tf.reduce_any(allowed, 1))
        allowed &= ~tf.gather(same, best, batch_dims=1) & (tf.range(confidence.shape[1]) != best[:, None])
    return tf.stack(places, 1), tf.stack(filled, 1)
