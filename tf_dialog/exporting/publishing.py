"""Publishes a run's best checkpoint as the next version."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tf_dialog.permissions import as_private_as
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.runs.run import Run
from tf_dialog.runtime import start_tensorflow


def publish(run: Run, export_dir: Path, changes: Mapping[str, Any]) -> dict[str, Any]:
    """Decodes as the run's last export did, but for `changes`, which later versions keep. Says what went into it."""
    decoding, approved = DecodingSettings.from_dict(run.decoding_flags() | dict(changes)), run.approved_replies(changes)
    start_tensorflow(pretrained=bool(run.bases.generator))
    from tf_dialog.exporting.inference import InferenceModel

    with as_private_as([run.record_file], export_dir):
        figures = InferenceModel(run, decoding).export_best(export_dir, approved)
    run.keep_decoding(changes)
    return figures


def describe_suggestions(figures: Mapping[str, Any]) -> str:
    """Of what `publish` returned."""
    if not (own := figures["suggestions"])["coverage"]:
        return "On validation data it is never sure enough to suggest. A lower --precision=NUMBER makes it bolder."
    return "On validation data it suggests {coverage:.0%} of the time, and is then right {precision:.0%}.".format(**own)
