import threading
import types
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import tensorflow as tf
import trustme
from grpc import StatusCode
from tensorflow_serving.apis import (
    get_model_metadata_pb2,
    get_model_status_pb2,
    model_service_pb2_grpc,
    predict_pb2,
    prediction_service_pb2_grpc,
)

from tf_dialog import Client, UserError
from tf_dialog.serving import client as client_module
from tf_dialog.serving.client import ServerError
from tf_dialog.serving.server import Server


class Scripted(prediction_service_pb2_grpc.PredictionServiceServicer, model_service_pb2_grpc.ModelServiceServicer):
    """Fails with each of `codes` in turn, then answers once `may_answer` is set."""

    def __init__(self):
        self.codes, self.requests, self.may_answer = [], [], threading.Event()
        self.may_answer.set()

    def Predict(self, request, context):
        self.requests.append(request)
        if self.codes:
            context.abort(self.codes.pop(0), "as scripted")
        self.may_answer.wait()
        return predict_pb2.PredictResponse(outputs={"reply": tf.make_tensor_proto(["at last"])})

    def GetModelMetadata(self, request, context):
        if request.model_spec.version_label != "stable":
            context.abort(StatusCode.INVALID_ARGUMENT, "no such label")
        return get_model_metadata_pb2.GetModelMetadataResponse(model_spec={"version": {"value": 1}})

    def GetModelStatus(self, request, context):
        """Like the stock server's, it ignores labels."""
        versions = [request.model_spec.version.value] if request.model_spec.HasField("version") else [1, 2]
        statuses = [{"version": version, "state": "AVAILABLE"} for version in versions]
        return get_model_status_pb2.GetModelStatusResponse(model_version_status=statuses)


@pytest.fixture
def scripted():
    service, server = Scripted(), grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(service, server)
    model_service_pb2_grpc.add_ModelServiceServicer_to_server(service, server)
    service.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield service
    service.may_answer.set()
    server.stop(None).wait()


@pytest.mark.parametrize("codes", [[StatusCode.UNAVAILABLE] * 2, [StatusCode.RESOURCE_EXHAUSTED] * 9])
def test_a_busy_server_is_tried_again(scripted, codes, monkeypatch):
    monkeypatch.setattr(client_module, "_LONGEST_BACKOFF", 0.01)
    scripted.codes = list(codes)
    assert Client(scripted.address).reply(["hi"]) == "at last"
    assert len(scripted.requests) == len(codes) + 1


def test_a_message_that_is_too_large_is_not_sent_again(scripted, monkeypatch):
    monkeypatch.setattr(client_module.time, "sleep", pytest.fail)
    with pytest.raises(ServerError, match="Send less at once"):
        Client(scripted.address).reply(["a" * 5 * 2**20])


def test_no_request_could_fail_or_hang_a_merged_batch(scripted):
    client = Client(scripted.address)
    for columns in {"context": []}, {"context": 7}, {"context": "hi", "seed": "x"}, {}:
        with pytest.raises(UserError):
            client.predict("generate", **columns)
    client.predict("generate", context=[["hi"]] * 33, seed=1.0, top_p=1)
    sent = [{name: tf.make_ndarray(x) for name, x in request.inputs.items()} for request in scripted.requests]
    assert [{x.shape for x in inputs.values()} for inputs in sent] == [{(4,)}, {(28,)}, {(1,)}]
    assert {name: x.dtype for name, x in sent[0].items()} == {"context": "O", "seed": "int64", "top_p": "float32"}


def test_a_label_is_resolved_before_its_status_is_asked_for(scripted):
    assert Client(scripted.address).versions() == [1, 2]
    assert Client(scripted.address, label="stable").wait_until_ready().versions() == [1]
    with pytest.raises(ServerError, match="version label"):
        Client(scripted.address, label="canary").wait_until_ready(0.1)


@pytest.mark.parametrize("code", [StatusCode.NOT_FOUND, StatusCode.INVALID_ARGUMENT, StatusCode.INTERNAL])
def test_other_failures_are_not(scripted, code):
    scripted.codes = [code]
    with pytest.raises(ServerError, match=f"{code.name}: as scripted") as raised:
        Client(scripted.address).reply(["hi"])
    assert (raised.value.code, len(scripted.requests)) == (code, 1)


def test_a_call_has_a_deadline(scripted):
    scripted.may_answer.clear()
    with pytest.raises(ServerError, match=r"longer timeout.*DEADLINE_EXCEEDED"):
        Client(scripted.address, timeout=0.1).reply(["hi"])


def test_name_version_and_label_are_sent(scripted):
    Client(scripted.address, model_name="support", label="stable").reply(["hi"])
    Client(scripted.address, version=0).reply(["hi"])
    labelled, numbered = (request.model_spec for request in scripted.requests)
    assert (labelled.name, labelled.version_label) == ("support", "stable")
    assert numbered.WhichOneof("version_choice") == "version"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"version": 1, "label": "a"}, "not both"), ({"address": "8500"}, "HOST:PORT"), ({"address": "http://a"}, "HOST")],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(UserError, match=message):
        Client(**arguments)


def test_a_wrong_name_is_explained(toy_address):
    with pytest.raises(ServerError, match=r"'other'.*Check the model's name"):
        Client(toy_address, model_name="other").wait_until_ready(0.1)


def test_waiting_for_a_server_that_starts_late(toys, free_port):
    port = free_port()
    with Client(f"127.0.0.1:{port}") as client, ThreadPoolExecutor() as pool:
        with pytest.raises(ServerError, match="Check that the server is running"):
            client.reply(["hi"])
        waiting = pool.submit(client.wait_until_ready)
        with Server(toys, port=port):
            assert waiting.result().versions() == [10]


def test_tls_checks_the_certificate(toys):
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    credentials = grpc.ssl_server_credentials([(issued.private_key_pem.bytes(), issued.cert_chain_pems[0].bytes())])
    trusting, doubting = (grpc.ssl_channel_credentials(one.cert_pem.bytes()) for one in (authority, trustme.CA()))
    with Server(toys, port=0, credentials=credentials) as server:
        assert Client(server.address, credentials=trusting).reply(["hi"]) == "new: hi"
        with pytest.raises(ServerError, match="TLS"):
            Client(server.address, credentials=doubting).reply(["hi"])


def test_a_slow_model_is_sent_few_rows_at_a_time(toy_server, monkeypatch):
    seconds = iter(range(0, 1000, 2))
    monkeypatch.setattr("tf_dialog.serving.client.time", types.SimpleNamespace(monotonic=lambda: next(seconds)))
    with Client(toy_server.address) as client:
        sizes = [int(found[1].text) for found in client.beam([["hi"]] * 8)]
    assert sizes == [4, 4, 4, 4, 2, 2, 1, 1]
