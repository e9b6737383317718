"""Runs one version of an export as TensorFlow Serving does: in a session, by the tensor names of its signatures."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_text  # noqa: F401  Registers the tokenizer's ops.
from tensorflow.core.protobuf import config_pb2, meta_graph_pb2
from tensorflow_serving.apis import prediction_log_pb2

from tf_dialog.errors import UserError
from tf_dialog.exporting.defaults import WITH_ROLES
from tf_dialog.runtime import threads_an_op

WARMUP_FILE = Path("assets.extra/tf_serving_warmup_requests")
PRETRAINED_FILE = Path("assets.extra/pretrained.json")  # which model the generator started from, if any


class ExportSession:
    """One loaded version. Many threads may call `run` at once."""

    def __init__(self, version_dir: Path) -> None:
        self.version_dir = version_dir
        threads = threads_an_op(pretrained=(version_dir / PRETRAINED_FILE).exists())
        config = config_pb2.ConfigProto(intra_op_parallelism_threads=threads)
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        with self._failing_as("does not load"), self._session.graph.as_default():
            meta_graph = tf.compat.v1.saved_model.load(self._session, [tf.saved_model.SERVING], str(version_dir))
        self.signatures: dict[str, meta_graph_pb2.SignatureDef] = {
            name: _detached(signature)
            for name, signature in sorted(meta_graph.signature_def.items())
            if not name.startswith("__")  # The init op is stored as a signature too.
        }
        if "serving_default" not in self.signatures:
            raise UserError(f"{version_dir} is some other SavedModel. Give one that `train` or `export` wrote.")
        self._callables: dict[str, Callable[..., list[np.ndarray]]] = {}

    def run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """All outputs of `signature`. Text comes back as bytes."""
        if signature + WITH_ROLES in self.signatures:  # The twin does the same, and readying each takes seconds.
            return self.run(signature + WITH_ROLES, {**inputs, "roles": np.full(len(inputs["context"]), b"", object)})
        definition = self.signatures[signature]
        feeds, fetches = sorted(definition.inputs.items()), sorted(definition.outputs.items())
        values = [np.asarray(inputs[name], tf.as_dtype(info.dtype).as_numpy_dtype) for name, info in feeds]
        if signature not in self._callables:
            options = config_pb2.CallableOptions(
                feed=[info.name for _, info in feeds], fetch=[info.name for _, info in fetches]
            )
            # The public `make_callable` falls back on `Session.run`, which looks up every name at every call and
            # adds 0.3 ms to each. This private method is one reason why TensorFlow is pinned to one minor release.
            self._callables[signature] = self._session._make_callable_from_options(options)
        return dict(zip((name for name, _ in fetches), self._callables[signature](*values), strict=True))

    def warm_up(self) -> None:
        """Replays the export's warm-up requests, if it has any, so that no caller meets a slow first call."""
        path = self.version_dir / WARMUP_FILE
        with self._failing_as("fails its warm-up"):
            for record in tf.compat.v1.io.tf_record_iterator(str(path)) if path.exists() else ():
                request = prediction_log_pb2.PredictionLog.FromString(record).predict_log.request
                inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
                self.run(request.model_spec.signature_name or "serving_default", inputs)

    def close(self) -> None:
        self._session.close()

    @contextlib.contextmanager
    def _failing_as(self, problem: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Damaged files raise errors of many kinds, from TensorFlow and from protobuf.
            self.close()
            reason = str(error).strip().partition("\n")[0][:300]
            raise UserError(f"{self.version_dir} {problem}; export or copy it again. ({reason})") from error


def _detached(signature: meta_graph_pb2.SignatureDef) -> meta_graph_pb2.SignatureDef:
    """A copy, since a part of a message keeps the whole of it in memory, here the graph."""
    return meta_graph_pb2.SignatureDef.FromString(signature.SerializeToString())
