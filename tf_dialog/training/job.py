"""The whole job: prepare, train, export, report."""

import contextlib
import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_dialog.cli import printable
from tf_dialog.data.settings import ReadSettings
from tf_dialog.errors import UserError
from tf_dialog.exporting.publishing import describe_suggestions, publish
from tf_dialog.runs.run import Run
from tf_dialog.runs.settings import TrainingSettings
from tf_dialog.runtime import start_tensorflow
from tf_dialog.training import revising

_OF_NEW_DATA = {field.name for field in dataclasses.fields(ReadSettings)} - {"data", "mask"}


def train(flags: Mapping[str, Any]) -> Run:
    """Does what is left of the job. `flags` are those of the `train` command, by name."""
    if revised := _revise(flags):
        return revised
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


def _revise(flags: Mapping[str, Any]) -> Run | None:
    """Carries out `--update`, or `--exclude` on a run that has its data. None if the job is an ordinary one."""
    settings = TrainingSettings.from_dict(flags)
    path = Path(settings.run_dir)
    if not (settings.update or (settings.exclude and (path / "data").exists())):
        return None
    if os.environ.get("TF_CONFIG") or (settings.update and settings.exclude):
        raise UserError("give --update and --exclude one at a time, and without TF_CONFIG.")
    Run.open(path)
    with Run.claim({"run_dir": str(path)}) as run:
        run.check_unchanged(
            {name: value for name, value in flags.items() if not (settings.update and name in _OF_NEW_DATA)}
        )
        if settings.update:
            revising.update(run, flags, _fit)
        elif not revising.exclude(run, flags, _fit):
            return None
    return Run.open(path)


def _finish(run: Run, cluster: Any = None) -> None:
    if report := _fit(run, cluster):
        print("Exporting the best checkpoint.", flush=True)
        run.write_report(report := report | publish(run, run.export_dir, {}))
        print(describe_suggestions(report))


def _fit(run: Run, cluster: Any = None) -> dict[str, Any]:
    """Trains, and gives the chief's report."""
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
    return trainer.report() | {"device": device} if trainer.cluster.is_chief else {}


def summarize(run: Run) -> str:
    report = run.report()
    return f"Trained for {report['steps']:,} steps; step {report['best_step']:,} is in {run.export_dir}."
