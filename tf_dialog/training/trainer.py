"""The training loop."""

import contextlib
import dataclasses
import functools
import math
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras

from tf_dialog.data.batches import Batcher
from tf_dialog.errors import UserError
from tf_dialog.exporting.served import Served
from tf_dialog.models.optimizer import FusedOptimizer
from tf_dialog.models.registry import build_model
from tf_dialog.models.settings import DeviceSettings, ModelSettings, OptimizerSettings
from tf_dialog.models.weights import assign, fitting, named_variables, named_weights
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.runs.run import Run
from tf_dialog.runs.settings import TrainingSettings
from tf_dialog.training.cluster import Cluster
from tf_dialog.training.monitor import Monitor
from tf_dialog.training.schedule import Schedule, State

_MOST_SKIPPED_IN_A_ROW = 20
_UNTIMED_STEPS = 3  # The first calls of a step function trace it and warm its kernels.


class Trainer:
    """Every worker takes the same steps. Only the chief validates, writes, and decides when to stop."""

    def __init__(self, run: Run, cluster: Cluster) -> None:
        self.run, self.cluster, self.settings = run, cluster, run.settings(TrainingSettings)
        self.schedule = Schedule(self.settings, run.data.summary["replies"]["train"])
        self.checkpoints, shape, descent = run.checkpoints, run.settings(ModelSettings), run.settings(OptimizerSettings)
        keras.utils.set_random_seed(self.settings.seed)
        with cluster.strategy.scope():
            model = build_model(shape, run.data.tokenizer.vocabulary(run.data.counts), run.settings(DeviceSettings))
            model.compile(FusedOptimizer(descent))
        self.model, self.state, padded = model, State(), model.config.layout.static
        self._restore()

        size, turns, tokens = self.settings.batch_size, shape.max_turns, shape.max_turn_tokens
        self.batcher = Batcher(run.data.corpus("train"), size, turns, tokens, seed=self.settings.seed, padded=padded)
        # By whether the adversarial stretch has begun. A model with no discriminator has one way to learn.
        self.steps = {
            adversarial: cluster.compile(functools.partial(model.train_step), self.batcher.spec, xla=padded)
            for adversarial in (False, True)
        }
        self._calls = 0  # of the step function now in use

    @functools.cached_property
    def served(self) -> Served:
        return Served(self.run, DecodingSettings.from_dict(self.run.decoding_flags()))

    def branch_from(self, other: Run) -> None:
        """Goes on from another run's last checkpoint, with every weight and moment that the two share."""
        latest = other.checkpoints.latest()
        assert latest is not None
        assign(fitting(named_variables(self.model), latest.arrays), latest.arrays)
        self.state = State(step=latest.state["step"])

    def train(self, pause_at: float = math.inf) -> None:
        """Trains to the end of the schedule, or to the step `pause_at`. After Ctrl-C or SIGTERM it saves, and exits."""
        state, batches = self.state, self.cluster.batches(self.batcher, self.state.step)
        monitor = Monitor(self.run, state, min(1, self.schedule.spent(state))) if self.cluster.is_chief else None
        started = time.monotonic() - state.seconds
        with _deferring_signals() as signals, contextlib.closing(monitor) if monitor else contextlib.nullcontext():
            while True:
                state.seconds, stale, stop = self.cluster.agree(state.seconds, state.stale, max(signals, default=0))
                state.stale = int(stale)
                finished = self.schedule.finished(state) and not self._warming_up
                if finished or stop or state.step >= pause_at:
                    break
                before = self.schedule.progress(state)
                logs = self._step(batches)
                state.seconds = time.monotonic() - started
                if monitor:
                    monitor.stepped(state, self.schedule.spent(state), logs)
                    if self.schedule.validation_due(state, before):
                        self._validate_and_save(monitor)
            if monitor and state.validated_step != state.step:
                if finished:
                    self._validate_and_save(monitor)
                else:
                    self._save()
        if stop or signals:
            print(f"Stopped at step {state.step}, which is saved. The same command resumes.")
            raise SystemExit(128 + int(stop or signals[0]))

    def report(self) -> dict[str, Any]:
        state, timed = self.state, self.state.timed
        return {
            "model": self.model.settings.model,
            "steps": state.step,
            "minutes": state.seconds / 60,
            "skipped_steps": state.skipped,
            "vocab_size": self.run.data.tokenizer.size,
            "parameters": self.model.count_params(),
            "layout": self.model.config.layout.__name__.lower(),
            "precision": self.model.config.precision.name,
            "train_tokens_per_s": timed["tokens"] / timed["seconds"] if timed else None,
            "sample_length_ratio": timed["sampled"] / timed["tokens"] if timed.get("sampled") else None,
        }

    @property
    def _warming_up(self) -> bool:
        """Whether the model's adversarial stretch is still to come."""
        return self.model.objective.adversarial and not self.state.adversarial

    def _step(self, batches: Iterator[Any]) -> dict[str, float]:
        state, model, started = self.state, self.model, time.perf_counter()
        if self._warming_up and self.schedule.warmed_up(state):
            self._begin_adversarial_stretch()
        rate = self.run.flags["learning_rate"] * self.schedule.rate(state)
        model.warming_up = self._warming_up
        model.progress.assign(self.schedule.progress(state))
        for optimizer in model.optimizers.values():
            optimizer.learning_rate.assign(rate)

        batch = next(batches)
        logs = {name: float(value) for name, value in self.steps[state.adversarial](batch).items()}
        state.step, self._calls = state.step + 1, self._calls + 1
        if self._was_skipped():
            return {}
        self.schedule.observe(state, logs["generator_loss"])
        tokens, seconds = float((batch if self.cluster.alone else batch[0]).total_tokens), time.perf_counter() - started
        if self._calls > _UNTIMED_STEPS:
            measured = {"seconds": seconds, "tokens": tokens, "sampled": tokens * logs.get("sample_length_ratio", 0)}
            state.timed = {name: state.timed.get(name, 0) + value for name, value in measured.items()}
            logs["tokens_per_s"] = tokens / seconds
        return logs | {"learning_rate": rate}

    def _begin_adversarial_stretch(self) -> None:
        """The best checkpoint must have a trained discriminator, so earlier ones are now out of the running."""
        state = self.state
        if state.stale:  # The generator has begun to overfit: go on from where it was best.
            assign(named_weights(self.model), self.checkpoints.best().arrays)
        state.adversarial, state.best_step, state.stale, state.timed, self._calls = True, None, 0, {}, 0

    def _was_skipped(self) -> bool:
        state, skipped = self.state, max(int(optimizer.skipped.numpy()) for optimizer in self.model.optimizers.values())
        state.skipped, state.skipped_in_a_row = skipped, state.skipped_in_a_row + 1 if skipped > state.skipped else 0
        if state.skipped_in_a_row >= _MOST_SKIPPED_IN_A_ROW:
            raise UserError(
                f"the last {state.skipped_in_a_row} steps were not finite, so training stopped at step {state.step}. "
                "Run it again with a lower --learning_rate or --clip_norm, or with --precision=float32."
            )
        return state.skipped_in_a_row > 0

    def _validate_and_save(self, monitor: Monitor) -> None:
        state = self.state
        self.served.load({name: weight.value for name, weight in named_weights(self.model).items()})
        state.figures, samples = self.served.validate(self.settings.validation_replies)
        merit = state.figures["bleu2"] if self.settings.select_by == "bleu2" else -math.log(state.figures["perplexity"])
        state.validated_step, state.stale = state.step, state.stale + 1
        if state.best_step is None or merit > state.best_merit:
            state.best_step, state.best_merit, state.stale = state.step, merit, 0
        self._save()
        monitor.validated(state, samples)

    def _save(self) -> None:
        self.checkpoints.save(dataclasses.asdict(self.state), named_variables(self.model))

    def _restore(self) -> None:
        if latest := self.checkpoints.latest():
            self.state = State(**latest.state)
            assign(named_variables(self.model), latest.arrays)
            if self.cluster.is_chief:
                print(f"Resuming from step {self.state.step}.")
        elif self.settings.init_from:
            source = Run.open(Path(self.settings.init_from)).checkpoints.best().arrays
            weights = named_weights(self.model)
            shared = fitting(weights, source)
            assign(shared, source)
            print(f"Starting with {len(shared)} of {len(weights)} weight arrays from {self.settings.init_from}.")


@contextlib.contextmanager
def _deferring_signals() -> Iterator[list[int]]:
    """Notes Ctrl-C and SIGTERM instead of acting on them, so that the step can end and be saved."""
    received: list[int] = []
    kinds = signal.SIGINT, signal.SIGTERM
    handlers = [signal.signal(kind, lambda number, _: received.append(number)) for kind in kinds]
    try:
        yield received
    finally:
        for kind, handler in zip(kinds, handlers, strict=True):
            signal.signal(kind, handler)
