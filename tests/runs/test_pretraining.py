"""Which runs start from pretrained models, and what they refuse."""

import dataclasses
import json
import os
import shutil

import pytest
import tiny
import tiny_pretrained

from tf_dialog import cli
from tf_dialog.errors import UserError
from tf_dialog.replying.profanity import unused_profanity
from tf_dialog.runs import pretraining
from tf_dialog.runs.run import GROUPS, Run

DEFAULTS = {name: value for group in GROUPS for name, value in dataclasses.asdict(group()).items()}
BOTH = {"pretrained": pretraining.GENERATOR, "encoder": pretraining.ENCODERS[True]}


def claim(folder, *flags):
    with Run.claim(cli.parse([*tiny.write_corpus(folder), f"--run_dir={folder / 'run'}", *flags], *GROUPS)) as run:
        return run


@pytest.mark.parametrize(
    ("flags", "english", "chosen"),
    [
        ([], True, BOTH),
        (["--flagfile=configs/quickstart.flags", "--model=aboots_bf"], True, BOTH),
        (["--flagfile=configs/recommended.flags"], True, BOTH),
        (["--model=hred"], True, {"pretrained": pretraining.GENERATOR}),
        ([], False, {}),
        (["--flagfile=configs/fast.flags"], True, {}),
        (["--flagfile=configs/aboots_paper.flags"], True, {}),
        *(([flag], True, {}) for flag in ("--model=seq2bf", "--width=256", "--vocab_size=99", "--learning_rate=0.1")),
        (["--pretrained=none", "--encoder=mine"], True, {"encoder": "mine"}),
        (
            ["--pretrained=mine", "--learning_rate=0.1"],
            False,
            {"pretrained": "mine", "encoder": pretraining.ENCODERS[False]},
        ),
    ],
)
def test_auto_is_pretrained_only_for_english_and_no_flags_of_a_network(flags, english, chosen):
    given = cli.parse(flags, *GROUPS)
    assert pretraining.choose(DEFAULTS | given, given, english) == chosen


@pytest.mark.parametrize("turns", [["¿Dónde está mi pedido?", "Llega mañana, señor."], ["你好吗 ok", "我很好，谢谢你"]])
def test_other_languages_start_from_scratch(turns, tmp_path):
    (tmp_path / "talk.json").write_text(json.dumps([turns] * 30))
    with Run.claim({"data": str(tmp_path / "talk.json"), "run_dir": str(tmp_path / "run")}) as run:
        assert (run.sources, run.flags["candidates"]) == ({"pretrained": None, "encoder": None}, 48)


def test_a_run_keeps_its_own_copy_and_defaults_and_hands_them_on(tmp_path):
    flags = tiny_pretrained.flags(tmp_path)
    run = claim(tmp_path, *flags, "--candidates=2")
    assert [run.flags[name] for name in ("learning_rate", "candidates", "read_facts")] == [0.001, 2, True]
    for folder in "llama", "bert":
        shutil.rmtree(tmp_path / folder)
    assert claim(tmp_path, *flags).flags == run.flags
    run.checkpoints.save({"step": 1, "best_step": 1}, {})
    (tmp_path / "next").mkdir()
    later = claim(tmp_path / "next", f"--init_from={run.path}", "--learning_rate=0.002")
    assert (later.sources, later.data.tokenizer.model) == (run.sources, run.data.tokenizer.model)


@pytest.mark.parametrize(
    ("changes", "damaged", "flag", "message"),
    [
        ({"model_type": "gpt2"}, None, "--seed=0", "model_type is gpt2"),
        ({"rope_scaling": {"factor": 8}}, None, "--seed=0", "rope_scaling is"),
        ({}, "model.safetensors", "--seed=0", "needs a whole"),
        ({}, "tokenizer.json", "--seed=0", "needs a whole"),
        ({}, None, "--width=8", "does not go with --width"),
        ({}, None, "--model=vhred", "does not go with --model=vhred"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(changes, damaged, flag, message, tmp_path):
    folder = tiny_pretrained.llama(tmp_path / "llama", **changes)
    if damaged:
        (folder / damaged).write_text("{")
    with pytest.raises(UserError, match=message):
        claim(tmp_path, f"--pretrained={folder}", "--encoder=none", flag)
    assert list((tmp_path / "run").iterdir()) == []


def test_without_the_hub_one_line_says_what_to_give(tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    result = tiny.run("train", *tiny.write_corpus(tmp_path), f"--run_dir={tmp_path / 'run'}", env=offline)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "--pretrained=FOLDER" in result.stderr
    assert "--pretrained=none" in result.stderr


def test_profanity_is_banned_unless_the_desk_uses_it():
    assert {"shit", "bitch"} <= set(unused_profanity(["Our shitake is fresh."]))
    assert set(unused_profanity([])) - set(unused_profanity(["The Bitch is a fine dog."])) == {"bitch"}
