"""Validation perplexity after a short training at each of several learning rates, for each model.

python -m benchmarks.learning_rates --run_dir=runs/mine
"""

import dataclasses
from pathlib import Path
from typing import Any

from tf_dialog import cli
from tf_dialog.models.schedule import Schedule, ScheduleSettings, ScheduleState
from tf_dialog.models.settings import MODELS, ModelSettings
from tf_dialog.runs.run import Run
from tf_dialog.runtime import start_tensorflow
from tf_dialog.settings import Settings, setting

_BATCH_SIZE, _VALIDATION_STEPS = 32, 60


@dataclasses.dataclass(frozen=True)
class RateSettings(Settings):
    """Benchmark"""

    run_dir: str = setting("runs/default", "The run whose data and sizes are used.")
    models: tuple[str, ...] = setting(MODELS, "Which to try. Adversarial ones learn by likelihood alone.")
    rates: tuple[str, ...] = setting(("0.002", "0.004", "0.008", "0.016"), "The highest learning rate of each trial.")
    steps: int = setting(400, "How long each trial is.", least=1)


def perplexities(run: Run, name: str, settings: RateSettings) -> dict[str, float]:
    """Every trial starts from the same weights, and sees the same batches."""
    start_tensorflow(training=True)
    import keras

    from tf_dialog.data.batches import Batcher
    from tf_dialog.models.registry import build_model
    from tf_dialog.models.weights import assign, named_variables

    keras.utils.set_random_seed(0)
    shape = ModelSettings.from_dict(run.flags | {"model": name, "score_halves": False})
    model = build_model(shape, run.data.tokenizer.vocabulary(run.data.counts))
    model.compile()
    model.warming_up = True
    model.make_train_function()
    training, validation = (
        Batcher(run.data.corpus(split), _BATCH_SIZE, shape.max_turns, shape.max_turn_tokens, padded=model.jit_compile)
        for split in ("train", "validation")
    )
    start = {key: variable.numpy() for key, variable in named_variables(model).items()}
    schedule, found = Schedule(ScheduleSettings(max_steps=settings.steps)), {}
    for rate in settings.rates:
        assign(named_variables(model), start)
        batches = iter(training.dataset())
        for state in map(ScheduleState, range(settings.steps)):
            model.optimizer.learning_rate.assign(float(rate) * schedule.rate(state))
            model.progress.assign(schedule.progress(state))
            model.train_function(batches)
        held_out = validation.dataset().take(_VALIDATION_STEPS)
        found[rate] = round(model.evaluate(held_out, verbose=0, return_dict=True)["perplexity"], 1)
    return found


def main(flags: dict[str, Any]) -> None:
    settings = RateSettings.from_dict(flags)
    for name in settings.models:
        print(name, perplexities(Run.open(Path(settings.run_dir)), name, settings), flush=True)


if __name__ == "__main__":
    cli.run(main, RateSettings)
