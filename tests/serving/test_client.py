import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
import tensorflow as tf
import trustme
from grpc import StatusCode
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from tf_dialog import Client, UserError
from tf_dialog.serving.client import ServerError
from tf_dialog.serving.server import Server


class Scripted(prediction_service_pb2_grpc.PredictionServiceServicer):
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


@pytest.fixture
def scripted():
    service, server = Scripted(), grpc.server(ThreadPoolExecutor(1))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(service, server)
    service.address = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
    server.start()
    yield service
    service.may_answer.set()
    server.stop(None).wait()


def test_a_full_queue_is_tried_again(scripted):
    scripted.codes = [StatusCode.UNAVAILABLE] * 2
    assert Client(scripted.address).reply(["hi"]) == "at last"
    assert len(scripted.requests) == 3


@pytest.mark.parametrize("code", [StatusCode.RESOURCE_EXHAUSTED, StatusCode.INVALID_ARGUMENT, StatusCode.INTERNAL])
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
