"""A run's model as it will be served. Training validates this copy, and exports are written from it."""

import itertools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf

from tf_dialog.data.batches import Batcher
from tf_dialog.evaluation.metrics import measure
from tf_dialog.models.registry import build_served_model
from tf_dialog.models.settings import ModelSettings
from tf_dialog.serving.replier import Replier
from tf_dialog.serving.settings import DecodingSettings
from tf_dialog.serving.signatures import Signatures
from tf_dialog.serving.tuning import Exchanges, draw_replies, tune
from tf_dialog.serving.writer import write_version
from tf_dialog.training.run import Run
from tf_dialog.training.weights import assign, named_weights


class Served:
    def __init__(self, run: Run, decoding: DecodingSettings) -> None:
        self._run, settings, data = run, run.settings(ModelSettings), run.data
        self.model = build_served_model(settings, data.tokenizer.vocabulary(data.counts))
        self.replier = Replier(self.model, data.tokenizer, run.keywords, decoding)
        self._batcher = Batcher(data.corpus("validation"), 64, settings.max_turns, settings.max_turn_tokens)
        self._log_probs = tf.function(self.model.call, input_signature=[self._batcher.spec], autograph=False)

    def load(self, weights: Mapping[str, Any]) -> None:
        assign(named_weights(self.model), weights)

    def validate(self, replies: int) -> tuple[dict[str, float], list[tuple[str, str, str]]]:
        """Perplexity by the full softmax, the figures of single unranked replies, and a few of those."""
        batches = list(itertools.islice(self._batcher.epoch(), math.ceil(replies / 64)))
        loss = -sum(self._log_probs(batch).numpy().sum() for batch in batches) / sum(b.total_tokens for b in batches)
        contexts, queries, true = Exchanges.sample(self._run.data.dialogues("validation"), math.ceil(replies / 8))
        settings = self.replier.settings
        drawn = draw_replies(self.replier, contexts, top_k=1 if settings.search == "beam" else settings.top_k or 10)
        figures = {"perplexity": math.exp(loss if loss < 99 else 99), **measure(drawn, true, queries)}
        return figures, list(zip(contexts, drawn, true, strict=True))[:: max(1, len(drawn) // 8)]

    def signatures(self) -> Signatures:
        """With top k and the ranking tuned for the weights now loaded."""
        exchanges = Exchanges.sample(self._run.data.dialogues("validation"), self.replier.settings.tuning_replies)
        return Signatures(self.replier, tune(self.replier, exchanges))

    def export_best(self, export_dir: Path) -> dict[str, Any]:
        """Writes the best checkpoint as a new version, and says what went into it."""
        state, arrays = self._run.checkpoints.best()
        self.load(arrays)
        del arrays
        signatures = self.signatures()
        return {
            "export": str(write_version(signatures, export_dir)),
            "best_step": state["step"],
            **state["figures"],
            "top_k": signatures.tuning.top_k,
            "ranking_weights": signatures.tuning.weights,
        }
