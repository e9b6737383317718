"""What `--data` names -> clean dialogues."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path

import chitchat_dataset

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.settings import ReadSettings
from tf_dialog.data.tally import Tally
from tf_dialog.errors import UserError


def read_dialogues(settings: ReadSettings, tally: Tally | None = None) -> Iterator[Dialogue]:
    """Streams the dialogues that hold a reply to learn."""
    for texts in _read(settings.data):
        turns = [" ".join(text.split()) for text in texts if text.strip()]
        if len(turns) > 1:
            yield Dialogue(turns, [i > 0 for i in range(len(turns))])


def fingerprint(source: str) -> str:
    """A digest of the content of what `source` names, wherever it lies."""
    return hashlib.sha256(_path(source).read_bytes()).hexdigest()


def _path(source: str) -> Path:
    path = Path(chitchat_dataset.__file__).with_name("dataset.json") if source == "chitchat" else Path(source)
    path = path / "train.txt" if path.is_dir() else path
    if not path.is_file():
        raise UserError(f"{source}: no such file.")
    return path


def _read(source: str) -> Iterator[list[str]]:
    if source == "chitchat":
        yield from map(list, chitchat_dataset.ConversationDataset())
        return
    with _path(source).open(encoding="utf-8-sig") as lines:
        for line in lines:
            if source.endswith(".jsonl"):
                record = json.loads(line)
                yield record if isinstance(record, list) else [m["content"] or "" for m in record["messages"]]
            else:
                yield line.split("__eou__")
