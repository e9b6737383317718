"""From raw text to candidate replies, in the graph. Validation, tuning and the export's signatures all call this."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import History, Replies
from tf_dialog.data.tokenizer import BLANK, SPACES, Tokenizer
from tf_dialog.decoding.beam_search import BeamSearch
from tf_dialog.decoding.loop import Request, take
from tf_dialog.decoding.ranking import consensus
from tf_dialog.decoding.rules import Rules, loop_tokens
from tf_dialog.decoding.search import Search
from tf_dialog.keywords.predictor import KeywordPredictor
from tf_dialog.keywords.table import KeywordTable
from tf_dialog.layers.noise import Noise
from tf_dialog.models.base import DialogueModel
from tf_dialog.models.encoders import Encoding
from tf_dialog.models.generators import Encodings
from tf_dialog.serving.censor import censor
from tf_dialog.serving.options import OPTION_SPECS, TEXT, Options
from tf_dialog.serving.settings import MOST_TOKENS, DecodingSettings
from tf_dialog.serving.text import GraphTokenizer, rewrite

LIKELY_KEYWORDS = 4  # how many of them aboots_bf draws candidates around


class Reading(NamedTuple):
    """B contexts, encoded."""

    encodings: Encodings
    recent: Replies  # [B, 2, T] the last turn and the one before, which no reply may copy
    last_turns: tf.Tensor  # [B]
    seeds: tf.Tensor  # [B] a hash of the last turn, so that contexts do not share their luck


class Candidates(NamedTuple):
    """K replies to each of B contexts; each is `[B * K]` unless noted."""

    texts: tf.Tensor
    keywords: tf.Tensor
    censored: tf.Tensor  # whether a banned word had to be cut out
    tokens: Replies  # [B * K, T]
    log_probs: tf.Tensor
    encoding: Encoding


class Replier:
    def __init__(
        self, model: DialogueModel, tokenizer: Tokenizer, keywords: KeywordTable | None, settings: DecodingSettings
    ) -> None:
        self.model, self.settings = model, settings
        self.tokenizer = GraphTokenizer(tokenizer)
        self.predictor = KeywordPredictor(keywords) if keywords else None
        counts = model.vocabulary.counts
        self._rules = Rules(tokenizer.pieces(), settings.banned_words, loop_tokens(tokenizer, counts))
        self._bits = -np.log2((counts + 1) / (counts + 1).sum()).astype(np.float32)
        # Each is traced once, whatever the number of candidates.
        self.read = tf.function(self._read, input_signature=[TEXT], autograph=False)
        count = tf.TensorSpec([], tf.int32)
        self.sample = tf.function(self._sample, input_signature=[TEXT, OPTION_SPECS, count], autograph=False)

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
            "discriminator": lambda: self.model.judge(found.encoding, found.tokens),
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
        rows = tf.range(tf.size(contexts) * count) // count
        return self._write(contexts, options, options.sampler(self.settings, rows), count)

    def _write(self, contexts: tf.Tensor, options: Options, search: Search, count: int | tf.Tensor) -> Candidates:
        reading, drafts = self.read(contexts), tf.range(tf.size(contexts) * count)
        rows, slots = drafts // count, drafts % count // search.group  # A beam is one slot: its rows start alike.
        noise = Noise(tf.gather(Noise(reading.seeds).fork(options.seed).seeds, rows)).fork(slots)
        limits = tf.gather(options.limits(self.settings), rows)
        prefix, keywords = None, tf.fill(tf.shape(rows), "")
        if self.predictor:
            wanted = self._choose_keywords(reading, options, rows, slots)
            prefix, keywords = self.tokenizer.keywords(wanted, limits, MOST_TOKENS)
        forbidden = tf.gather(self._rules.forbid(*reading.recent), rows)
        request = Request(search, noise, tf.reduce_max(limits), limits, prefix, rules=self._rules, forbidden=forbidden)
        encodings = self.model.vary(take(reading.encodings, rows), noise)
        tokens, lengths, log_probs, _ = self.model.generator.write(encodings, request)
        tokens = tokens[:, : tf.reduce_max(lengths)]
        texts = self.tokenizer.text(tokens)
        clean = censor(texts, self.settings.banned_words)
        return Candidates(clean, keywords, clean != texts, Replies(tokens, lengths), log_probs, encodings[0])

    def _choose_keywords(self, reading: Reading, options: Options, rows: tf.Tensor, slots: tf.Tensor) -> tf.Tensor:
        """[B * K] the caller's keyword, or else the model's: seq2bf's best; for aboots_bf, several, and none."""
        chosen = tf.gather(options.keyword, rows)
        if self.settings.predict_keywords:
            likely, _ = self.likely_keywords(reading.last_turns, LIKELY_KEYWORDS)
            own = tf.gather(likely[:, 0], rows)
            if self.model.settings.model == "aboots_bf":
                in_turn = tf.gather_nd(likely, tf.stack([rows, slots // 2 % LIKELY_KEYWORDS], 1))
                own = tf.where(slots % 2 == 0, in_turn, "")
            chosen = tf.where(tf.gather(tf.strings.regex_full_match(options.keyword, f"{BLANK}*"), rows), own, chosen)
        tidy = rewrite(chosen, SPACES)
        return tf.where(censor(tidy, self.settings.banned_words) == tidy, chosen, "")
