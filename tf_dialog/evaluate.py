"""Scores the export of one run, or of several side by side."""

import json
from pathlib import Path
from typing import Any

from tf_dialog import cli
from tf_dialog.evaluation.settings import EvaluationSettings, HeldOutSettings, OutputSettings
from tf_dialog.permissions import as_private_as


def main(flags: dict[str, Any]) -> None:
    from tf_dialog.evaluation.comparison import compare, sources
    from tf_dialog.evaluation.saving import save
    from tf_dialog.evaluation.tables import comparison_tables

    output = OutputSettings.from_dict(flags)
    directory, settings = (
        Path(output.output_dir),
        (EvaluationSettings.from_dict(flags), HeldOutSettings.from_dict(flags)),
    )
    with as_private_as(sources(*settings), directory):
        directory.mkdir(parents=True, exist_ok=True)  # A bad path fails before the work, not after it.
        comparison = compare(*settings)
        if output.output_dir:
            save(comparison, directory)
    figures = {name: value for name, value in comparison.items() if name not in ("contexts", "answers")}
    print(json.dumps(figures) if output.json else comparison_tables(figures))


if __name__ == "__main__":
    cli.run(main, EvaluationSettings, HeldOutSettings, OutputSettings)
