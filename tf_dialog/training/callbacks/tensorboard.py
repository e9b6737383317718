"""What TensorBoard shows."""

import contextlib
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams

from tf_dialog.cli import printable
from tf_dialog.training.state import State

_LOG_STEPS = 20


class TensorBoard(keras.callbacks.Callback):
    """Unlike Keras' own, it counts steps across sittings, and shows the flags and some conversations."""

    def __init__(self, directory: Path, flags: Mapping[str, Any], state: State) -> None:
        super().__init__()
        self._directory, self._state = directory, state
        self._logs: dict[str, list[float]] = defaultdict(list)
        self._writer = tf.summary.create_file_writer(str(directory), max_queue=1000)
        with self._writing(0):
            hparams.hparams({name: str(v) if isinstance(v, tuple) else v for name, v in flags.items()}, str(directory))
            tf.summary.text("settings", _verbatim(f"--{name}={value}" for name, value in flags.items()))

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        for name, value in logs.items():
            self._logs[name].append(value)
        if self._state.step % _LOG_STEPS == 0:
            self._write_means()

    def on_test_end(self, logs: Any = None) -> None:
        self._write_means()
        self._scalars(self._state.step, "validation", self._state.figures)
        self._conversations(self._state.step, logs["conversations"])

    def _write_means(self) -> None:
        means = {name: statistics.fmean(values) for name, values in self._logs.items()}
        self._scalars(self._state.step, "train", means | {"skipped_steps": self._state.skipped})
        self._logs.clear()

    def _scalars(self, step: int, section: str, figures: Mapping[str, float]) -> None:
        with self._writing(step):
            for name, value in figures.items():
                tag = f"discriminator/{name}" if name.startswith("score_of_") else f"{section}/{name}"
                tf.summary.scalar(tag, value)

    def _conversations(self, step: int, samples: Iterable[tuple[str, str, str]]) -> None:
        """Each sample is a context, the model's reply and the true one."""
        blocks = [
            _verbatim([*(f"> {turn}" for turn in context.split("\n")[-3:]), f"model: {reply}", f"true: {true}"])
            for context, reply, true in samples
        ]
        with self._writing(step):
            tf.summary.text("conversations", "\n\n---\n\n".join(blocks))

    @contextlib.contextmanager
    def _writing(self, step: int) -> Iterator[None]:
        try:
            with self._writer.as_default(step):
                yield
            self._writer.flush()
        except tf.errors.OpError as error:
            raise OSError(f"cannot write to {self._directory}: {error.message}") from error


def _verbatim(lines: Iterable[str]) -> str:
    """A Markdown code block, in which no text is taken for a link, an image or markup."""
    return "\n".join(f"    {printable(line)[:300]}" for line in lines)
