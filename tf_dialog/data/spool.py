"""Clean dialogues on disk, one JSON line each, so that they can be gone over more than once."""

import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from tf_dialog.data.dialogue import Dialogue


def write(path: Path, dialogues: Iterable[Dialogue]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    with path.open("w", encoding="utf-8") as file:
        file.writelines(encode(dialogue) + "\n" for dialogue in dialogues)


def read(path: Path, chosen: Iterable[bool] | None = None) -> Iterator[Dialogue]:
    with path.open(encoding="utf-8") as lines:
        for line in lines if chosen is None else itertools.compress(lines, chosen):
            dialogue = Dialogue(*json.loads(line))  # Older runs stored only the turns and what is learned.
            yield dialogue._replace(speakers=tuple(dialogue.speakers), facts=tuple(map(tuple, dialogue.facts)))  # type: ignore[arg-type]


def copy(source: Path, target: Path, chosen: Iterable[bool]) -> None:
    with source.open("rb") as lines, target.open("wb") as file:
        file.writelines(itertools.compress(lines, chosen))
