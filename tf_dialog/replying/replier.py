"""From raw text to candidate replies, in the graph. Validation, tuning and the export's signatures all call this."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tf_dialog.decoding.beam_search import BeamSearch
from tf_dialog.decoding.loop import Request, take
from tf_dialog.decoding.rules import Rules, loop_tokens
from tf_dialog.decoding.search import Drafts, Search
from tf_dialog.generators.encoding import Encoding
from tf_dialog.generators.generator import Cache
from tf_dialog.keywords.predictor import KeywordPredictor
from tf_dialog.keywords.table import KeywordTable
from tf_dialog.layers.noise import Noise
from tf_dialog.models.model import DialogueModel
from tf_dialog.replying.censor import censor
from tf_dialog.replying.options import OPTION_SPECS, TEXT, Options
from tf_dialog.replying.settings import MOST_TOKENS, DecodingSettings
from tf_dialog.text.graph import GraphTokenizer, rewrite
from tf_dialog.text.sequences import History, Replies
from tf_dialog.text.tokenizer import BLANK, SPACES, Tokenizer

LIKELY_KEYWORDS = 4  # how many of them aboots_bf draws candidates around
_FEWEST_IN_A_HALF = 8


class Reading(NamedTuple):
    """B contexts, encoded."""

    cache: Cache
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
    encoding: Encoding  # [B]
    last_turns: tf.Tensor  # [B]
    contexts: tf.Tensor  # [B]


class Replier:
    def __init__(
        self, model: DialogueModel, tokenizer: Tokenizer, keywords: KeywordTable | None, settings: DecodingSettings
    ) -> None:
        self.model, self.settings = model, settings
        self.tokenizer = GraphTokenizer(tokenizer)
        self.predictor = KeywordPredictor(keywords) if keywords else None
        self._rules = Rules(tokenizer.pieces(), settings.banned_words, loop_tokens(tokenizer, model.vocabulary.counts))
        # Each is traced once, whatever the number of candidates.
        self.read = tf.function(self._read, input_signature=[TEXT], autograph=False)
        count = tf.TensorSpec([], tf.int32)
        self.sample = tf.function(self._sample, input_signature=[TEXT, OPTION_SPECS, count], autograph=False)

    def beam(self, contexts: tf.Tensor, options: Options) -> tuple[Candidates, tf.Tensor]:
        """The beam, best first, and its scores."""
        search = BeamSearch(self.settings.candidates, self.settings.length_penalty)
        found = self._write(contexts, options, lambda _: search, search.group)
        return found, search.score(found.log_probs, found.tokens.lengths)

    def likely_keywords(self, turns: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
        assert self.predictor is not None
        return self.predictor(turns, count)

    def _read(self, contexts: tf.Tensor) -> Reading:
        turns_read, max_tokens = self.model.generator.turns_read, self.model.settings.max_turn_tokens
        history, texts = self.tokenizer.history(contexts, max(turns_read, 2), max_tokens)
        last = tf.cumsum(history.dialogue_lengths) - 1
        recent = take(Replies(*history[:2]), tf.stack([last, last - tf.sign(history.dialogue_lengths - 1)], 1))
        last_turns = tf.gather(texts, last)
        noise = Noise(tf.strings.to_hash_bucket_fast(last_turns, 2**62))
        if turns_read == 1:
            turns, lengths = take(history[:2], last)
            history, last = History(turns, lengths, tf.ones_like(last)), tf.range(tf.size(last))
        return Reading(take(self.model.generator.prefill(history, noise), last), recent, last_turns, noise.seeds)

    def _sample(self, contexts: tf.Tensor, options: Options, count: tf.Tensor) -> Candidates:
        return self._write(contexts, options, functools.partial(options.sampler, self.settings), count)

    def _write(
        self, contexts: tf.Tensor, options: Options, search: Callable[[tf.Tensor], Search], count: int | tf.Tensor
    ) -> Candidates:
        """`search` gives the search for drafts that answer some rows."""
        reading, drafts = self.read(contexts), tf.range(tf.size(contexts) * count)
        rows = drafts // count
        group = search(rows).group
        slots = drafts % count // group  # A beam is one slot: its rows start alike.
        seeds = Noise(tf.gather(Noise(reading.seeds).fork(options.seed).seeds, rows)).fork(slots).seeds
        limits, forbidden = options.limits(self.settings), self._rules.forbid(*reading.recent)
        prefix, keywords = None, tf.fill(tf.shape(rows), "")
        if self.predictor:
            wanted = self._choose_keywords(reading, options, rows, slots)
            prefix, keywords = self.tokenizer.keywords(wanted, tf.gather(limits, rows), MOST_TOKENS)

        def write(drafts: tf.Tensor) -> Drafts:
            own, noise = tf.gather(rows, drafts), Noise(tf.gather(seeds, drafts))
            request = Request(
                search(own), noise, tf.reduce_max(limits), tf.gather(limits, own), prefix and take(prefix, drafts),
                rules=self._rules, forbidden=tf.gather(forbidden, own),
            )  # fmt: skip
            generator = self.model.generator
            cache = (generator.fan_out if self.settings.candidates > 1 else take)(reading.cache, own)
            return generator.write(generator.vary(cache, noise), request)

        tokens, lengths, log_probs, _ = _in_halves(write, drafts, group)
        tokens = tokens[:, : tf.reduce_max(lengths)]
        texts = self.tokenizer.text(tokens)
        clean, encoding = censor(texts, self.settings.banned_words), self.model.generator.encoding(reading.cache)
        written = Replies(tokens, lengths)
        return Candidates(clean, keywords, clean != texts, written, log_probs, encoding, reading.last_turns, contexts)

    def _choose_keywords(self, reading: Reading, options: Options, rows: tf.Tensor, slots: tf.Tensor) -> tf.Tensor:
        """[B * K] the caller's keyword, or else the model's: seq2bf's best; for aboots_bf, several, and none."""
        chosen = tf.gather(options.keyword, rows)
        if self.settings.predict_keywords:
            likely, _ = self.likely_keywords(reading.last_turns, LIKELY_KEYWORDS)
            own = tf.gather(likely[:, 0], rows)
            if self.model.mixes_keywords:
                in_turn = tf.gather_nd(likely, tf.stack([rows, slots // 2 % LIKELY_KEYWORDS], 1))
                own = tf.where(slots % 2 == 0, in_turn, "")
            chosen = tf.where(tf.gather(tf.strings.regex_full_match(options.keyword, f"{BLANK}*"), rows), own, chosen)
        tidy = rewrite(chosen, SPACES)
        return tf.where(censor(tidy, self.settings.banned_words) == tidy, chosen, "")


def _in_halves(write: Callable[[tf.Tensor], Drafts], drafts: tf.Tensor, group: int) -> Drafts:
    """Decoding is a chain of small steps that keeps one core busy, so many drafts are written as two chains."""
    write = tf.function(write, input_signature=[tf.TensorSpec([None], tf.int32)], autograph=False)
    half = tf.size(drafts) // group // 2 * group

    def side_by_side() -> Drafts:
        return tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), write(drafts[:half]), write(drafts[half:]))

    return tf.cond(half < _FEWEST_IN_A_HALF, lambda: write(drafts), side_by_side)
