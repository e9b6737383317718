import itertools
import os
import re
import shutil
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub
from toy_export import write_warmup

from tf_dialog import Client, UserError
from tf_dialog.exporting.session import ExportSession
from tf_dialog.serving.server import Server
from tf_dialog.serving.servicer import Servicer
from tf_dialog.serving.watcher import VersionWatcher

DAMAGE = {
    "no graph": lambda version: (version / "saved_model.pb").unlink(),
    "short graph": lambda version: os.truncate(version / "saved_model.pb", 1000),
    "no index": lambda version: (version / "variables/variables.index").unlink(),
    "short weights": lambda version: os.truncate(next(version.glob("variables/*.data*")), 1),
    "failing warm-up": lambda version: write_warmup(version, "score"),
}


@pytest.fixture
def export_dir(toys, tmp_path):
    shutil.copytree(toys / "9", tmp_path / "1")
    return tmp_path


def test_new_versions_drop_no_request(toys, export_dir):
    answered = threading.Event()

    def ask_until_new(client):
        replies = []
        while replies[-3:] != ["new: hi"] * 3:
            replies.append(client.reply(["hi"]))
            answered.set()
        return [reply for reply, _ in itertools.groupby(replies)]

    with ThreadPoolExecutor() as pool, Server(export_dir, port=0, poll_seconds=0.01) as server:
        client = Client(server.address)
        callers = [pool.submit(ask_until_new, client) for _ in range(3)]
        answered.wait(60)
        shutil.copytree(toys / "10", export_dir / "next").rename(export_dir / "2")
        assert max((caller.result(60) for caller in callers), key=len) == ["old: hi", "new: hi"]
        assert client.versions() == [2]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_broken_version_is_reported_once_and_taken_up_when_mended(toys, export_dir, damage, caplog):
    watcher = VersionWatcher(export_dir)
    DAMAGE[damage](shutil.copytree(toys / "10", export_dir / "2"))
    watcher.refresh()
    watcher.refresh()
    assert watcher.current.version_dir.name == "1"
    assert caplog.text.count(f"Staying with {export_dir / '1'}: {export_dir / '2'} ") == 1
    shutil.copytree(toys / "10", export_dir / "2", dirs_exist_ok=True)
    watcher.refresh()
    assert (watcher.current.version_dir.name, watcher.failures) == ("2", {})


def test_deleting_a_version_rolls_back_and_frees_it(toys, export_dir):
    shutil.copytree(toys / "10", export_dir / "2")
    watcher = VersionWatcher(export_dir)
    graph = weakref.ref(watcher.current._session.graph)
    for deleted in ("2", "1"):
        shutil.rmtree(export_dir / deleted)
        watcher.refresh()
        assert watcher.current.run("serving_default", {"context": ["hi"]})["reply"] == [b"old: hi"]
    assert graph() is None


def test_a_version_replaced_under_its_number_is_loaded_once_it_works(toys, export_dir):
    watcher, replies = VersionWatcher(export_dir), []
    shutil.rmtree(export_dir / "1")
    for damage in DAMAGE["no index"], lambda _: None:
        damage(shutil.copytree(toys / "10", export_dir / "1", dirs_exist_ok=True))
        watcher.refresh()
        replies += list(watcher.current.run("serving_default", {"context": ["hi"]})["reply"])
    loaded = watcher.current
    watcher.refresh()
    assert (replies, watcher.current) == ([b"old: hi", b"new: hi"], loaded)


def test_a_burst_is_bounded_and_calls_that_were_given_up_are_dropped(export_dir, monkeypatch):
    monkeypatch.setattr("tf_dialog.serving.server._MOST_CALLS", 3)
    monkeypatch.setattr("tf_dialog.serving.servicer._WORKERS", 1)
    arrived, given_up, go_on, batches = threading.Semaphore(0), threading.Semaphore(0), threading.Event(), []
    predict, run = Servicer.Predict, ExportSession.run

    def noting(self, request, context):
        context.add_callback(given_up.release)
        arrived.release()
        return predict(self, request, context)

    def held(self, signature, inputs):
        batches.append(len(inputs["context"]))
        arrived.release()
        go_on.wait(60)
        return run(self, signature, inputs)

    monkeypatch.setattr(Servicer, "Predict", noting)
    request = PredictRequest(model_spec={"name": "tf_dialog"}, inputs={"context": tf.make_tensor_proto(["hi"] * 100)})
    with Server(export_dir, port=0) as server, grpc.insecure_channel(server.address) as channel:
        monkeypatch.setattr(ExportSession, "run", held)
        call = PredictionServiceStub(channel).Predict
        calls = [call.future(request) for _ in range(3)]
        assert all(arrived.acquire(timeout=60) for _ in range(4))  # three calls, and the first batch
        assert call.future(request).code() == grpc.StatusCode.RESOURCE_EXHAUSTED
        assert all(one.cancel() and given_up.acquire(timeout=60) for one in calls)
        go_on.set()
        assert Client(server.address).reply(["hi"]) == "old: hi"
    assert batches == [32, 1]


def test_starting_needs_one_working_version(export_dir):
    (export_dir / "2").mkdir()
    with Server(export_dir, port=0) as server:
        assert Client(server.address).versions() == [1]
    DAMAGE["no index"](export_dir / "1")
    with pytest.raises(UserError, match="2 does not load"):
        Server(export_dir, port=0)


def test_a_port_is_never_shared(toys, toy_server):
    with pytest.raises(UserError, match=f"cannot listen on {toy_server.address}"):
        Server(toys, port=int(toy_server.address.split(":")[1]))


def test_serve_listens_on_loopback_and_stops_cleanly(toys):
    command = [sys.executable, "-m", "tf_dialog.serve", f"--export_dir={toys}", "--port=0", "--model_name=support"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.fullmatch(r"Serving .*/10 as support at (127\.0\.0\.1:\d+)\n", process.stdout.readline())[1]
            assert Client(address, model_name="support").reply(["hi"]) == "new: hi"
        finally:
            process.terminate()
        assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tf_dialog.serve"], "give --export_dir"),
        (["tf_dialog.serve", "--export_dir=nowhere"], "nowhere holds no export"),
        (["tf_dialog.serve", "--export_dir=.", "--port=70000"], "from 0 to 65535"),
        (["tf_dialog.chat"], "either --export_dir"),
        (["tf_dialog.chat", "--export_dir=nowhere"], "nowhere holds no export"),
        (["tf_dialog.chat", "--export_dir=.", "--model_version=2"], "goes with --server"),
    ],
)
def test_bad_flags_are_refused_before_tensorflow_starts(arguments, message):
    result = subprocess.run([sys.executable, "-X", "importtime", "-m", *arguments], capture_output=True, text=True)
    *imports, error = result.stderr.splitlines()
    assert (result.returncode, message in error) == (1, True)
    assert all(line.startswith("import time") and "tensorflow" not in line for line in imports)
