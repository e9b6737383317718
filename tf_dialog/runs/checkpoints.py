"""A checkpoint is one `.npz` file: arrays by name, checksummed, with nothing pickled."""

import json
import sys
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tf_dialog.errors import UserError
from tf_dialog.runs.migration import migrate_arrays
from tf_dialog.storage import PARTIAL, replacing


class Checkpoint(NamedTuple):
    state: dict[str, Any]  # where the training loop was; it has "step" and "best_step"
    arrays: dict[str, np.ndarray]


class Checkpoints:
    """Keeps the last two, and the best as of each."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._before: set[int] = set()

    def steps(self) -> list[int]:
        """Newest first."""
        return sorted(
            (int(path.stem.removeprefix("step-")) for path in self._directory.glob("step-*[0-9].npz")), reverse=True
        )

    def save(self, state: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
        self._directory.mkdir(exist_ok=True)
        for leftover in self._directory.glob(f"*{PARTIAL}"):
            leftover.unlink()
        with replacing(self._path(state["step"])) as draft, draft.open("wb") as file:
            np.savez(file, allow_pickle=False, state=np.array(json.dumps(state)), **arrays)
        now = {state["step"], state["best_step"]}
        for step in set(self.steps()) - now - self._before:
            self._path(step).unlink()
        self._before = now

    def latest(self) -> Checkpoint | None:
        """The newest that is whole, or None if there is none at all."""
        steps = self.steps()
        checkpoint = next(filter(None, map(self._read, steps)), None)
        if steps and not checkpoint:
            raise UserError(f"every checkpoint in {self._directory} is damaged. Restore one, or give a new --run_dir.")
        if checkpoint:
            self._before = {checkpoint.state["step"], checkpoint.state["best_step"]}
        return checkpoint

    def best(self) -> Checkpoint:
        latest = self.latest()
        if not latest:
            raise UserError(f"{self._directory.parent} has no checkpoint yet. Train it first.")
        best = latest.state["best_step"]
        return latest if best in (None, latest.state["step"]) else self._read(best) or latest

    def _read(self, step: int) -> Checkpoint | None:
        try:
            with self._path(step).open("rb") as file:
                arrays = dict(np.load(file))
            return Checkpoint(json.loads(arrays.pop("state").item()), migrate_arrays(arrays))
        except zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError, FileNotFoundError:
            print(f"Passing over {self._path(step)}, which is damaged.", file=sys.stderr)
            return None

    def _path(self, step: int) -> Path:
        return self._directory / f"step-{step}.npz"
