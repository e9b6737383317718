import json
import subprocess
import sys

import pytest

from tf_dialog.data.reading import read_dialogues
from tf_dialog.data.settings import ReadSettings


@pytest.fixture
def describe(tmp_path):
    (tmp_path / "a.txt").write_text("Hi\x1b]0;x\nyes sir\nbye\n\nWell?\nyes sir\n\nMe?\nno sir\n\nalone\n")

    def describe(*flags, python=()):
        command = [sys.executable, *python, "-m", "tf_dialog.describe", f"--data={tmp_path / 'a.txt'}", *flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    return describe


def test_json_and_the_entropy_plot(describe, tmp_path):
    report = json.loads(describe("--json", f"--entropy_plot={tmp_path / 'entropy.png'}").stdout)
    assert [report[key] for key in ("format", "dialogues", "turns", "replies")] == ["text", 3, 7, 4]
    assert report["turn_words"] == {"median": 2, "p95": 3, "max": 3}
    assert report["entropy"] == [1.5, 0]
    assert (tmp_path / "entropy.png").read_bytes().startswith(b"\x89PNG")


def test_text_is_safe_to_print_and_needs_no_tensorflow(describe):
    assert "\x1b" not in describe().stdout
    result = describe("--nomask", python=("-X", "importtime"))
    for expected in ("3 dialogues, 7 turns", "1 dialogues without a reply", "2 x yes sir", r"given: Hi\x1b]0;x"):
        assert expected in result.stdout
    assert "tensorflow" not in result.stderr


def test_an_error_is_one_line(describe):
    result = describe("--format=json")
    assert result.returncode == 1
    assert result.stderr.endswith("a.txt: line 1 is not valid JSON: Expecting value.\n")
    assert result.stderr.count("\n") == 1


def test_the_built_in_corpus():
    assert next(read_dialogues(ReadSettings(data="chitchat"))).turns[0] == "Hello How are you doing today?"
