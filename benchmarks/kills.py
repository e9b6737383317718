"""Kills `train` at random moments until it has finished, and compares its weights with an unbroken run's.

python -m benchmarks.kills --data=dialogues.txt
"""

import dataclasses
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from tf_dialog import cli
from tf_dialog.runs.run import Run
from tf_dialog.settings import Settings, setting

_SMALL = "--width=32", "--layers=1", "--batch_size=16", "--vocab_size=2000", "--candidates=2", "--validation_replies=64"


@dataclasses.dataclass(frozen=True)
class KillSettings(Settings):
    """The trial"""

    data: str = setting("chitchat", "Dialogues to train on.")
    kills: int = setting(20, "How many times to kill a trainer.", least=1)
    steps: int = setting(600, "The length of a run; its second half is adversarial.", least=1)
    seed: int = setting(0, "Decides the moments.")


def stage(path: Path) -> str:
    signs = {
        "export/unfinished": "export",
        "checkpoints/*.partial": "checkpoint",
        "tensorboard": "training or resuming",
    }
    return next((name for pattern, name in signs.items() if any(path.glob(pattern))), "preparation or start-up")


def main(flags: dict[str, Any]) -> None:
    settings = KillSettings.from_dict(flags)
    moments, stages = random.Random(settings.seed), Counter[str]()

    def finishes(path: Path, seconds: float | None) -> bool:
        command = [sys.executable, "-m", "tf_dialog.train", *_SMALL, f"--data={settings.data}", f"--run_dir={path}"]
        command += [f"--max_steps={settings.steps}", "--checkpoint_steps=10", "--likelihood_share=0.5"]
        try:
            subprocess.run(command, capture_output=True, check=True, timeout=seconds)  # A timeout sends SIGKILL.
        except subprocess.TimeoutExpired:
            stages[stage(path)] += 1
            return False
        return True

    with tempfile.TemporaryDirectory() as scratch:
        started, unbroken = time.monotonic(), Path(scratch, "unbroken")
        finishes(unbroken, None)
        longest, runs = (time.monotonic() - started) / 2, list[Path]()
        while stages.total() < settings.kills:
            runs.append(Path(scratch, str(len(runs))))
            while not finishes(runs[-1], moments.uniform(0, longest) if stages.total() < settings.kills else None):
                pass
        expected, *others = (Run.open(path).checkpoints.best().arrays for path in (unbroken, *runs))
        same = [all(np.array_equal(expected[name], got[name]) for name in expected) for got in others]
    print(json.dumps({"kills": stages, "runs": len(runs), "runs_with_identical_weights": sum(same)}))
    sys.exit(not all(same))


if __name__ == "__main__":
    cli.run(main, KillSettings)
