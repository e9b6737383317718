"""The three calls of TensorFlow Serving's gRPC protocol that clients need, with its status codes."""

import os
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import tensorflow as tf
from grpc import StatusCode
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow_serving.apis.get_model_metadata_pb2 import (
    GetModelMetadataRequest,
    GetModelMetadataResponse,
    SignatureDefMap,
)
from tensorflow_serving.apis.get_model_status_pb2 import (
    GetModelStatusRequest,
    GetModelStatusResponse,
    ModelVersionStatus,
)
from tensorflow_serving.apis.model_pb2 import ModelSpec
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceServicer
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceServicer

from tf_dialog.exporting.session import ExportSession
from tf_dialog.exporting.versions import version_number
from tf_dialog.serving.batching import Columns, run_in_batches
from tf_dialog.serving.tensors import to_proto
from tf_dialog.serving.watcher import VersionWatcher

_MOST_ROWS = 1024  # A few bytes can declare a tensor of any size.
_WORKERS = max(2, os.process_cpu_count() or 1)  # More batches at once would only take more memory.
_STATUS_CODES = {code.value[0]: code for code in StatusCode}


class Servicer(PredictionServiceServicer, ModelServiceServicer):
    """Answers for one model. The protocol's other calls give UNIMPLEMENTED."""

    def __init__(self, model_name: str, watcher: VersionWatcher) -> None:
        self.model_name, self._watcher = model_name, watcher
        self._workers = ThreadPoolExecutor(_WORKERS)

    def Predict(self, request: PredictRequest, context: grpc.ServicerContext) -> PredictResponse:
        session, spec = self._resolve(request.model_spec, context)
        name = spec.signature_name = request.model_spec.signature_name or "serving_default"
        if name not in session.signatures:
            context.abort(StatusCode.FAILED_PRECONDITION, f"The signatures are {', '.join(session.signatures)}.")
        signature = session.signatures[name]
        if not set(request.output_filter) <= set(signature.outputs):
            context.abort(
                StatusCode.INVALID_ARGUMENT, f"{name} has the outputs {', '.join(sorted(signature.outputs))}."
            )

        def run(batch: Columns) -> Columns:
            if not context.is_active():  # The client has given up: its deadline passed, or it left.
                raise tf.errors.CancelledError(None, None, "The call was given up.")
            return session.run(name, batch)

        try:  # Each batch waits its own turn, so a large call holds up no small one.
            inputs = _read_inputs(request, signature)
            outputs = run_in_batches(lambda batch: self._workers.submit(run, batch).result(), inputs)
        except ValueError as error:
            context.abort(StatusCode.INVALID_ARGUMENT, f"{name}: {error}")
        except tf.errors.OpError as error:
            context.abort(_STATUS_CODES[error.error_code], error.message[:1000])
        chosen = request.output_filter or outputs
        return PredictResponse(model_spec=spec, outputs={key: to_proto(outputs[key]) for key in chosen})

    def GetModelMetadata(
        self, request: GetModelMetadataRequest, context: grpc.ServicerContext
    ) -> GetModelMetadataResponse:
        if set(request.metadata_field) != {"signature_def"}:
            context.abort(StatusCode.INVALID_ARGUMENT, "metadata_field must be signature_def.")
        session, spec = self._resolve(request.model_spec, context)
        response = GetModelMetadataResponse(model_spec=spec)
        response.metadata["signature_def"].Pack(SignatureDefMap(signature_def=session.signatures))
        return response

    def GetModelStatus(self, request: GetModelStatusRequest, context: grpc.ServicerContext) -> GetModelStatusResponse:
        _, served = self._resolve(ModelSpec(name=request.model_spec.name), context)
        statuses = [
            ModelVersionStatus(
                version=version_number(version),
                state=ModelVersionStatus.END,
                status={"error_code": "UNKNOWN", "error_message": failure.reason},
            )
            for version, failure in self._watcher.failures.items()
            if version_number(version) != served.version.value
        ]
        statuses.append(ModelVersionStatus(version=served.version.value, state=ModelVersionStatus.AVAILABLE, status={}))
        if request.model_spec.HasField("version"):
            statuses = [status for status in statuses if status.version == request.model_spec.version.value]
        if not statuses:
            context.abort(StatusCode.NOT_FOUND, f"The version being served is {served.version.value}.")
        return GetModelStatusResponse(model_version_status=statuses)

    def close(self) -> None:
        self._workers.shutdown()

    def _resolve(self, spec: ModelSpec, context: grpc.ServicerContext) -> tuple[ExportSession, ModelSpec]:
        """The version that `spec` asks for, and its full name."""
        session = self._watcher.current
        version = version_number(session.version_dir)
        if spec.name != self.model_name:
            code = StatusCode.NOT_FOUND if spec.name else StatusCode.INVALID_ARGUMENT
            context.abort(code, f"The model being served is {self.model_name}.")
        if spec.version_label:
            context.abort(StatusCode.INVALID_ARGUMENT, "This server has no version labels.")
        if spec.HasField("version") and spec.version.value != version:
            context.abort(StatusCode.NOT_FOUND, f"The version being served is {version}.")
        return session, ModelSpec(name=spec.name, version={"value": version})


def _read_inputs(request: PredictRequest, signature: SignatureDef) -> dict[str, np.ndarray]:
    """Raises ValueError unless the request has the signature's inputs, as vectors of one length."""
    if set(request.inputs) != set(signature.inputs):
        raise ValueError(f"give exactly the inputs {', '.join(sorted(signature.inputs))}.")
    for name, info in signature.inputs.items():
        if request.inputs[name].dtype != info.dtype:
            raise ValueError(f"{name} must be of type {tf.as_dtype(info.dtype).name}.")
    shape, *others = {tuple(dim.size for dim in tensor.tensor_shape.dim) for tensor in request.inputs.values()}
    if others or len(shape) != 1 or not 0 < shape[0] <= _MOST_ROWS:
        raise ValueError(f"all inputs must be vectors of the same length, from 1 to {_MOST_ROWS}.")
    return {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
