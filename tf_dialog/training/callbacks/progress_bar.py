"""Tells people how training goes."""

import collections
import statistics
import sys
import time
from typing import Any

import keras
from tqdm import tqdm

from tf_dialog.models.schedule import Schedule
from tf_dialog.training.state import State


class ProgressBar(keras.callbacks.Callback):
    def __init__(self, schedule: Schedule, state: State) -> None:
        super().__init__()
        self._schedule, self._state, spent = schedule, state, min(1, schedule.spent(state))
        self._start, self._losses = (time.monotonic(), spent), collections.deque[float](maxlen=20)
        redraw = 0.2 if sys.stderr.isatty() else 30  # A log file gets a line now and then, not a bar.
        self._bar = tqdm(
            total=1, initial=spent, bar_format="{percentage:3.0f}%|{bar:20}| {desc}", mininterval=redraw, miniters=0
        )

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        state, spent, (started, spent_then) = self._state, self._schedule.spent(self._state), self._start
        if logs:
            self._losses.append(logs["generator_loss"])
        left = (time.monotonic() - started) * max(0, 1 - spent) / max(spent - spent_then, 1e-9)
        parts = [
            f"step {state.step}",
            f"loss {statistics.fmean(self._losses):.2f}" if self._losses else "",
            f"{state.tokens_per_s:,.0f} tokens/s" if state.tokens_per_s else "",
            f"{tqdm.format_interval(left)} left",
        ]
        self._bar.set_description_str(", ".join(filter(None, parts)), refresh=False)
        self._bar.update(min(spent, 1) - self._bar.n)

    def on_test_end(self, logs: Any = None) -> None:
        text = "perplexity {perplexity:.1f}, BLEU-2 {bleu2:.3f}, DIST-2 {dist2:.3f}".format(**logs)
        step = self._state.step
        self._bar.write(f"Step {step}: {text}{' (best)' * (self._state.best_step == step)}", sys.stderr)

    def close(self) -> None:
        self._bar.close()
