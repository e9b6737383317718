"""The whole job: prepare, train, export, report."""

import contextlib
import gc
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_dialog.cli import printable
from tf_dialog.errors import UserError
from tf_dialog.exporting.publishing import publish
from tf_dialog.runs.run import Run
from tf_dialog.runs.settings import TrainingSettings
from tf_dialog.runtime import start_tensorflow


def train(flags: Mapping[str, Any]) -> Run:
    """Does what is left of the job. `flags` are those of the `train` command, by name."""
    with contextlib.ExitStack() as stack:
        if not os.environ.get("TF_CONFIG"):
            run = stack.enter_context(Run.claim(flags))
            if not run.report_file.exists():
                _finish(run)
            return run

        start_tensorflow(training=True)
        from tf_dialog.training.cluster import Cluster

        cluster = Cluster()
        claimed = stack.enter_context(Run.claim(flags)) if cluster.is_chief else None
        (finished,) = cluster.agree(bool(claimed and claimed.report_file.exists()))  # The others wait for the data.
        run = claimed or Run.open(Path(TrainingSettings.from_dict(flags).run_dir))
        if not finished:
            _finish(run, cluster)
        return run


def _finish(run: Run, cluster: Any = None) -> None:
    print(run.data.describe(), flush=True)
    corpus, most = run.data.corpus("train"), run.flags["max_turn_tokens"]
    if (long := (corpus.turn_lengths[corpus.learned] > most + 1).mean()) > 0.2:
        print(f"{long:.0%} of the replies are longer than --max_turn_tokens={most}; only their starts are learned.")
    for part, source in zip(("Generator", "Encoder"), run.sources.values(), strict=True):
        if source or part == "Generator":
            print(f"{part}: {printable(source['name']) + ', pretrained' if source else 'from scratch'}.")
    start_tensorflow(training=True, pretrained=bool(run.bases.generator))
    import tensorflow as tf

    from tf_dialog.training.cluster import Cluster
    from tf_dialog.training.device import describe_device
    from tf_dialog.training.trainer import Trainer

    device = describe_device()
    print(f"Device: {device}.", flush=True)
    try:
        trainer = Trainer(run, cluster or Cluster())
        trainer.train()
    except tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError:
        raise UserError("a worker was lost. Start them all again: they resume from the last checkpoint.") from None
    except tf.errors.ResourceExhaustedError:
        raise UserError("out of memory. Give a new --run_dir, and a lower --batch_size or --width.") from None
    if trainer.cluster.is_chief:
        print("Exporting the best checkpoint.", flush=True)
        report = trainer.report() | {"device": device}
        del trainer
        gc.collect()
        run.write_report(report | publish(run, run.export_dir, {}))


def summarize(run: Run) -> str:
    report = run.report()
    return f"Trained for {report['steps']:,} steps; step {report['best_step']:,} is in {run.export_dir}."
