"""Reads, splits and tokenizes dialogues, trains a model, and exports its best checkpoint.

python -m tf_dialog.train --data=chats.jsonl --run_dir=runs/chats
"""

import shlex
from typing import Any

from tf_dialog import cli
from tf_dialog.runs.run import GROUPS
from tf_dialog.training import job


def main(flags: dict[str, Any]) -> None:
    run = job.train(flags)
    if run.report_file.exists():  # Of several workers, only the chief exports.
        print(job.summarize(run))
        print(f"Try it: python -m tf_dialog.chat --export_dir={shlex.quote(str(run.export_dir))}")


if __name__ == "__main__":
    cli.run(main, *GROUPS)
