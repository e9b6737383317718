"""A run's model as it will be served. Training validates this copy, and exports are written from it."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import Batch
from tf_dialog.data.corpus import Corpus
from tf_dialog.exporting.signatures import Signatures
from tf_dialog.exporting.writer import write_version
from tf_dialog.layers.noise import Noise
from tf_dialog.models.registry import build_served_model
from tf_dialog.models.settings import ModelSettings
from tf_dialog.models.weights import assign, named_weights
from tf_dialog.replying.candidates import CandidateSource
from tf_dialog.replying.ranker import Ranker
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.replying.suggester import Suggester
from tf_dialog.replying.tuning import Exchanges, best_top_k, draw_replies
from tf_dialog.runs.run import Run
from tf_dialog.text.metrics import measure, words

_BATCH_SIZE = 64
_PREVIEW_REPLIES = 512


class InferenceModel:
    def __init__(self, run: Run, decoding: DecodingSettings) -> None:
        self._run, self._decoding, settings, data = run, decoding, run.settings(ModelSettings), run.data
        self.model = build_served_model(settings, data.tokenizer.vocabulary(data.counts), run.bases)
        self.model.load_bases(data.tokenizer)
        self._spec = self.model.batcher(data.corpus("validation"), _BATCH_SIZE).spec
        self._log_probs = tf.function(self.model.call, input_signature=[self._spec], autograph=False)

    def load(self, weights: Mapping[str, Any]) -> None:
        assign(named_weights(self.model), weights)
        for layer in filter(None, [self.model.generator, self.model.scorer]):
            layer.fold()

    def validate(self, replies: int) -> tuple[dict[str, float], list[tuple[str, str, str]]]:
        """Perplexity by the full softmax, the figures of single unranked replies, and a few of those."""
        figures = self.perplexities(self._run.data.corpus("validation"), replies)
        contexts, queries, true = Exchanges.sample(self._run.data.dialogues("validation"), math.ceil(replies / 8))
        top_k = 1 if self._decoding.search == "beam" else self._decoding.top_k or 10
        drawn = draw_replies(self._source, contexts, top_k=top_k)
        shown = list(zip((context.text for context in contexts), drawn, true, strict=True))
        return figures | measure(drawn, true, queries), shown[:: max(1, len(drawn) // 8)]

    def perplexities(self, corpus: Corpus, replies: int) -> dict[str, float]:
        """A token and a word, on about so many replies. A reply's end counts as a word."""
        batches, decode = list(self._batches(corpus, replies)), self._run.data.tokenizer.decode
        loss = -sum(self._log_probs(batch).numpy().sum() for batch in batches)
        said = sum(len(words(decode(own))) + 1 for b in batches for own, size in zip(*b.replies, strict=True) if size)
        counts = {"perplexity": sum(batch.total_tokens for batch in batches), "word_perplexity": said}
        return {name: math.exp(loss / count if loss / count < 99 else 99) for name, count in counts.items()}

    def signatures(self, approved: Sequence[str] = ()) -> Signatures:
        """With the search, top k and the confidence of suggestions fitted to the weights now loaded."""
        self._fit_previews()
        self.__dict__.pop("_source", None)  # Any that validation traced has no preview.
        source, data, decoding = self._source, self._run.data, self._decoding
        top_k = decoding.top_k or best_top_k(
            source, Exchanges.sample(data.dialogues("validation"), decoding.tuning_replies)
        )
        ranker = Ranker(self.model, decoding, data.corpus("train").tokens)
        return Signatures(source, ranker, Suggester(source, ranker, data, approved, top_k), top_k)

    def export_best(self, export_dir: Path, approved: Sequence[str] = ()) -> dict[str, Any]:
        """Writes the best checkpoint as a new version, and says what went into it."""
        state, arrays = self._run.checkpoints.best()
        self.load(arrays)
        del arrays
        signatures = self.signatures(approved)
        return {
            "export": str(write_version(signatures, export_dir)),
            "best_step": state["step"],
            **state["figures"],
            "top_k": signatures.top_k,
            "ranking_weights": signatures.ranker.weights,
            "suggestions": signatures.suggester.figures,
            "preview_rank": self.preview_rank,
        }

    @property
    def preview_rank(self) -> int | None:
        """None if the search is exact."""
        preview = self.model.generator.outputs[0].preview
        return None if preview is None else preview.rank

    @functools.cached_property
    def _source(self) -> CandidateSource:
        return CandidateSource(self.model, self._run.data, self._run.keywords, self._decoding)

    def _batches(self, corpus: Corpus, replies: int) -> Iterator[Batch]:
        for batch in self.model.batcher(corpus, _BATCH_SIZE).epoch():
            yield batch
            if (replies := replies - batch.total_replies) <= 0:
                return

    def _fit_previews(self) -> None:
        model = self.model

        @tf.function(input_signature=[self._spec], autograph=False)
        def states(batch: Batch) -> list[tf.Tensor]:
            noise = Noise(batch.seeds)
            cache = model.generator.vary(model.generator.prefill(batch.history, noise), noise)
            passes = model.generator.teacher_force(cache, batch.replies, noise)
            return [run.states[run.layout.weights > 0] for run in passes]

        seen = functools.cache(
            lambda: list(
                zip(*map(states, self._batches(self._run.data.corpus("validation"), _PREVIEW_REPLIES)), strict=True)
            )
        )
        for i, output in enumerate(model.generator.outputs):
            own = functools.partial(lambda i: np.concatenate(seen()[i]), i) if self._decoding.preview else None
            output.fit_preview(own, model.vocabulary.counts, self._decoding.candidates)
