import json
import subprocess
import sys

import pytest

from tf_dialog.data import spool
from tf_dialog.data.dialogue import Dialogue

CODE = "Try:\n\nfor row in rows:\n    show(row)  # each\n\tdone()"
CHAT = [("system", "Be kind."), ("customer", "Help"), ("bot", "One moment"), ("tool", "plan: gold"), ("agent", CODE)]


def describe(data, *flags):
    command = [sys.executable, "-m", "tf_dialog.describe", f"--data={data}", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.fixture
def data(tmp_path):
    (tmp_path / "in").mkdir()
    records = [{"messages": [{"role": role, "content": text} for role, text in CHAT]}, ["a", "b", "c"]]
    (tmp_path / "in/a.jsonl").write_text("\n".join(map(json.dumps, records)))
    return tmp_path / "in"


def test_the_file_shows_what_is_learned_and_reads_back(data, tmp_path):
    first, second = tmp_path / "first.jsonl", tmp_path / "second.jsonl"
    printed = describe(data, f"--write={first}").stdout
    assert "the desk's turns in 1 dialogues, everyone's turns in 1 dialogues" in printed
    assert [[tuple(m.values()) for m in json.loads(line)["messages"]] for line in first.read_text().splitlines()] == [
        [
            ("tool", "Be kind.", 0),
            ("user", "Help", 0),
            ("assistant", "One moment", 1),
            ("tool", "plan: gold", 0),
            ("assistant", CODE, 1),
        ],
        [("user", "a", 0), ("assistant", "b", 1), ("user", "c", 1)],
    ]
    assert first.stat().st_mode & 0o777 == 0o600
    describe(first, f"--write={second}")
    assert second.read_text() == first.read_text()


@pytest.mark.parametrize(("source", "target"), [("a.jsonl", "a.jsonl"), ("", "b.jsonl"), ("*.jsonl", "b.jsonl")])
def test_the_file_never_replaces_or_joins_its_input(data, source, target):
    before = {path: path.read_bytes() for path in data.iterdir()}
    assert "is part of --data" in describe(data / source, f"--write={data / target}").stderr
    assert {path: path.read_bytes() for path in data.iterdir()} == before


def test_a_failed_reading_leaves_the_earlier_file(data, tmp_path):
    (tmp_path / "out").write_text("earlier")
    assert describe(data, "--format=cornell", f"--write={tmp_path / 'out'}").returncode == 1
    assert [path.read_text() for path in tmp_path.glob("out*")] == ["earlier"]


def test_the_spool_keeps_every_field_and_opens_older_lines(tmp_path):
    dialogue = Dialogue(["a\u2028b", "c"], [False, True], "7", ("Ann", "Bo"), "ua", ((1, "fact"),), "Ann")
    spool.write(tmp_path / "a", [dialogue])
    with (tmp_path / "a").open("a") as file:
        file.write('[["x", "y"], [false, true]]\n')
    assert list(spool.read(tmp_path / "a")) == [dialogue, Dialogue(["x", "y"], [False, True])]
