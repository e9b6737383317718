"""Up to three suggestions that differ in what they do, each with a confidence; or none."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.preparation import Prepared
from tf_dialog.layers.noise import Noise
from tf_dialog.replying.calibration import Calibration
from tf_dialog.replying.candidates import CandidateSource
from tf_dialog.replying.completion import MOST_TYPED_TOKENS
from tf_dialog.replying.familiarity import Familiarity
from tf_dialog.replying.guards import Fault, Unchecked
from tf_dialog.replying.meanings import Meanings
from tf_dialog.replying.options import Options
from tf_dialog.replying.ranking import echo
from tf_dialog.replying.reading import CONTEXT_SPECS, Contexts, Reading
from tf_dialog.replying.settings import MOST_TOKENS
from tf_dialog.replying.stored import StoredReplies, past_replies
from tf_dialog.replying.tuning import Exchanges, in_calls
from tf_dialog.replying.words import WORD_IDS, Words
from tf_dialog.scorers.scorer import Pairs
from tf_dialog.text.graph import earliest, rewrite, valid
from tf_dialog.text.placeholders import KINDS
from tf_dialog.text.sequences import Replies

PLACES = 3
WRITTEN, APPROVED, PAST = "written", "approved", "past"
_RETRIEVED = {APPROVED: 4, PAST: 2}
_QUERIES = 3  # the likeliest written candidates, by which stored replies are found
_UNLIKE, _ALIKE = 0.3, 0.75  # cosines below which two texts say different things, and above which the same
_CLOSER_THAN = 0.9  # A suggestion is right if it is closer to what was sent than this share of the desk's replies are.
_ASKS = "(?s).*[?？].*"
_DECLINES = r"(?is).*\b(?:sorry|unfortunately|afraid|unable|cannot|can't|couldn't|could not|not able)\b.*"


class Pool(NamedTuple):
    """All C candidates for each of B contexts, source after source."""

    texts: tf.Tensor  # [B, C] as they are shown
    faults: tf.Tensor  # [B, C]
    vectors: tf.Tensor  # [B, C, D]
    features: tf.Tensor  # [B, C, F]
    familiar: tf.Tensor  # [B]


class Suggester:
    def __init__(self, source: CandidateSource, data: Prepared, approved: Sequence[str], top_k: int) -> None:
        """It is calibrated on the validation data."""
        settings, self._source, self._top_k = source.settings, source, top_k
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
        self._calibration = Calibration()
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
        parts = []
        for name, size in self._counts.items():
            texts = tf.reshape(self._stored[name].nearest(queries, contexts.typed, size), [-1])
            parts.append((*self._judge(name, texts, tf.range(rows * size) // size, reading), size))
        parts.append(
            (found.texts, found.faults, tf.reshape(drafts, [-1, drafts.shape[2]]), found.tokens, found.log_probs, count)
        )

        columns, scorer = [], source.model.scorer
        for texts, faults, vectors, tokens, log_probs, size in parts:
            vectors = by_context(vectors, size)
            others = tf.reduce_sum(tf.matmul(vectors, drafts, transpose_b=True), 2) - float(texts is found.texts)
            features = [
                by_context(tf.maximum(log_probs / tf.cast(tokens.lengths, tf.float32), -5.0), size),
                by_context(tf.maximum(log_probs / 10, -5.0), size),
                scorer.score(Pairs(reading.encoding, tokens)) if scorer else tf.zeros([rows, size]),
                others / max(count - (texts is found.texts), 1),
                echo(Words.of(texts).padded(rows, size), found.heard, WORD_IDS) ** 2,
                by_context(tf.cast(faults == int(Fault.HAS_A_BLANK), tf.float32), size),
            ]
            columns.append((by_context(texts, size), by_context(faults, size), vectors, tf.stack(features, 2)))
        joined = (tf.concat(column, 1) for column in zip(*columns, strict=True))
        return Pool(*joined, familiar=self._familiarity(reading.conversations.turns[:, 0]))  # type: ignore[misc]

    def _judge(
        self, name: str, texts: tf.Tensor, rows: tf.Tensor, reading: Reading
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor, Replies, tf.Tensor]:
        """Stored `texts [n]` as they are shown, their faults, vectors, tokens and log-probabilities."""
        source, own = self._source, self._source.reader.select(reading, rows)
        learned = rewrite(texts, [(rf"\[({'|'.join(KINDS)})\]", r"[\11]")])  # A blank is read as a placeholder.
        tokens, noise, generator = (
            source.tokenizer.replies(learned, MOST_TOKENS // 4),
            Noise(own.seeds),
            source.model.generator,
        )
        log_probs = generator.log_probs(generator.vary(own.cache, noise), tokens, noise)
        if name == APPROVED:  # The business stands behind its words and figures.
            shown, faults = texts, tf.zeros_like(rows)
        else:
            unchecked = Unchecked(
                source.tokenizer.text(tokens.tokens),
                tf.fill(tf.shape(rows), ""),
                tokens.lengths <= MOST_TOKENS // 4,
                log_probs,
            )
            shown, faults, *_ = source.guards.check(unchecked, rows, reading.conversations, rows < 0)
            # One that needs a blank was the answer to other facts.
            faults = tf.where(faults == int(Fault.HAS_A_BLANK), int(Fault.LOST_A_WORD), faults)
        return shown, tf.where(texts == "", int(Fault.CUT_OFF), faults), self._meanings(learned), tokens, log_probs

    def _usable(self, pool: Pool) -> tf.Tensor:
        return ((pool.faults == int(Fault.NONE)) | (pool.faults == int(Fault.HAS_A_BLANK))) & self._offered

    def _confidence(self, pool: Pool) -> tf.Tensor:
        """An approved reply may be worded as the model never saw, so it shares in that of drafts that mean the same."""
        own, written = self._calibration.confidence(pool.features), np.float32(self._sources == WRITTEN)
        alike = (tf.matmul(pool.vectors, pool.vectors, transpose_b=True) - _UNLIKE) / (_ALIKE - _UNLIKE)
        shared = tf.reduce_max(tf.clip_by_value(alike, 0, 1) * (own * written)[:, None], 2)
        return tf.where(self._sources == APPROVED, tf.maximum(own, shared), own)

    def _calibrate(self, exchanges: Exchanges, precision: float) -> dict[str, Any]:
        pools = [self._pool(part) for part in in_calls(exchanges.contexts)]
        pool = Pool(*(tf.concat(column, 0) for column in zip(*pools, strict=True)))
        sent = self._meanings.of_list(exchanges.replies)
        bars = np.minimum(np.quantile(sent @ sent.T, _CLOSER_THAN, axis=1), _ALIKE)
        right = np.einsum("bcd,bd->bc", pool.vectors, sent) >= bars[:, None]
        whole = pool.faults.numpy() <= Fault.HAS_A_BLANK
        calibration = Calibration.fit(pool.features.numpy(), right, whole & (self._sources != APPROVED), precision)
        self._calibration = calibration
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
