"""A run is never lost, and never overwritten."""

import json
import os
import re
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import tiny
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tf_dialog
from tf_dialog import cli
from tf_dialog.errors import UserError
from tf_dialog.exporting.inference import InferenceModel
from tf_dialog.models.weights import named_weights
from tf_dialog.runs.run import FORMAT, GROUPS, Run
from tf_dialog.storage import locked
from tf_dialog.text.metrics import words
from tf_dialog.training.cluster import Cluster
from tf_dialog.training.trainer import Trainer

pytestmark = pytest.mark.xdist_group("runs")


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    steps = ["--max_steps=120", "--checkpoint_steps=20", "--likelihood_share=0", "--softmax_samples=100"]
    corpus = tmp_path_factory.mktemp("corpus")
    data = tiny.write_corpus(corpus)
    (corpus / "talk.txt").chmod(0o600)
    return [*data, *tiny.SMALL, *steps, "--candidates=1"]


@pytest.fixture(scope="module")
def finished(flags, tmp_path_factory):
    """An unbroken aBoots run, and what it printed."""
    path = tmp_path_factory.mktemp("unbroken")
    result = tiny.run("train", *flags, f"--run_dir={path}")
    assert result.returncode == 0, result.stderr
    return Run.open(path), result


def stop_when(appeared, how, *flags):
    with subprocess.Popen(
        tiny.command("train", *flags), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        while process.poll() is None and not appeared.exists():
            time.sleep(0.002)
        process.send_signal(how)
        return process.communicate()[0], process.returncode


def claim(*flags):
    return Run.claim(cli.parse(list(map(str, flags)), *GROUPS))


def test_it_says_what_it_does_and_nothing_else(finished):
    run, result = finished
    assert result.stdout.startswith("Data (eou): 200 train, 12 validation")
    assert [
        line
        for line in result.stderr.splitlines()
        if line.strip() and "%|" not in line and not line.startswith("Step ")
    ] == []
    assert " left" in result.stderr
    assert " 0 tokens/s" not in result.stderr
    assert f"Device: {run.report()['device']}." in result.stdout
    assert sorted(path.name for path in run.path.iterdir()) == [
        "checkpoints",
        "data",
        "export",
        "report.json",
        "run.json",
        "tensorboard",
    ]
    assert not any(b"ada@" in path.read_bytes() for path in run.path.rglob("*") if path.is_file())


def test_tensorboard_has_losses_scores_figures_settings_and_samples(finished):
    tags = set(EventAccumulator(str(finished[0].path / "tensorboard")).Reload().Tags()["tensors"])
    assert tags >= {
        "settings",
        "conversations",
        "train/generator_loss",
        "train/discriminator_loss",
        "train/tokens_per_s",
        "train/discriminator_learning_rate",
    }
    assert tags >= {f"discriminator/score_of_{name}" for name in ("true", "teacher_forced", "distractor", "sample")}
    assert tags >= {f"validation/{name}" for name in ("perplexity", "bleu2", "rouge2", "dist1", "dist2", "nasl")}


def test_a_run_that_is_stopped_killed_and_damaged_ends_with_the_same_weights(flags, finished, tmp_path):
    flags, checkpoints = [*flags, f"--run_dir={tmp_path}"], tmp_path / "checkpoints"
    stop_when(tmp_path / "run.json", signal.SIGKILL, *flags)
    output, status = stop_when(checkpoints / "step-40.npz", signal.SIGINT, f"--run_dir={tmp_path}")
    newest = Run.open(tmp_path).checkpoints.steps()[0]
    assert (status, f"Stopped at step {newest}" in output) == (130, True)
    with (checkpoints / f"step-{newest}.npz").open("r+b") as file:
        file.seek(5000)
        file.write(b"bit rot" * 99)
    output, _ = stop_when(tmp_path / "export/unfinished", signal.SIGKILL, *flags)
    assert f"step-{newest}.npz, which is damaged" in output
    assert tiny.run("train", *flags).returncode == 0

    expected, got = (run.checkpoints.latest().arrays for run in (finished[0], Run.open(tmp_path)))
    assert [name for name in expected if not np.array_equal(expected[name], got[name])] == []
    assert [path.name for path in (tmp_path / "export").iterdir()] == ["1"]


def test_a_finished_run_is_left_alone(flags, finished, tmp_path):
    path = shutil.copytree(finished[0].path, tmp_path / "renamed")
    before = {file: file.stat().st_mtime_ns for file in path.rglob("*")}
    for more in flags, [], ["--max_steps=100", "--learning_rate=0.1", "--layout=padded", "--temperature=0.8"]:
        assert tiny.run("train", *more, f"--run_dir={path}/").stdout.startswith("Trained for 120 steps")
    assert {file: file.stat().st_mtime_ns for file in path.rglob("*")} == before


def test_what_is_made_from_a_private_file_is_private(finished, tmp_path):
    run, results, study = finished[0], tmp_path / "results", tmp_path / "study"
    held_out = "--split=validation", "--keep_leaks", "--ranked_replies=0"
    assert tiny.run("evaluate", f"--run_dir={run.path}", *held_out, f"--output_dir={results}").returncode == 0
    assert tiny.run("rate", f"--comparison={results}", f"--rating_dir={study}").returncode == 0
    assert [path for path in (*run.path.rglob("*"), *tmp_path.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_full_disk_leaves_the_last_good_checkpoint(finished, tmp_path):
    checkpoints = Run.open(Path(shutil.copytree(finished[0].path, tmp_path / "run"))).checkpoints
    state, arrays = checkpoints.latest()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(OSError, match="What was saved before is unharmed"):
            checkpoints.save(state | {"step": 140}, arrays)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert checkpoints.latest().state == state
    assert not list(tmp_path.rglob("*.partial"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--width=32", "trained with --width=16, not 32"),
        ("--model=hred", "trained with --model=aboots, not hred"),
        ("--data=chitchat", "trained with other --data"),
        ("--model=gpt", "--model=gpt: choose from aboots"),
        ("--widht=3", "Unknown command line flag 'widht'. Did you mean: width"),
        ("--dropout=nan", "--dropout=nan: give a number from 0 to 0.9"),
        ("--data=nowhere.txt", "no such file"),
        ("--flagfile=nowhere.flags", "nowhere.flags"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(flags, finished, change, message):
    run, before = finished[0], sorted(finished[0].path.rglob("*"))
    result = tiny.run("train", *flags, f"--run_dir={run.path}", change)
    assert (result.returncode, len(result.stderr.splitlines()), message in result.stderr) == (1, 1, True)
    assert (sorted(run.path.rglob("*")), Run.open(run.path)) == (before, run)


def test_a_second_trainer_and_a_folder_of_other_files_are_refused(flags, tmp_path):
    with locked(tmp_path, ""):
        assert "another trainer is using" in tiny.run("train", *flags, f"--run_dir={tmp_path}").stderr
    (tmp_path / "thesis.txt").touch()
    assert "holds other files" in tiny.run("train", *flags, f"--run_dir={tmp_path}").stderr
    assert os.listdir(tmp_path) == ["thesis.txt"]  # noqa: PTH208


def test_a_run_from_a_newer_release_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": FORMAT + 1}))
    assert "newer tf_dialog" in tiny.run("export", f"--run_dir={tmp_path}").stderr


def test_steps_that_are_not_finite_stop_training_with_advice(flags, tmp_path):
    with claim(*flags, f"--run_dir={tmp_path}", "--model=seq2seq", "--checkpoint_steps=99") as run:
        trainer = Trainer(run, Cluster())
        trainer.model.generator.embedding.table.assign(trainer.model.generator.embedding.table * np.inf)
        with pytest.raises(UserError, match=r"last 20 steps were not finite.*lower --learning_rate"):
            trainer.train()
    assert (trainer.state.skipped, run.checkpoints.steps()) == (20, [])


def test_the_adversarial_stretch_starts_from_the_best_weights(flags, tmp_path, monkeypatch):
    perplexities = iter([5.0, 9.0, 9.0])
    monkeypatch.setattr(
        InferenceModel, "validate", lambda *_: ({"perplexity": next(perplexities), "bleu2": 0, "dist2": 0}, [])
    )
    short = "--max_steps=41", "--likelihood_share=0.99", "--model=hredgan"
    with claim(*flags, f"--run_dir={tmp_path}", *short) as run:
        Trainer(run, Cluster()).train()
    best, last = (np.load(tmp_path / f"checkpoints/step-{step}.npz")["embedding/table"] for step in (20, 41))
    assert abs(best - last).max() < 1e-3
    assert run.checkpoints.best().state["step"] == 41


def test_the_documented_keras_example_trains_the_model_that_train_does(flags, tmp_path, monkeypatch):
    improving = (1 / step for step in range(1, 99))
    monkeypatch.setattr(
        InferenceModel, "validate", lambda *_: ({"perplexity": next(improving), "bleu2": 0, "dist2": 0}, [])
    )
    monkeypatch.chdir(tmp_path)
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text()
    same = re.search("`train (--width[^`]*)`", manual)[1].split()
    with claim(*flags[:2], "--run_dir=runs/public", *same) as run:
        Trainer(run, Cluster()).train()
    exec(re.search("```python(.*?)```", manual, re.DOTALL)[1], example := {})
    trained, weights = run.checkpoints.latest().arrays, named_weights(example["model"])
    assert [name for name, weight in weights.items() if not np.array_equal(weight.numpy(), trained[name])] == []
    assert (trained["discriminator_loss/iteration"], trained["generator_loss/iteration"]) == (10, 100)


def test_init_from_takes_over_weights_and_tokenizer_whatever_the_layout(finished, tmp_path):
    source, data = finished[0], tmp_path / "own.txt"
    data.write_text("".join(f"Question {i}? __eou__ Answer number {i * 37}. __eou__\n" for i in range(20)))
    own = f"--data={data}", f"--run_dir={tmp_path / 'run'}", f"--init_from={source.path}"
    with pytest.raises(UserError, match="was trained with --width=16, not 64"), claim(*own, "--width=64"):
        pass
    with claim(*own, "--model=hred", "--layout=padded") as run:
        weights, best = named_weights(Trainer(run, Cluster()).model), source.checkpoints.best().arrays
    assert run.data.tokenizer.model == source.data.tokenizer.model
    assert all(np.array_equal(weight.numpy(), best[name]) for name, weight in weights.items())


def test_a_packed_run_goes_on_padded_and_exports_as_last_time_with_no_xla(flags, finished, tmp_path):
    path = shutil.copytree(finished[0].path, tmp_path / "run")
    home = os.environ | {"HOME": str(tmp_path)}
    assert tiny.run("export", "--run_dir=~/run", "--banned_words=the", "--candidates=2", env=home).returncode == 0
    assert tiny.run("train", *flags, f"--run_dir={path}").stdout.startswith("Trained for 120 steps")
    result = tiny.run("train", *flags, f"--run_dir={path}", "--layout=padded", "--max_steps=136", "--profile")
    assert "Resuming from step 120" in result.stdout
    assert json.loads((path / "report.json").read_text())["layout"] == "padded"
    assert not any(word in (path / "export/3/saved_model.pb").read_bytes() for word in (b"_XlaMustCompile", b"Cudnn"))
    assert list(path.glob("tensorboard/plugins/profile/*/*.xplane.pb"))
    with tf_dialog.load(path / "export/1") as first, tf_dialog.load(path / "export/3") as last:
        before, after = (model.generate([["I am cold."]] * 30, seed=range(30)) for model in (first, last))
    said = [{word for own in found for one in own for word in words(one.text)} for found in (before, after)]
    assert (["the" in own for own in said], len(after[0])) == ([True, False], 2)
    assert not any(file.stat().st_mode & 0o077 for file in path.glob("export/**/*"))


@pytest.mark.parametrize("path", sorted(cli.CONFIGS.rglob("*.flags")), ids=lambda path: path.name)
def test_a_built_in_flagfile_is_found_from_anywhere_and_takes_another_model(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert (
        cli.parse([f"--flagfile=configs/{path.relative_to(cli.CONFIGS)}", "--model=daim"], *GROUPS)["model"] == "daim"
    )
