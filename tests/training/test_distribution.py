import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import tiny

import tf_dialog
from tf_dialog.runs.run import Run


@pytest.mark.parametrize(("layout", "model"), [("packed", "aboots"), ("padded", "aboots"), ("packed", "pretrained")])
def test_two_replicas_make_the_update_of_one(layout, model):
    script = Path(__file__).with_name("two_replicas.py")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    result = subprocess.run([sys.executable, script, layout, model], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-3000:]
    figures = json.loads(result.stdout)
    assert len(figures["gaps"]) == 2
    assert max(figures["gaps"]) < 1e-5 < 1e-2 < figures["moved"]


@contextlib.contextmanager
def two_workers(flags, log):
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        cluster = {"worker": [f"127.0.0.1:{listener.getsockname()[1]}" for listener in (first, second)]}
    configs = [json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}) for index in range(2)]
    with log.open("w") as output:
        environments = [os.environ | {"TF_CONFIG": config, "no_grpc_proxy": "127.0.0.1"} for config in configs]
        workers = [
            subprocess.Popen(tiny.command("train", *flags), env=env, stdout=output, stderr=output)
            for env in environments
        ]
        try:
            yield workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_two_workers_train_resume_after_one_is_killed_and_export(tmp_path):
    path, log = tmp_path / "run", tmp_path / "log"
    flags = [*tiny.write_corpus(tmp_path), *tiny.SMALL, f"--run_dir={path}", "--likelihood_share=0", "--candidates=1"]
    flags += ["--max_steps=60", "--checkpoint_steps=20"]
    with two_workers(flags, log) as (chief, other):
        while chief.poll() is None and other.poll() is None and not (path / "checkpoints/step-20.npz").exists():
            time.sleep(0.01)
        other.kill()
        assert chief.wait(120) == 1
        assert "a worker was lost" in log.read_text()
    with two_workers(flags, log) as workers:
        assert [worker.wait(200) for worker in workers] == [0, 0], log.read_text()[-3000:]
    assert log.read_text().count("Resuming from step") == 1
    assert Run.open(path).checkpoints.steps()[0] == 60
    assert len(list(path.glob("tensorboard/events*"))) == 2  # the chief's, one each time
    with tf_dialog.load(path) as model:
        assert model.reply(["I am cold."])
