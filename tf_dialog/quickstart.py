"""Trains aBoots on the built-in corpus for a few minutes, serves it, and fetches some replies over gRPC.

It takes the flags of `train`, on top of configs/quickstart.flags.
"""

import shlex
import sys
from typing import Any

from tf_dialog import cli
from tf_dialog.runs.run import GROUPS
from tf_dialog.runtime import start_tensorflow
from tf_dialog.training import job

_OPENERS = (
    "Hi! How are you doing today?",
    "What are you studying?",
    "Do you like to travel?",
    "I just saw a great movie.",
)
_NEXT = """
Next:
  {python} -m tf_dialog.chat --export_dir={export}
  {python} -m tensorboard.main --logdir={run}
  {python} -m tf_dialog.describe --data=YOUR_FILE
  {python} -m tf_dialog.train --data=YOUR_FILE --run_dir=runs/mine"""


def main(flags: dict[str, Any]) -> None:
    preset = cli.parse([f"--flagfile={cli.CONFIGS / 'quickstart.flags'}", "--run_dir=runs/quickstart"], *GROUPS)
    run = job.train(preset | flags)
    print(job.summarize(run))
    start_tensorflow()
    from tf_dialog.serving.client import Client
    from tf_dialog.serving.server import Server

    with Server(run.export_dir, port=0) as server:
        client = Client(server.address)
        print(f"\nReplies over gRPC from {server.address}:")
        for opener in _OPENERS:
            print(f"  you:   {opener}\n  model: {cli.printable(client.reply([opener]))}")
    paths = {"python": sys.executable, "export": run.export_dir, "run": run.path}
    print(_NEXT.format(**{name: shlex.quote(str(path)) for name, path in paths.items()}))


if __name__ == "__main__":
    cli.run(main, *GROUPS)
