"""Times each command and each signature, for every model from scratch and for unusual data.

python -m benchmarks.interfaces --data=train.txt --other_data=chinese.txt
"""

import contextlib
import dataclasses
import functools
import itertools
import json
import os
import pty
import subprocess
import sys
import tempfile
import termios
import time
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.speed import median_ms
from tf_dialog import cli, load
from tf_dialog.data.reading import read_dialogues
from tf_dialog.data.settings import ReadSettings
from tf_dialog.evaluation.examples import choose_examples
from tf_dialog.models.settings import MODELS
from tf_dialog.runs.run import Run
from tf_dialog.settings import Settings, setting

Turns = list[str]
_RESHAPED: dict[str, Callable[[Turns], list[Turns]]] = {
    "long_turns": lambda turns: _groups([" ".join(group) for group in _groups(turns, 12)], 6),
    "long_dialogues": lambda turns: _groups(turns, 500),
}
_FLAGS = {
    **{model: [f"--model={model}"] for model in MODELS},
    "vocab_1000": ["--vocab_size=1000"],
    "vocab_100000": ["--vocab_size=100000"],
    "long_turns": ["--max_turn_tokens=192", "--max_tokens=128"],
    "long_dialogues": [],
    "other_data": [],
}
_OF_OTHER_DATA = "other_data", "vocab_100000"
_EVALUATED = 200


@dataclasses.dataclass(frozen=True)
class InterfaceSettings(Settings):
    """The benchmark"""

    data: str = setting("chitchat", "Dialogues to train on, and to make long turns and dialogues from.")
    other_data: str = setting(
        "chitchat", "Dialogues in another script, such as Chinese, rich enough for 100,000 tokens."
    )
    cases: tuple[str, ...] = setting(tuple(_FLAGS), "Which to time. Each differs from the defaults as its name says.")
    steps: int = setting(30, "Training steps of each case.", least=10)
    run_dir: str = setting("", "A fully trained run, to time on its own held-out dialogues as well.")


def command(name: str, *flags: str) -> list[str]:
    return [sys.executable, "-m", f"tf_dialog.{name}", *flags]


def seconds(name: str, *flags: str) -> float:
    started = time.perf_counter()
    subprocess.run(command(name, *flags), input=b"Hello!\n", stdout=subprocess.DEVNULL, check=True)
    return round(time.perf_counter() - started, 1)


def train_seconds(*flags: str) -> dict[str, float]:
    """Watches `train` on a terminal, where it shows each step."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 120))
    started, shown = time.perf_counter(), b""
    moments: dict[bytes, float] = {}
    with subprocess.Popen(command("train", *flags), stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
            while shown := shown[-200:] + terminal.read(4096):
                moments = {sign: time.perf_counter() for sign in (b"step ", b"Exporting") if sign in shown} | moments
    if process.returncode:
        sys.exit(shown.decode(errors="replace"))
    export = time.perf_counter() - moments[b"Exporting"]
    return {"first_step_s": round(moments[b"step "] - started, 1), "export_s": round(export, 1)}


def signature_ms(run: Run) -> Iterator[tuple[str, list[float]]]:
    """Each method of `load`: on a turn, on a dialogue of 500, and on 32 turns at once."""
    turns = list(itertools.islice((turn for own in run.data.dialogues("train") for turn in own.turns), 512))
    inputs = _groups(turns[:8], 1), [turns[i : i + 500] for i in range(4)], _groups(_groups(turns[:64], 1), 32)
    with load(run.path) as model:
        methods = {"reply": model.reply, "generate": model.generate, "beam": model.beam}
        methods["score"] = functools.partial(model.score, replies=turns[:1])
        if "keywords" in model.signatures:
            methods["keywords"] = model.keywords
        for name, method in methods.items():
            yield f"{name}_ms", [median_ms(method, calls) for calls in inputs]


def trained_figures(run: Run) -> dict[str, Any]:
    """Replies to validation contexts, one at a time, and `evaluate` on the whole test split."""
    contexts = [example.context for example in choose_examples(list(run.data.dialogues("validation")), 300)]
    with load(run.path) as model:
        times = [1000 * timeit.timeit(functools.partial(model.reply, context), number=1) for context in contexts]
    return {
        "reply_ms_p50_p90": np.percentile(times, [50, 90]).round(1).tolist(),
        "evaluate_s": seconds("evaluate", f"--run_dir={run.path}"),
        "test_replies": run.data.summary["replies"]["test"],
    }


def main(flags: dict[str, Any]) -> None:
    settings = InterfaceSettings.from_dict(flags)
    helps = {name: seconds(name, "--help") for name in ("train", "export", "evaluate", "serve", "chat", "describe")}
    print(json.dumps({"help_s": helps}), flush=True)
    if settings.run_dir:
        print(json.dumps({"case": "trained", **trained_figures(Run.open(Path(settings.run_dir)))}), flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        for case in settings.cases:
            data = settings.other_data if case in _OF_OTHER_DATA else settings.data
            folder = Path(scratch, case)
            if case in _RESHAPED:
                turns = [turn for dialogue in read_dialogues(ReadSettings(data=data)) for turn in dialogue.turns]
                data = f"{folder}.txt"
                Path(data).write_text("".join(" __eou__ ".join(d) + "\n" for d in _RESHAPED[case](turns)), "utf-8")
            given = f"--data={data}", f"--run_dir={folder}", "--pretrained=none"
            short = f"--max_steps={settings.steps}", "--likelihood_share=0.7"
            figures: dict[str, Any] = train_seconds(*given, *_FLAGS[case], *short)
            run = Run.open(folder)
            figures["vocab_size"] = run.data.tokenizer.size
            figures["tokens_per_s"] = round(json.loads(run.report_file.read_bytes())["train_tokens_per_s"] or 0)
            figures |= signature_ms(run)
            if case not in MODELS[1:]:  # These add little that depends on the model.
                figures["chat_s"] = seconds("chat", f"--export_dir={folder}")
                figures["describe_s"] = seconds("describe", given[0])
                some = f"--max_replies={_EVALUATED}", f"--ranked_replies={_EVALUATED // 10}"
                held_out = "--split=validation", "--keep_leaks"  # Joined dialogues overlap, and leave no test split.
                figures["evaluate_s"] = seconds("evaluate", given[1], *some, *held_out)
            print(json.dumps({"case": case, **figures}), flush=True)


def _groups(items: list, size: int) -> list[list]:
    return [items[start : start + size] for start in range(0, len(items), size)]


if __name__ == "__main__":
    cli.run(main, InterfaceSettings)
