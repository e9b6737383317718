import io
import os
import pty
import subprocess
import sys

import pytest

from tf_dialog import UserError, chat

CHAT = [sys.executable, "-m", "tf_dialog.chat"]


@pytest.fixture
def pipe(monkeypatch, capsys):
    def run(text, **flags):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
        chat.main(flags)
        return [stream.split("\n")[:-1] for stream in capsys.readouterr()]

    return run


def test_a_pipe_gives_one_reply_a_line(pipe, toys):
    replies, _ = pipe(b"a\r\n\nb\n/reset\n/usr\n/reset\n\xff\x1b[2J\n/quitting", export_dir=str(toys))
    assert replies[:5] == ["new: a", "", "new: a|new: a|b", "new: /usr", "new: \ufffd\\x1b[2J"]
    assert len(replies) == 6


def test_a_reply_keeps_its_joiners_lines_and_indents(pipe, toys):
    text = "می\u200cخواهم 👩\u200d💻\u2028    pass\u202e\x9b"
    replies, notes = pipe(f"{text}\n/history\n".encode(), export_dir=str(toys))
    assert replies == ["new: می\u200cخواهم 👩\u200d💻\u2028    pass\\u202e\\x9b"]
    assert notes[2:] == ["bot: new: می\u200cخواهم 👩\u200d💻", "         pass\\u202e\\x9b"]


def test_commands_write_beside_the_replies(pipe, toy_address):
    replies, notes = pipe(b"/keyword green  tea\na\n/alternatives\n/history\n/keyword\n", server=toy_address, seed=5)
    assert replies == ["new: a"]
    assert notes == [
        "Every reply will hold: green tea",
        "  -1.000  new: a  [green tea]",
        "  -2.500  6 -1.0 -1 -1.0 -1  [green tea]",
        "you: a",
        "bot: new: a",
        "No keyword is set.",
    ]


def test_a_model_without_keywords_refuses_one(pipe, toys):
    with pytest.raises(UserError, match="cannot place the keyword 'tea'"):
        pipe(b"/keyword tea\n", export_dir=str(toys / "9"))


def test_a_terminal_has_editing_and_history_and_survives_errors(toys):
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen([*CHAT, f"--export_dir={toys}"], env=os.environ | {"TERM": "dumb"}, **streams) as process:
        os.close(terminal)
        screen = b""
        start_of_line, previous_line = b"\x01", b"\x10"
        lines = [b"/rest", b"ello" + start_of_line + b"h", b"/reset", b"/keyword tea", previous_line * 3, b"/quit"]
        for line in lines:
            shown = len(screen)
            while not screen[shown:].endswith(b"\nyou> "):  # An edit redraws the prompt, but on the same line.
                screen += os.read(keyboard, 1024)
            os.write(keyboard, line + b"\r")
        assert process.wait(60) == 0
    os.close(keyboard)
    assert b"error: /rest is not a command" in screen
    assert b"bot> new: hello\r\n" in screen
    assert b"bot> new: hello  [tea]\r\n" in screen
