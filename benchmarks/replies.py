"""Times an export's replies and suggestions to its own validation contexts, through `tf_dialog.load`.

python -m benchmarks.replies --run_dir=runs/mine
"""

import dataclasses
import itertools
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tf_dialog
from tf_dialog import cli
from tf_dialog.evaluation.examples import choose_examples
from tf_dialog.runs.run import Run
from tf_dialog.settings import Settings, setting

_ROLES = {"u": "user", "a": "assistant", "f": "tool"}


@dataclasses.dataclass(frozen=True)
class ReplySettings(Settings):
    """Benchmark"""

    run_dir: str = setting("runs/default", "A finished run.")
    contexts: int = setting(12, "How many are answered one at a time.", least=2)


def main(flags: dict[str, Any]) -> None:
    settings = ReplySettings.from_dict(flags)
    data = Run.open(Path(settings.run_dir)).data
    examples = choose_examples(list(itertools.islice(data.dialogues("validation"), 200)))[::7]
    chats = [
        [
            {"role": _ROLES[role], "content": text}
            for text, role in zip(e.messages.text.split("\n"), e.messages.roles, strict=True)
        ]
        for e in examples
    ]
    with tf_dialog.load(settings.run_dir) as model:
        calls: dict[str, Callable[[int], Any]] = {
            "reply": lambda i: model.reply(chats[i]),
            "suggest": lambda i: model.suggest(chats[i]),
            "suggest with a prefix": lambda i: model.suggest(chats[i], examples[i].reply[:8]),
        }
        rounds = [[_seconds(call, i) for call in calls.values()] for i in [0, *range(settings.contexts)]][1:]
        for name, seconds in zip(calls, zip(*rounds, strict=True), strict=True):
            print(f"{name}: {1000 * statistics.median(seconds):,.0f} ms")
        print(f"32 replies in a call: {_seconds(model.reply, chats[:32]):.2f} s")
    sizes = [sum(map(len, data.tokenizer.encode(e.messages.text.split("\n")))) for e in examples[: settings.contexts]]
    print(f"The median context has {statistics.median(sizes):.0f} tokens of text.")


def _seconds(call: Callable[[Any], Any], argument: Any) -> float:
    start = time.perf_counter()
    call(argument)
    return time.perf_counter() - start


if __name__ == "__main__":
    cli.run(main, ReplySettings)
