"""From raw text to candidate replies, in the graph. Validation, tuning and the export's signatures all call this."""

import re
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import History, Replies
from tf_dialog.data.tokenizer import BLANK, SPACES, Tokenizer
from tf_dialog.decoding.beam_search import BeamSearch
from tf_dialog.decoding.loop import Request, take
from tf_dialog.decoding.ranking import consensus
from tf_dialog.decoding.rules import Rules, loop_tokens
from tf_dialog.decoding.sampler import Sampler
from tf_dialog.decoding.search import Search
from tf_dialog.keywords.predictor import KeywordPredictor
from tf_dialog.keywords.table import KeywordTable
from tf_dialog.layers.noise import Noise
from tf_dialog.models.base import DialogueModel
from tf_dialog.models.generators import Encodings
from tf_dialog.serving.settings import MOST_TOKENS, MOST_TOP_K, DecodingSettings
from tf_dialog.serving.text import GraphTokenizer, rewrite

LIKELY_KEYWORDS = 4  # how many of them aboots_bf draws candidates around
TEXT, INT32, INT64, FLOAT = (tf.TensorSpec([None], dtype) for dtype in (tf.string, tf.int32, tf.int64, tf.float32))


class Reading(NamedTuple):
    """B contexts, encoded."""

    encodings: Encodings
    recent: Replies  # [B, 2, T] the last turn and the one before, which no reply may copy
    last_turns: tf.Tensor  # [B]
    seeds: tf.Tensor  # [B] a hash of the last turn, so that contexts do not share their luck


class Options(NamedTuple):
    """What a caller can set, each `[B]`. A negative number, or NaN, stands for the export's setting."""

    keyword: tf.Tensor
    seed: tf.Tensor
    temperature: tf.Tensor
    top_k: tf.Tensor
    top_p: tf.Tensor
    max_tokens: tf.Tensor

    @classmethod
    def for_contexts(cls, contexts: tf.Tensor, **given: object) -> "Options":
        values = {"keyword": "", "seed": 0} | given
        return cls(
            *(
                tf.broadcast_to(tf.convert_to_tensor(values.get(name, -1), spec.dtype), tf.shape(contexts))
                for name, spec in zip(cls._fields, OPTION_SPECS, strict=True)
            )
        )


OPTION_SPECS = Options(TEXT, INT64, FLOAT, INT32, FLOAT, INT32)


class Candidates(NamedTuple):
    """K replies to each of B contexts; each is `[B * K]` unless noted."""

    texts: tf.Tensor
    keywords: tf.Tensor
    censored: tf.Tensor  # whether a banned word had to be cut out
    tokens: Replies  # [B * K, T]
    log_probs: tf.Tensor
    context: tf.Tensor  # [B * K, H]


class Replier:
    def __init__(
        self, model: DialogueModel, tokenizer: Tokenizer, keywords: KeywordTable | None, settings: DecodingSettings
    ) -> None:
        self.model, self.settings = model, settings
        self.tokenizer = GraphTokenizer(tokenizer)
        self.predictor = KeywordPredictor(keywords) if keywords else None
        counts = model.vocabulary.counts
        banned = [" ".join(word.split()) for word in settings.banned_words]
        self._rules = Rules(tokenizer.pieces(), banned, loop_tokens(tokenizer, counts))
        self._banned = "(?i)" + "|".join(map(_whole_word, banned)) if banned else ""
        self._bits = -np.log2((counts + 1) / (counts + 1).sum()).astype(np.float32)
        # Each is traced once, whatever the number of candidates.
        self.read = tf.function(self._read, input_signature=[TEXT], autograph=False)
        self.sample = tf.function(
            self._sample, input_signature=[TEXT, OPTION_SPECS, tf.TensorSpec([], tf.int32)], autograph=False
        )

    def beam(self, contexts: tf.Tensor, options: Options) -> tuple[Candidates, tf.Tensor]:
        """The beam, best first, and its scores."""
        search = BeamSearch(self.settings.candidates, self.settings.length_penalty)
        found = self._write(contexts, options, search, search.group)
        return found, search.score(found.log_probs, found.tokens.lengths)

    def features(self, found: Candidates, count: int, names: list[str]) -> dict[str, tf.Tensor]:
        """What candidates are ranked by, each `[B, K]`."""
        tokens, lengths = found.tokens
        grouped = Replies(tf.reshape(tokens, [-1, count, tf.shape(tokens)[1]]), tf.reshape(lengths, [-1, count]))
        real = tf.sequence_mask(lengths, tf.shape(tokens)[1], tf.float32)
        measures = {
            "consensus": lambda: consensus(grouped, tf.constant(self._bits)),
            "likelihood": lambda: found.log_probs / tf.cast(lengths, tf.float32),
            "discriminator": lambda: self.model.judge(found.context, found.tokens),
            "information": lambda: tf.reduce_sum(tf.gather(self._bits, tokens) * real, 1) / tf.reduce_sum(real, 1),
            "length": lambda: tf.math.log(tf.cast(lengths, tf.float32)),
        }
        return {name: tf.reshape(measures[name](), [-1, count]) for name in names}

    def likely_keywords(self, turns: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
        assert self.predictor is not None
        return self.predictor(turns, count)

    def _read(self, contexts: tf.Tensor) -> Reading:
        turns_read, max_tokens = self.model.turns_read, self.model.settings.max_turn_tokens
        history, texts = self.tokenizer.history(contexts, max(turns_read, 2), max_tokens)
        last = tf.cumsum(history.dialogue_lengths) - 1
        recent = take(Replies(*history[:2]), tf.stack([last, last - tf.sign(history.dialogue_lengths - 1)], 1))
        last_turns = tf.gather(texts, last)
        noise = Noise(tf.strings.to_hash_bucket_fast(last_turns, 2**62))
        if turns_read == 1:
            turns, lengths = take(history[:2], last)
            history, last = History(turns, lengths, tf.ones_like(last)), tf.range(tf.size(last))
        return Reading(take(self.model.generator.encode(history, noise), last), recent, last_turns, noise.seeds)

    def _sample(self, contexts: tf.Tensor, options: Options, count: tf.Tensor) -> Candidates:
        temperature = _or_default(options.temperature, self.settings.temperature, 0, 100)
        top_k = tf.where(options.top_k == 0, MOST_TOP_K, _or_default(options.top_k, self.settings.top_k, 1, MOST_TOP_K))
        per_context = (
            tf.where(temperature == 0, 1, top_k),
            tf.maximum(temperature, 1e-4),
            _or_default(options.top_p, self.settings.top_p, 0, 1),
        )
        return self._write(
            contexts, options, Sampler(*take(per_context, tf.range(tf.size(contexts) * count) // count)), count
        )

    def _write(self, contexts: tf.Tensor, options: Options, search: Search, count: int | tf.Tensor) -> Candidates:
        reading, drafts = self.read(contexts), tf.range(tf.size(contexts) * count)
        rows, slots = drafts // count, drafts % count // search.group  # A beam is one slot: its rows start alike.
        noise = Noise(tf.gather(Noise(reading.seeds).fork(options.seed).seeds, rows)).fork(slots)
        limits = tf.gather(_or_default(options.max_tokens, self.settings.max_tokens, 1, MOST_TOKENS), rows)
        prefix, keywords = None, tf.fill(tf.shape(rows), "")
        if self.predictor:
            prefix, keywords = self.tokenizer.keywords(
                self._choose_keywords(reading, options, rows, slots), limits, MOST_TOKENS
            )
        forbidden = tf.gather(self._rules.forbid(*reading.recent), rows)
        request = Request(search, noise, tf.reduce_max(limits), limits, prefix, rules=self._rules, forbidden=forbidden)
        encodings = self.model.vary(take(reading.encodings, rows), noise)
        tokens, lengths, log_probs, _ = self.model.generator.write(encodings, request)
        tokens = tokens[:, : tf.reduce_max(lengths)]
        texts = self.tokenizer.text(tokens)
        clean = texts
        if self._banned:  # The rules miss a word that is written backward, or in very many tokens.
            cut = rewrite(texts, [(self._banned, "")])
            clean = tf.where(cut == texts, texts, rewrite(cut, [*SPACES, (r"^[\pP ]*$", "…")]))
        return Candidates(clean, keywords, clean != texts, Replies(tokens, lengths), log_probs, encodings[0].context)

    def _choose_keywords(self, reading: Reading, options: Options, rows: tf.Tensor, slots: tf.Tensor) -> tf.Tensor:
        """[B * K] the caller's keyword, or else the model's: seq2bf's best; for aboots_bf, several, and none."""
        chosen = tf.gather(options.keyword, rows)
        if self.settings.predict_keywords:
            likely, _ = self.likely_keywords(reading.last_turns, LIKELY_KEYWORDS)
            own = tf.gather(likely[:, 0], rows)
            if self.model.settings.model == "aboots_bf":
                own = tf.where(
                    slots % 2 == 0, tf.gather_nd(likely, tf.stack([rows, slots // 2 % LIKELY_KEYWORDS], 1)), ""
                )
            chosen = tf.where(tf.gather(tf.strings.regex_full_match(options.keyword, f"{BLANK}*"), rows), own, chosen)
        if self._banned:
            chosen = tf.where(rewrite(tidy := rewrite(chosen, SPACES), [(self._banned, "")]) == tidy, chosen, "")
        return chosen


def _or_default(option: tf.Tensor, default: float, least: float, most: float) -> tf.Tensor:
    return tf.clip_by_value(tf.where(option >= 0, option, default), least, most)


def _whole_word(word: str) -> str:
    start, end = (r"\b" if re.match(r"\w", edge, re.ASCII) else "" for edge in (word[0], word[-1]))
    return start + "".join(c if c.isalnum() else rf"\x{{{ord(c):x}}}" for c in word) + end
