"""Builds a run's model, restores it, and trains it through Keras' `fit`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from tf_dialog.data.batches import Batcher
from tf_dialog.models.optimizer import FusedOptimizer
from tf_dialog.models.registry import build_model
from tf_dialog.models.schedule import Schedule
from tf_dialog.models.scheduler import Scheduler
from tf_dialog.models.settings import DeviceSettings, ModelSettings, OptimizerSettings
from tf_dialog.models.weights import assign, fitting, named_variables, named_weights
from tf_dialog.runs.run import Run
from tf_dialog.runs.settings import TrainingSettings
from tf_dialog.training.callbacks.checkpointing import Checkpointing
from tf_dialog.training.callbacks.divergence import DivergenceGuard
from tf_dialog.training.callbacks.profiler import Profiler
from tf_dialog.training.callbacks.progress_bar import ProgressBar
from tf_dialog.training.callbacks.rewind import RewindToBest
from tf_dialog.training.callbacks.stopping import Stopping
from tf_dialog.training.callbacks.tensorboard import TensorBoard
from tf_dialog.training.callbacks.throughput import Throughput
from tf_dialog.training.callbacks.validation import Validation
from tf_dialog.training.cluster import Cluster
from tf_dialog.training.state import State


class Trainer:
    """Every worker takes the same steps. Only the chief validates, writes, and decides when to stop."""

    def __init__(self, run: Run, cluster: Cluster) -> None:
        self.run, self.cluster, self.settings = run, cluster, run.settings(TrainingSettings)
        self.schedule = Schedule(self.settings, int(run.data.to_learn().learned.sum()))
        self.checkpoints, self.state = run.checkpoints, State()
        vocabulary = run.data.tokenizer.vocabulary(run.data.counts)
        keras.utils.set_random_seed(self.settings.seed)
        with cluster.strategy.scope():
            self.model = build_model(run.settings(ModelSettings), vocabulary, run.settings(DeviceSettings), run.bases)
            self.model.load_bases(run.data.tokenizer)
            self.model.compile(FusedOptimizer(run.settings(OptimizerSettings)))
        self._restore()

    def train(self, callbacks: Sequence[keras.callbacks.Callback] = ()) -> None:
        """Trains until the schedule ends or one of `callbacks` stops it. After Ctrl-C or SIGTERM it saves and exits."""
        state = self.state
        with Stopping(self.schedule, state, self.cluster) as stopping, contextlib.ExitStack() as stack:
            in_order = [
                Scheduler(self.schedule, self.run.flags["learning_rate"], state),
                RewindToBest(state, self.checkpoints),
                DivergenceGuard(state),
                Throughput(state),
                *(self._chiefs_callbacks(stack) if self.cluster.is_chief else []),
                *callbacks,
                stopping,
            ]
            # The data is endless, so all steps are one epoch.
            dataset, epochs = self.cluster.dataset(self._batcher(), state.step), int(not stopping.finished(self.model))
            self.model.fit(dataset, epochs=epochs, verbose=0, callbacks=in_order)
        if stopping.signal:
            print(f"Stopped at step {state.step}, which is saved. The same command resumes.")
            raise SystemExit(128 + stopping.signal)

    def report(self) -> dict[str, Any]:
        state, timed = self.state, self.state.timed
        return {
            "model": self.model.settings.model,
            **{part: source and source["name"] for part, source in self.run.sources.items()},
            "steps": state.step,
            "minutes": state.seconds / 60,
            "skipped_steps": state.skipped,
            "vocab_size": self.run.data.tokenizer.size,
            "parameters": self.model.count_params(),
            "layout": self.model.config.layout.__name__.lower(),
            "precision": self.model.config.precision.name,
            "train_tokens_per_s": state.tokens_per_s,
            "read_tokens_per_s": state.reading[0] / state.reading[1] if state.reading[1] else None,
            "sample_length_ratio": timed["sampled"] / timed["tokens"] if timed.get("sampled") else None,
        }

    def _batcher(self) -> Batcher:
        return self.model.batcher(self.run.data.to_learn(), self.settings.batch_size, self.settings.seed)

    def _chiefs_callbacks(self, stack: contextlib.ExitStack) -> list[keras.callbacks.Callback]:
        state, events = self.state, self.run.path / "tensorboard"
        saving, board = Checkpointing(state, self.checkpoints), TensorBoard(events, self.run.flags, state)
        bar = stack.enter_context(contextlib.closing(ProgressBar(self.schedule, state)))
        validation = Validation(self.run, self.schedule, state, listeners=[saving, board, bar])
        return [board, bar, *([Profiler(events)] if self.settings.profile else []), validation, saving]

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
