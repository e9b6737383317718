"""Times a run's padded training step, compiled whole by XLA, on the GPU or else the CPU. It takes the flags of `train`.

python -m benchmarks.compiled_step --data=train.txt [--pretrained=none]
"""

import dataclasses
import itertools
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from tf_dialog import cli
from tf_dialog.runs.run import GROUPS, Run
from tf_dialog.runtime import start_tensorflow
from tf_dialog.settings import Settings, setting

_STEPS = 20


@dataclasses.dataclass(frozen=True)
class StepSettings(Settings):
    """Benchmark"""

    stablehlo_dir: str = setting("", "Write each step there as StableHLO, with its arguments, in place of timing it.")


def main(flags: dict[str, Any]) -> None:
    start_tensorflow(training=True)
    import tensorflow as tf

    from tf_dialog.training.cluster import Cluster
    from tf_dialog.training.device import describe_device
    from tf_dialog.training.trainer import Trainer

    with tempfile.TemporaryDirectory() as scratch, Run.claim(flags | {"run_dir": scratch, "layout": "padded"}) as run:
        model = Trainer(run, Cluster()).model
        stream = model.batcher(run.data.corpus("train"), run.flags["batch_size"]).stream()
        batches = tf.nest.map_structure(tf.constant, list(itertools.islice(stream, _STEPS + 1)))
    tokens = statistics.fmean(float(batch.total_tokens) for batch in batches[1:])
    for stretch in "likelihood", "adversarial":
        model.warming_up = stretch == "likelihood"
        step = tf.function(lambda batch: model.train_step(batch), jit_compile=True, autograph=False)
        if folder := StepSettings.from_dict(flags).stablehlo_dir:
            Path(folder, f"{stretch}.mlir").write_text(step.experimental_get_compiler_ir(batches[0])(stage="stablehlo"))
            variables = {
                x.value.handle.ref(): x
                for x in [*model.weights, *(x for o in model.optimizers.values() for x in o.variables)]
            }
            captured = (
                variables.get(x.ref(), model.progress if x.dtype == tf.resource else x)
                for x in step.get_concrete_function(batches[0]).captured_inputs
            )
            np.savez(Path(folder, f"{stretch}.npz"), *(x.numpy() for x in [*tf.nest.flatten(batches[0]), *captured]))
            print(f"{stretch}: written, with {float(batches[0].total_tokens):.0f} reply tokens")
            continue
        times = []
        for batch in batches:
            start = time.perf_counter()
            step(batch)["generator_loss"].numpy()
            times.append(time.perf_counter() - start)
        seconds = statistics.median(times[1:])
        print(
            f"{describe_device()}, {stretch}: {1000 * seconds:.1f} ms a step, {tokens / seconds:,.0f} tokens a second"
        )


if __name__ == "__main__":
    cli.run(main, *GROUPS, StepSettings)
