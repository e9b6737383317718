"""Tells people how training goes: a progress bar, TensorBoard and the profiler."""

import sys
import time
from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from tf_dialog.runs.run import Run
from tf_dialog.training.board import Board
from tf_dialog.training.schedule import State

_LOG_STEPS = 20
_PROFILED_STEPS = range(10, 15)


class Monitor:
    def __init__(self, run: Run, state: State, spent: float) -> None:
        self._board, self._profile = Board(run.path / "tensorboard", run.flags), run.flags["profile"]
        self._logs: dict[str, list[float]] = defaultdict(list)
        self._start, self._first_step = (time.monotonic(), spent), state.step
        # A log file gets a line now and then, not a bar.
        redraw = 0.2 if sys.stderr.isatty() else 30
        self._bar = tqdm(
            total=1, initial=spent, bar_format="{percentage:3.0f}%|{bar:20}| {desc}", mininterval=redraw, miniters=0
        )

    def stepped(self, state: State, spent: float, logs: Mapping[str, float]) -> None:
        for name, value in logs.items():
            self._logs[name].append(value)
        (started, spent_then), loss = self._start, np.mean(self._logs.get("generator_loss", np.nan))
        left = (time.monotonic() - started) * max(0, 1 - spent) / max(spent - spent_then, 1e-9)
        speed = f"{state.timed['tokens'] / state.timed['seconds']:,.0f} tokens/s, " if state.timed else ""
        text = f"step {state.step}, loss {loss:.2f}, {speed}{tqdm.format_interval(left)} left"
        self._bar.set_description_str(text, refresh=False)
        self._bar.update(min(spent, 1) - self._bar.n)
        if state.step % _LOG_STEPS == 0:
            self._flush(state)
        if self._profile and state.step - self._first_step == _PROFILED_STEPS.start - 1:
            tf.profiler.experimental.start(str(self._board.directory))
        if self._profile and state.step - self._first_step == _PROFILED_STEPS.stop - 1:
            tf.profiler.experimental.stop()

    def validated(self, state: State, samples: list[tuple[str, str, str]]) -> None:
        self._flush(state)
        self._board.scalars(state.step, "validation", state.figures)
        self._board.conversations(state.step, samples)
        text = "perplexity {perplexity:.1f}, BLEU-2 {bleu2:.3f}, DIST-2 {dist2:.3f}".format(**state.figures)
        self._bar.write(f"Step {state.step}: {text}{' (best)' * (state.best_step == state.step)}", sys.stderr)

    def close(self) -> None:
        self._bar.close()

    def _flush(self, state: State) -> None:
        means = {name: float(np.mean(values)) for name, values in self._logs.items()}
        self._board.scalars(state.step, "train", means | {"skipped_steps": state.skipped})
        self._logs.clear()
