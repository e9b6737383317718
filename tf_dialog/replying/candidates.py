"""From raw text to candidate replies, in the graph. Validation, tuning and the export's signatures all call this."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from tf_dialog.data.preparation import Prepared
from tf_dialog.decoding.beam_search import BeamSearch
from tf_dialog.decoding.loop import Request, take
from tf_dialog.decoding.rules import Rules, loop_tokens
from tf_dialog.decoding.search import Drafts, Search
from tf_dialog.keywords.predictor import KeywordPredictor
from tf_dialog.keywords.table import KeywordTable
from tf_dialog.layers.noise import Noise
from tf_dialog.models.model import DialogueModel
from tf_dialog.replying.completion import Completion
from tf_dialog.replying.guards import Guards, Unchecked
from tf_dialog.replying.options import OPTION_SPECS, Options
from tf_dialog.replying.reading import CONTEXT_SPECS, Contexts, Reader, Reading
from tf_dialog.replying.settings import MOST_TOKENS, DecodingSettings
from tf_dialog.text.graph import rewrite
from tf_dialog.text.sequences import Replies
from tf_dialog.text.spacing import BLANK, SPACES
from tf_dialog.text.tokenizer import EOS

LIKELY_KEYWORDS = 4  # how many of them aboots_bf draws candidates around
_FEWEST_IN_A_HALF = 8


class Candidates(NamedTuple):
    """K replies to each of B contexts; each is `[B * K]` unless noted."""

    texts: tf.Tensor
    keywords: tf.Tensor
    faults: tf.Tensor
    tokens: Replies  # [B * K, T]
    log_probs: tf.Tensor
    words: Replies  # [B, K, T]
    heard: Replies  # [B, F, S] the words of the latest turns
    reading: Reading  # [B]


class CandidateSource:
    """Writes candidates, and has the guards check them."""

    def __init__(
        self, model: DialogueModel, data: Prepared, keywords: KeywordTable | None, settings: DecodingSettings
    ) -> None:
        self.model, self.settings, self.reader = model, settings, Reader(model, data)
        self.tokenizer = self.reader.tokenizer
        self.predictor = KeywordPredictor(keywords) if keywords else None
        self.guards = Guards.fit(self.reader.masker, data, settings, pretrained=bool(model.bases.generator))
        self._rules = Rules(
            data.tokenizer.pieces(), loop_tokens(data.tokenizer, data.counts), data.corpus("train").tokens
        )
        self._completion = Completion(self.tokenizer, data.tokenizer.pieces(), data.counts)
        # It is traced once, whatever the number of candidates.
        count = tf.TensorSpec([], tf.int32)
        self.sample = tf.function(self._sample, input_signature=[CONTEXT_SPECS, OPTION_SPECS, count], autograph=False)

    def beam(self, contexts: Contexts, options: Options) -> tuple[Candidates, tf.Tensor]:
        """The beam, best first, and its scores."""
        search = BeamSearch(self.settings.candidates, self.settings.length_penalty)
        found = self._write(contexts, options, lambda *_: search, search.group)
        return found, search.score(found.log_probs, found.tokens.lengths)

    def complete(self, contexts: Contexts, options: Options) -> Candidates:
        """Samples that go on from `contexts.typed`."""
        search = functools.partial(options.sampler, self.settings)
        return self._write(contexts, options, search, self.settings.candidates, completing=True)

    def likely_keywords(self, turns: tf.Tensor, count: int) -> tuple[tf.Tensor, tf.Tensor]:
        assert self.predictor is not None
        return self.predictor(turns, count)

    def _sample(self, contexts: Contexts, options: Options, count: tf.Tensor) -> Candidates:
        return self._write(contexts, options, functools.partial(options.sampler, self.settings), count)

    def _write(
        self,
        contexts: Contexts,
        options: Options,
        search: Callable[[tf.Tensor, tf.Tensor], Search],
        count: int | tf.Tensor,
        *,
        completing: bool = False,
    ) -> Candidates:
        """`search` gives the search for drafts that answer some rows, in some slots."""
        reading, drafts = self.reader.read(contexts), tf.range(tf.size(contexts.texts) * count)
        rows = drafts // count
        group = search(rows, drafts).group
        # A beam is one slot: its rows start alike. So do greedy drafts, of which there is but one to be had.
        slots = tf.where(tf.gather(options.greedy(self.settings), rows), 0, drafts % count // group)
        seeds = Noise(tf.gather(Noise(reading.seeds).fork(options.seed).seeds, rows)).fork(slots).seeds
        limits = options.limits(self.settings)
        prefix, openings, keywords, steered = None, None, tf.fill(tf.shape(rows), ""), rows < 0
        if completing:
            typed, _ = start = self._completion(reading.typed)
            (prefix, openings), limits = take(start, rows), limits + typed.lengths
        elif self.predictor:
            steered = tf.gather(~tf.strings.regex_full_match(options.keyword, f"{BLANK}*"), rows)
            own = self._choose_keywords(reading.conversations.turns[:, 0], rows, slots)
            wanted = tf.where(steered, tf.gather(options.keyword, rows), own)
            wanted = tf.where(self.guards.bans(rewrite(wanted, SPACES)), "", wanted)
            prefix, keywords = self.tokenizer.keywords(wanted, tf.gather(limits, rows), MOST_TOKENS)

        def write(drafts: tf.Tensor) -> Drafts:
            own, noise = tf.gather(rows, drafts), Noise(tf.gather(seeds, drafts))
            request = Request(
                search(own, tf.gather(slots, drafts)), noise,
                tf.reduce_max(limits), tf.gather(limits, own), prefix and take(prefix, drafts),
                openings=take(openings, drafts), rules=self._rules,
            )  # fmt: skip
            generator = self.model.generator
            cache = (generator.fan_out if self.settings.candidates > 1 else generator.select)(reading.cache, own)
            return (generator.complete if completing else generator.write)(generator.vary(cache, noise), request)

        found = _in_halves(write, drafts, group) if self.model.generator.small_steps else write(drafts)
        tokens = Replies(found.tokens[:, : tf.reduce_max(found.lengths)], found.lengths)
        finished = tf.reduce_any(tokens.tokens == EOS, 1)
        written = Unchecked(self.tokenizer.text(tokens.tokens), keywords, finished, found.log_probs)
        texts, faults, own_words, turns_words = self.guards.check(written, rows, reading.conversations, steered)
        words = own_words.padded(tf.size(contexts.texts), count)
        heard = turns_words.padded(*tf.unstack(tf.shape(reading.conversations.turns)))
        return Candidates(texts, keywords, faults, tokens, found.log_probs, words, heard, reading)

    def _choose_keywords(self, last_turns: tf.Tensor, rows: tf.Tensor, slots: tf.Tensor) -> tf.Tensor:
        """[B * K] seq2bf's best keyword; for aboots_bf, several, and none."""
        if not self.settings.predict_keywords:
            return tf.fill(tf.shape(rows), "")
        likely, _ = self.likely_keywords(last_turns, LIKELY_KEYWORDS)
        if not self.model.mixes_keywords:
            return tf.gather(likely[:, 0], rows)
        return tf.where(slots % 2 == 0, tf.gather_nd(likely, tf.stack([rows, slots // 2 % LIKELY_KEYWORDS], 1)), "")


def _in_halves(write: Callable[[tf.Tensor], Drafts], drafts: tf.Tensor, group: int) -> Drafts:
    """Decoding is a chain of small steps that keeps one core busy, so many drafts are written as two chains."""
    write = tf.function(write, input_signature=[tf.TensorSpec([None], tf.int32)], autograph=False)
    half = tf.size(drafts) // group // 2 * group

    def side_by_side() -> Drafts:
        return tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), write(drafts[:half]), write(drafts[half:]))

    return tf.cond(half < _FEWEST_IN_A_HALF, lambda: write(drafts), side_by_side)
