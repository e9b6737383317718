"""How much a trained run's replies depend on its context vector.

Each validation reply is scored with its own vector, and then with that of another dialogue. The vector may do no more
than count turns, so one swap takes a vector from any turn, and a stricter one a vector from the same turn.
"""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from tf_dialog import cli
from tf_dialog.runs.run import Run
from tf_dialog.runtime import start_tensorflow
from tf_dialog.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class SwapSettings(Settings):
    """Benchmark"""

    run_dir: str = setting("runs/default", "A trained run. With --noattention --nocopy, the vector is all it reads.")


def donors(groups: np.ndarray) -> np.ndarray:
    """For each row, the row of its group that lies halfway round the group from it."""
    rows = np.arange(len(groups))
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group)
        rows[own] = np.roll(own, len(own) // 2)
    return rows


def perplexities(run: Run) -> dict[str, float]:
    """A token, by the full softmax, for the best checkpoint."""
    start_tensorflow()
    import tensorflow as tf

    from tf_dialog.data.batches import Batch, Batcher
    from tf_dialog.layers.noise import Noise
    from tf_dialog.models.registry import build_served_model
    from tf_dialog.models.settings import ModelSettings
    from tf_dialog.models.weights import assign, named_weights

    settings = run.settings(ModelSettings)
    model = build_served_model(settings, run.data.tokenizer.vocabulary(run.data.counts))
    assign(named_weights(model), run.checkpoints.best().arrays)
    batcher = Batcher(run.data.corpus("validation"), 64, settings.max_turns, settings.max_turn_tokens)
    generator, batches = model.generator, list(batcher.epoch())

    @tf.function(input_signature=[batcher.spec], autograph=False)
    def read(batch: Batch) -> tf.Tensor:
        return generator.encoding(generator.prefill(batch.history, Noise(batch.seeds))).context

    @tf.function(input_signature=[batcher.spec, tf.TensorSpec([None, settings.width])], autograph=False)
    def log_prob(batch: Batch, context: tf.Tensor) -> tf.Tensor:
        noise = Noise(batch.seeds)
        first, *rest = generator.prefill(batch.history, noise)
        cache = generator.vary((first._replace(context=context), *rest), noise)
        return tf.reduce_sum(generator.log_probs(cache, batch.replies, noise))

    contexts = np.concatenate([read(batch) for batch in batches])
    turns = np.concatenate([np.arange(length) for batch in batches for length in batch.history.dialogue_lengths])
    ends, tokens = np.cumsum([len(batch.seeds) for batch in batches]), sum(batch.total_tokens for batch in batches)
    swaps = {"own": np.arange(len(turns)), "any turn": donors(np.zeros_like(turns)), "same turn": donors(turns)}
    return {
        name: float(np.exp(-sum(map(log_prob, batches, np.split(contexts[rows], ends[:-1]), strict=True)) / tokens))
        for name, rows in swaps.items()
    }


def main(flags: dict[str, Any]) -> None:
    found = perplexities(Run.open(Path(SwapSettings.from_dict(flags).run_dir)))
    for name, perplexity in found.items():
        print(f"{name}: perplexity {perplexity:.1f} ({perplexity / found['own'] - 1:+.0%})")


if __name__ == "__main__":
    cli.run(main, SwapSettings)
