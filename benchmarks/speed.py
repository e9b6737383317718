"""Times training and replies at two sizes, beside stock Keras layers and the machine's matrix rate.

python -m benchmarks.speed --data=train.txt --validation_data=validation.txt
"""

import dataclasses
import functools
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tf_dialog import cli, load
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.runs.run import Run
from tf_dialog.runtime import start_tensorflow
from tf_dialog.settings import Settings, setting
from tf_dialog.text.tokenizer import EOS

SIZES = {"2x256": ["--layers=2", "--width=256", "--vocab_size=10000"], "3x512": []}
REPLY_TOKENS = 15
_SAMPLES = "--softmax_samples=512"  # as many as the baselines draw


@dataclasses.dataclass(frozen=True)
class SpeedSettings(Settings):
    """The benchmark"""

    data: str = setting("chitchat", "Dialogues to train on.")
    validation_data: str = setting("", "Dialogues to answer.")
    sizes: tuple[str, ...] = setting(tuple(SIZES), "Which sizes to time.")
    steps: int = setting(30, "Training steps to time.", least=5)
    reply_steps: int = setting(2000, "Steps with the default optimizer for the model whose replies are timed.", least=1)
    work_dir: str = setting("", "Keeps the runs here, to be used again.")


def train(run_dir: Path, *flags: str) -> Run:
    """Runs the real command, and notes its peak memory beside the report."""
    if not (run_dir / "report.json").exists():
        quick = "--flagfile=configs/aboots_paper.flags", "--validation_replies=64", "--top_k=10", _SAMPLES
        command = [sys.executable, "-m", "tf_dialog.train", *quick, f"--run_dir={run_dir}", *flags]
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
        if status:
            sys.exit("train failed")
        (run_dir / "peak_gb").write_text(f"{usage.ru_maxrss / 2**20:.2f}")
    return Run.open(run_dir)


def training_figures(run: Run, matrix_rate: float) -> dict[str, Any]:
    report, size = json.loads(run.report_file.read_bytes()), functools.partial(_size, run.checkpoints.best().arrays)

    # A weight costs 2 operations a token going forward, and 6 with its gradient.
    drawn, softmax = report["sample_length_ratio"] or 0, run.flags["softmax_samples"] * run.flags["width"]
    operations = 6 * (size("encoder.words") + (size("forward.gru") + softmax) * (1 + drawn))
    if drawn:
        operations += 6 * size("discriminator.") * (3 + drawn) + 2 * (
            size("forward.gru") * drawn + size("embedding") * (1 + drawn)
        )
    return {
        "tokens_per_s": round(report["train_tokens_per_s"]),
        "sample_length_ratio": round(drawn, 2),
        "precision": report["precision"],
        "peak_gb": float((run.path / "peak_gb").read_text()),
        "share_of_matrix_rate": round(operations * report["train_tokens_per_s"] / matrix_rate, 2),
    }


def reply_figures(run: Run, **decoding: Any) -> dict[str, Any]:
    """Milliseconds through `tf_dialog.load`, for two-turn contexts. The end mark is ruled out, to fix the length."""
    from tf_dialog.exporting.inference import InferenceModel
    from tf_dialog.exporting.writer import write_version

    served = InferenceModel(run, DecodingSettings(top_k=10, max_tokens=REPLY_TOKENS, tuning_replies=100, **decoding))
    weights = run.checkpoints.best().arrays
    weights["forward.output/token_bias"][EOS] = -100
    served.load(weights)
    with tempfile.TemporaryDirectory() as folder, load(write_version(served.signatures(), Path(folder))) as model:
        preview: Any = served.model.generator.outputs[0].preview
        return {"preview": (preview.rank, preview.size), **reply_ms(run, model.reply)}


def reply_ms(run: Run, reply: Callable) -> dict[str, float]:
    contexts = two_turns(run)
    return {
        "one_ms": median_ms(reply, [[context] for context in contexts[:100]]),
        "32_ms": median_ms(reply, [contexts[i : i + 32] for i in range(0, len(contexts), 32)]),
    }


def two_turns(run: Run) -> list[list[str]]:
    return [dialogue.turns[:2] for dialogue in itertools.islice(run.data.dialogues("validation"), 16 * 32)]


def reply_operations(run: Run) -> float:
    """In the GRUs' products, for the mean context and its reply."""
    weights, contexts, longest = run.checkpoints.best().arrays, two_turns(run), run.flags["max_turn_tokens"] + 1
    read = sum(min(len(tokens) + 1, longest) for turns in contexts for tokens in run.data.tokenizer.encode(turns))
    return 2 * (_size(weights, "encoder.words") * read / len(contexts) + _size(weights, "forward.gru") * REPLY_TOKENS)


def _size(weights: Mapping[str, Any], prefix: str) -> int:
    return sum(w.size for name, w in weights.items() if name.startswith(prefix) and w.ndim == 2)


def median_ms(call: Callable, inputs: Sequence) -> float:
    times = []
    for argument in inputs:
        started = time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - started)
    return round(1000 * statistics.median(times[1:]), 1)


def matrix_rate(precision: str) -> float:
    """Operations a second in large products, with every core busy."""
    import tensorflow as tf

    matrices = [tf.cast(tf.random.normal([2048, 2048]), precision) for _ in range(2)]
    products = tf.function(lambda xs: [x @ x for x in xs])
    return 2 * 2 * 2048**3 / median_ms(products, [matrices] * 9) * 1000


def main(flags: dict[str, Any]) -> None:
    settings = SpeedSettings.from_dict(flags)
    start_tensorflow()
    from benchmarks import stock_keras

    def show(job: str, figures: dict[str, Any]) -> None:
        print(json.dumps({"job": job, **figures}), flush=True)

    rates = {precision: matrix_rate(precision) for precision in ("float32", "bfloat16")}
    show("matrix products, GFLOP/s", {precision: round(rate / 1e9) for precision, rate in rates.items()})
    with tempfile.TemporaryDirectory() as scratch:
        for size in settings.sizes:
            folder = Path(settings.work_dir or scratch) / size
            shared = f"--data={settings.data}", f"--validation_data={settings.validation_data}", *SIZES[size]
            for model in "aboots", "hred":
                run = train(folder / model, *shared, f"--model={model}", f"--max_steps={settings.steps}")
                rate = rates[json.loads(run.report_file.read_bytes())["precision"]]
                show(f"train {model} {size}", training_figures(run, rate))
            show(f"train stock Keras hred {size}", {"tokens_per_s": round(stock_keras.tokens_per_second(run, 8))})

            learned = "--optimizer=adam", "--learning_rate=0.003", "--schedule=linear", "--residual", "--model=hred"
            run = train(folder / "replies", *shared, *learned, f"--max_steps={settings.reply_steps}")
            figures = reply_figures(run, candidates=1)
            share = 32_000 * reply_operations(run) / figures["32_ms"] / rates["float32"]
            show(f"reply {size}", figures | {"share_of_matrix_rate": round(share, 2)})
            show(f"reply {size}, stock Keras", reply_ms(run, stock_keras.replier(run, REPLY_TOKENS)))
            show(f"reply {size}, exact search", reply_figures(run, candidates=1, preview=False))
            if size == "2x256":
                show(f"reply {size}, 16 candidates", reply_figures(run, candidates=16))


if __name__ == "__main__":
    cli.run(main, SpeedSettings)
