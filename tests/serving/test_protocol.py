"""TensorFlow Serving's gRPC contract, through its own stubs."""

import grpc
import pytest
import tensorflow as tf
from grpc import StatusCode
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

MODEL = {"name": "tf_dialog"}
HELLO = tf.make_tensor_proto(["hello"])


@pytest.fixture
def channel(toy_address):
    with grpc.insecure_channel(toy_address) as channel:
        yield channel


def predict(channel, **fields):
    request = PredictRequest(**{"model_spec": MODEL, "inputs": {"context": HELLO}} | fields)
    return PredictionServiceStub(channel).Predict(request, timeout=30)


def status_of(call, *arguments, **fields):
    with pytest.raises(grpc.RpcError) as raised:
        call(*arguments, **fields)
    return raised.value.code()


def test_predict_names_the_version_and_fills_the_typed_fields(channel):
    response = predict(channel)
    assert (response.model_spec.version.value, response.model_spec.signature_name) == (10, "serving_default")
    assert response.outputs["reply"].string_val == [b"new: hello"]
    assert response.outputs["score"].float_val == [-1.0]


def test_output_filter(channel):
    assert list(predict(channel, output_filter=["reply"]).outputs) == ["reply"]


def test_numbers_may_come_packed_as_bytes(channel):
    texts, limits = tf.make_tensor_proto(["tea", "tea"]), tf.make_tensor_proto([3, 2])
    assert limits.tensor_content
    inputs = {"context": texts, "keyword": texts, "max_tokens": limits}
    response = predict(channel, model_spec=MODEL | {"signature_name": "beam"}, inputs=inputs)
    assert tf.make_ndarray(response.outputs["keywords"]).tolist() == [[b"tea", b"tea"], [b"", b""]]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"model_spec": {"name": "other"}}, StatusCode.NOT_FOUND),
        ({"model_spec": MODEL | {"version": {"value": 3}}}, StatusCode.NOT_FOUND),
        ({"model_spec": MODEL | {"signature_name": "other"}}, StatusCode.FAILED_PRECONDITION),
        ({"model_spec": MODEL | {"version_label": "stable"}}, StatusCode.INVALID_ARGUMENT),
        ({"model_spec": None}, StatusCode.INVALID_ARGUMENT),
        ({"inputs": {}}, StatusCode.INVALID_ARGUMENT),
        ({"inputs": {"context": HELLO, "extra": HELLO}}, StatusCode.INVALID_ARGUMENT),
        ({"inputs": {"context": tf.make_tensor_proto([1])}}, StatusCode.INVALID_ARGUMENT),
        ({"output_filter": ["other"]}, StatusCode.INVALID_ARGUMENT),
    ],
)
def test_status_codes(channel, fields, code):
    assert status_of(predict, channel, **fields) == code


@pytest.mark.parametrize("shape", [[], [0], [2], [1, 1], [10**12]])
def test_serve_refuses_inputs_that_are_not_rows(toy_server, shape):
    reply = {"dtype": "DT_STRING", "string_val": [b"a"], "tensor_shape": {"dim": [{"size": size} for size in shape]}}
    fields = {"model_spec": MODEL | {"signature_name": "score"}, "inputs": {"context": HELLO, "reply": reply}}
    with grpc.insecure_channel(toy_server.address) as channel:
        assert status_of(predict, channel, **fields) == StatusCode.INVALID_ARGUMENT


def test_metadata(channel):
    call = PredictionServiceStub(channel).GetModelMetadata
    signatures = SignatureDefMap()
    response = call(GetModelMetadataRequest(model_spec=MODEL, metadata_field=["signature_def"]))
    assert response.metadata["signature_def"].Unpack(signatures)
    assert set(signatures.signature_def["score"].inputs) == {"context", "reply"}
    assert status_of(call, GetModelMetadataRequest(model_spec=MODEL)) == StatusCode.INVALID_ARGUMENT


def test_status(channel):
    call = ModelServiceStub(channel).GetModelStatus
    [status] = call(GetModelStatusRequest(model_spec=MODEL)).model_version_status
    assert (status.version, status.state) == (10, ModelVersionStatus.AVAILABLE)
    for spec in ({"name": "other"}, MODEL | {"version": {"value": 3}}):
        assert status_of(call, GetModelStatusRequest(model_spec=spec)) == StatusCode.NOT_FOUND
