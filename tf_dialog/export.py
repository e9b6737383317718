"""Writes a run's best checkpoint as a new version. Decoding flags that are not given stay as in its last export.

python -m tf_dialog.export --run_dir=runs/chats --candidates=4
"""

import dataclasses
from pathlib import Path
from typing import Any

from tf_dialog import cli
from tf_dialog.exporting.publishing import describe_suggestions, publish
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.runs.run import Run
from tf_dialog.runs.settings import TrainingSettings
from tf_dialog.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class ExportSettings(Settings):
    """From where, to where"""

    run_dir: str = setting(TrainingSettings.run_dir, "The run to export.")
    export_dir: str = setting("", "The folder of versions that a server watches. By default, export/ in the run.")


def main(flags: dict[str, Any]) -> None:
    settings = ExportSettings.from_dict(flags)
    run = Run.open(Path(settings.run_dir))
    figures = publish(run, Path(settings.export_dir or run.export_dir), flags)
    print(describe_suggestions(figures), f"Wrote {figures['export']}", sep="\n")


if __name__ == "__main__":
    cli.run(main, ExportSettings, DecodingSettings)
