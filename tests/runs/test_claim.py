"""What a run directory promises before any training."""

import json
import os
import stat

import pytest
import tiny

from tf_dialog import cli
from tf_dialog.errors import UserError
from tf_dialog.replying.settings import MOST_TOKENS
from tf_dialog.runs.run import GROUPS, Run


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The working folder, which holds talk.txt."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    tiny.write_corpus(tmp_path)
    umask = os.umask(0o022)
    yield tmp_path
    os.umask(umask)


def claim(*flags):
    with Run.claim(cli.parse(["--run_dir=~/run", *flags], *GROUPS)) as run:
        return run


def killed_in(step, monkeypatch, *flags):
    def kill(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(f"tf_dialog.runs.run.{step}", kill)
        claim(*flags)


@pytest.mark.parametrize("step", ["fingerprint", "prepare", "fit_turn_tokens"])
def test_flags_and_data_hold_from_the_start_and_from_any_folder(step, home, monkeypatch):
    killed_in(step, monkeypatch, "--data=talk.txt", "--width=24")
    monkeypatch.chdir(home.parent)
    for change in "--data=chitchat", "--data=~/held_out.txt", "--width=32":
        with pytest.raises(UserError, match=change.partition("=")[0]):
            claim(change)
    run = claim()
    assert (run.flags["width"], list(run.data.summary["files"])) == (24, [str(home / "talk.txt")])


def test_data_that_changed_before_it_was_read_is_refused(home, monkeypatch):
    killed_in("prepare", monkeypatch, "--data=talk.txt")
    (home / "held_out.txt").replace(home / "talk.txt")
    with pytest.raises(UserError, match="other --data"):
        claim()


def test_refused_data_leaves_the_folder_free_for_another_try():
    with pytest.raises(UserError, match="this text needs"):
        claim("--data=talk.txt", "--vocab_size=16", "--width=24")
    assert claim("--data=held_out.txt").flags["width"] != 24


def test_a_tilde_means_home_in_flags_and_flagfiles(home):
    (home / "own.flags").write_text("--data=~/talk.txt\n--banned_words=~,~tea\n")
    run = claim("--flagfile=~/own.flags")
    assert (run.path, run.flags["banned_words"], (home / "~").exists()) == (home / "run", ("~", "~tea"), False)


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        *(("run.json", lambda _, bad=bad: bad) for bad in ({}, [], None, {"format": "2"}, {"format": 2})),
        ("run.json", lambda record: record | {"flags": {}}),
        ("run.json", lambda record: record | {"flags": record["flags"] | {"width": "wide"}}),
        ("data/summary.json", lambda _: {}),
    ],
)
def test_a_damaged_record_is_named_and_left_as_it_is(file, damage):
    path = claim("--data=talk.txt").path / file
    path.write_text(text := json.dumps(damage(json.loads(path.read_text()))))
    with pytest.raises(UserError, match=f"run/{file.partition('/')[0]} is damaged"):
        claim()
    assert path.read_text() == text


@pytest.mark.parametrize(
    ("words", "flags", "least", "most"), [(3, [], 48, 48), (90, [], 90, 104), (400, [], 256, 256), (90, [20], 20, 20)]
)
def test_lengths_follow_the_data_unless_given(home, words, flags, least, most):
    replies = [f"Tea {i}." if i % 10 else "tea " * words for i in range(100)]
    (home / "long.txt").write_text("".join(f"Ask {i}? __eou__ {reply} __eou__\n" for i, reply in enumerate(replies)))
    claim("--data=long.txt", "--validation_data=talk.txt", *(f"--max_turn_tokens={count}" for count in flags))
    stored = Run.open(home / "run").flags
    assert least <= stored["max_turn_tokens"] <= most
    assert stored["max_tokens"] == min(stored["max_turn_tokens"], MOST_TOKENS)


def test_repeating_a_command_does_not_undo_a_later_export():
    first = "--data=talk.txt", "--banned_words=tea"
    claim(*first).keep_decoding({"banned_words": ["tea", "milk"], "candidates": 4, "top_k": 3})
    kept = claim(*first, "--candidates=48").decoding_flags()
    assert (kept["banned_words"], kept["candidates"], kept["top_k"]) == (("tea", "milk"), 48, 3)
    assert claim("--banned_words=").decoding_flags()["banned_words"] == ()


@pytest.mark.parametrize(
    ("file", "folder", "made"),
    [(0o644, 0o755, 0o644), (0o640, 0o755, 0o640), (0o600, 0o755, 0o600), (0o644, 0o700, 0o600)],
)
def test_a_run_is_as_readable_as_its_data(home, monkeypatch, file, folder, made):
    (home / "inbox").mkdir(folder)
    (home / "talk.txt").rename(home / "inbox/talk.txt").chmod(file)
    killed_in("prepare", monkeypatch, "--data=inbox", "--validation_data=held_out.txt")
    assert {stat.S_IMODE(path.stat().st_mode) for path in claim().path.rglob("*") if path.is_file()} == {made}
    assert os.umask(0o022) == 0o022
