"""A client of TensorFlow Serving, or of `serve`, over gRPC."""

import contextlib
import random
import time
from collections.abc import Mapping
from typing import Any, Self

import grpc
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest, ModelVersionStatus
from tensorflow_serving.apis.model_pb2 import ModelSpec
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from tf_dialog.errors import UserError
from tf_dialog.exporting.defaults import MODEL_NAME, PORT, TIMEOUT
from tf_dialog.serving.model import ExportedModel
from tf_dialog.serving.tensors import to_proto

_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.05, 1.0  # seconds
_ATTEMPTS_WHEN_UNAVAILABLE = 5
_FIRST_ROWS, _SHARE_OF_TIMEOUT = 4, 0.125
_ADVICE = {
    grpc.StatusCode.UNAVAILABLE: "Check that the server is running there, and that both ends or neither use TLS",
    grpc.StatusCode.DEADLINE_EXCEEDED: "Allow a longer timeout, or send less at once",
    grpc.StatusCode.RESOURCE_EXHAUSTED: "Send less at once, or add servers",
    grpc.StatusCode.NOT_FOUND: "Check the model's name and version, and that the server has finished loading it",
    grpc.StatusCode.FAILED_PRECONDITION: "Check that the export has this signature",
    grpc.StatusCode.INVALID_ARGUMENT: "Check the inputs against the signature, and the version label if you gave one",
    grpc.StatusCode.UNIMPLEMENTED: "Check that this is the gRPC port of a model server",
}


class ServerError(UserError):
    """A call that failed, with its gRPC status as `code`."""

    def __init__(self, message: str, code: grpc.StatusCode = grpc.StatusCode.UNKNOWN) -> None:
        super().__init__(message)
        self.code = code


class Client(ExportedModel):
    """Talks to the model `model_name` at `address`: to its newest version, unless given a `version` or a `label`.

    `timeout` is in seconds for each call. For TLS, give `credentials=grpc.ssl_channel_credentials(...)`.
    Threads may share one client.
    """

    def __init__(
        self,
        address: str = f"localhost:{PORT}",
        *,
        model_name: str = MODEL_NAME,
        version: int | None = None,
        label: str | None = None,
        timeout: float = TIMEOUT,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        if version is not None and label is not None:
            raise UserError("give a model version or a label, not both.")
        if address.startswith(("http://", "https://")) or ":" not in address:
            raise UserError(f"{address!r} is not a gRPC address. Write HOST:PORT, such as localhost:{PORT}.")
        self.name, self._timeout = f"the model {model_name!r} at {address}", timeout
        self._rows: dict[str, int] = {}  # the most in a request, by signature
        self._spec = ModelSpec(name=model_name, version_label=label)
        if version is not None:
            self._spec.version.value = version
        options = [
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 1000),
            ("grpc.enable_http_proxy", not address.startswith(("localhost:", "127.0.0.1:", "[::1]:", "unix:"))),
        ]
        self._channel = (
            grpc.secure_channel(address, credentials, options)
            if credentials
            else grpc.insecure_channel(address, options)
        )
        self._predictions, self._models = PredictionServiceStub(self._channel), ModelServiceStub(self._channel)

    @property
    def signatures(self) -> Mapping[str, SignatureDef]:
        """Asked for each time, since a new version may be another kind of model."""
        packed = self._metadata(self._timeout).metadata["signature_def"]
        found = SignatureDefMap.FromString(packed.value).signature_def
        return {name: found[name] for name in sorted(found) if not name.startswith("__")}

    def versions(self) -> list[int]:
        """The versions that are ready to answer, oldest first. With a `version` or a `label`, only that one."""
        return self._ready_versions(self._timeout)

    def wait_until_ready(self, timeout: float = 60.0) -> Self:
        """Waits for the server to start and load the model, for at most `timeout` seconds."""
        deadline = time.monotonic() + timeout
        while (left := deadline - time.monotonic()) > 0:
            with contextlib.suppress(ServerError):
                if self._ready_versions(left):
                    return self
            time.sleep(0.1)
        if not self._ready_versions(1.0):  # If this last try raises, its error says what is wrong.
            message = f"{self.name} has no version ready after {timeout:g} s. See the server's log."
            raise ServerError(message, grpc.StatusCode.UNAVAILABLE)
        return self

    def close(self) -> None:
        self._channel.close()

    def _metadata(self, timeout: float) -> Any:
        request = GetModelMetadataRequest(model_spec=self._spec, metadata_field=["signature_def"])
        return self._call(self._predictions.GetModelMetadata, request, timeout)

    def _ready_versions(self, timeout: float) -> list[int]:
        spec = self._spec
        if spec.version_label:  # GetModelStatus ignores labels, and would report on every version.
            spec = ModelSpec(name=spec.name, version=self._metadata(timeout).model_spec.version)
        response = self._call(self._models.GetModelStatus, GetModelStatusRequest(model_spec=spec), timeout)
        return sorted(one.version for one in response.model_version_status if one.state == ModelVersionStatus.AVAILABLE)

    def _run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """A pretrained model takes a second or two for a row, so a request is sized by the last one's pace."""
        parts, done, rows = [], 0, max(map(len, inputs.values()))
        while done < rows:
            size, start = min(self._rows.get(signature, _FIRST_ROWS), rows - done), time.monotonic()
            parts.append(self._request(signature, {name: x[done : done + size] for name, x in inputs.items()}))
            self._rows[signature] = max(1, int(size * _SHARE_OF_TIMEOUT * self._timeout / (time.monotonic() - start)))
            done += size
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _request(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        request = PredictRequest(model_spec=self._spec, inputs={name: to_proto(inputs[name]) for name in inputs})
        request.model_spec.signature_name = signature
        outputs = self._call(self._predictions.Predict, request, self._timeout).outputs
        return {name: tf.make_ndarray(tensor) for name, tensor in outputs.items()}

    def _call(self, method: grpc.UnaryUnaryMultiCallable, request: Any, timeout: float) -> Any:
        """No signature keeps state, so any call may be repeated. gRPC's own retries end too soon to outlast a burst."""
        deadline, backoff, attempt = time.monotonic() + timeout, _FIRST_BACKOFF, 1
        while True:
            try:
                return method(request, timeout=deadline - time.monotonic())
            except grpc.RpcError as error:
                code, details = error.code(), " ".join((error.details() or "").split())
            pause, backoff = backoff * random.uniform(0.5, 1.5), min(2 * backoff, _LONGEST_BACKOFF)
            if not _may_pass(code, details, attempt) or time.monotonic() + pause >= deadline:
                advice = _ADVICE.get(code, "See the server's log")
                raise ServerError(f"a call to {self.name} failed. {advice}. ({code.name}: {details})", code)
            time.sleep(pause)
            attempt += 1


def _may_pass(code: grpc.StatusCode, details: str, attempt: int) -> bool:
    """Whether a failure can pass by itself. Repeating a call that timed out would add to the load that slowed it."""
    if code == grpc.StatusCode.RESOURCE_EXHAUSTED:  # Every thread is taken, or else the message is too large.
        return "larger than max" not in details
    return code == grpc.StatusCode.UNAVAILABLE and attempt < _ATTEMPTS_WHEN_UNAVAILABLE
