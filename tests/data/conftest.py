import json
from typing import NamedTuple

import pytest

from tf_dialog import describe


class Described(NamedTuple):
    chats: list[list[dict]]
    report: dict

    @property
    def turns(self):
        """Each dialogue's turns, with a star before those that are learned."""
        return [["*" * m["weight"] + m["content"] for m in chat if m["role"] != "tool"] for chat in self.chats]

    @property
    def dropped(self):
        return self.report["dropped"]


@pytest.fixture
def save(tmp_path):
    """Writes files into one folder, and gives the only file or else the folder. What is not text is saved as JSON."""

    def save(files):
        for name, content in files.items():
            path = tmp_path / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if not isinstance(content, str | bytes):
                content = "\n".join(map(json.dumps, content if name.endswith(".jsonl") else [content]))
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path if len(files) == 1 else tmp_path / "data"

    return save


@pytest.fixture
def written(save, tmp_path, capsys):
    """What `describe --write --nomask --json` makes of some files."""

    def written(files, **flags):
        target = tmp_path / "written.jsonl"
        describe.main({"data": str(save(files)), "write": str(target), "mask": False, "json": True} | flags)
        chats = [json.loads(line)["messages"] for line in target.read_bytes().splitlines()]
        return Described(chats, json.loads(capsys.readouterr().out))

    return written
