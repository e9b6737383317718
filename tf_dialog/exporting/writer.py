"""Writes a version of an export, tries it as the server would run it, and only then lets it appear."""

import itertools
import json
import shutil
from pathlib import Path

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow_serving.apis import prediction_log_pb2

from tf_dialog.exporting.defaults import MAX_ROWS
from tf_dialog.exporting.session import PRETRAINED_FILE, WARMUP_FILE, ExportSession
from tf_dialog.exporting.signatures import Signatures
from tf_dialog.exporting.versions import list_versions, version_number
from tf_dialog.storage import flush, locked

# The server merges rows from different callers, and refuses a request of more than `max_batch_size` rows.
_BATCHING = f"""\
max_batch_size {{ value: {MAX_ROWS} }}
batch_timeout_micros {{ value: 0 }}
max_enqueued_batches {{ value: 128 }}
num_batch_threads {{ value: 2 }}
"""
_WARMUP_INPUTS = {tf.string: "Hello.", tf.int64: 0, tf.int32: -1, tf.float32: -1.0}  # Never the user's text.


def write_version(signatures: Signatures, export_dir: Path) -> Path:
    """Returns the new version's folder, numbered one higher than the last."""
    export_dir.mkdir(parents=True, exist_ok=True)
    with locked(export_dir, f"another export is being written to {export_dir}."):
        draft = export_dir / "unfinished"  # The server takes up only folders that are named by a number.
        shutil.rmtree(draft, ignore_errors=True)
        try:
            _save(signatures, draft)
            session = ExportSession(draft)
            session.warm_up()
            session.close()
            flush(*draft.rglob("*"))
            numbers = map(version_number, list_versions(export_dir))
            return draft.rename(export_dir / str(max(numbers, default=0) + 1))
        except tf.errors.OpError as error:  # a full disk, for one
            raise OSError(f"cannot write to {export_dir}: {error.message}") from error
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _save(signatures: Signatures, directory: Path) -> None:
    source, functions, module = signatures.source, signatures.functions(), tf.Module()
    module.weights = [weight.value for weight in source.model.served_weights]
    module.resources = [source.tokenizer, source.predictor, source.guards, *signatures.suggester.resources]
    module.previews = [output.preview for output in source.model.generator.outputs]
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(module, str(directory), functions, options)
    _tune_execution(directory)
    (directory / "batching_params.pbtxt").write_text(_BATCHING)
    (directory / WARMUP_FILE).parent.mkdir()
    if base := source.model.bases.generator:  # A folder's path is no business of whoever serves the export.
        name, revision = base.source["name"], base.source["revision"]
        (directory / PRETRAINED_FILE).write_text(
            json.dumps({"name": name if revision else Path(name).name, "revision": revision})
        )
    with tf.io.TFRecordWriter(str(directory / WARMUP_FILE)) as records:
        for name, function in functions.items():
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = name
            for spec in tf.nest.flatten(function.structured_input_signature):
                value = tf.make_tensor_proto(["" if spec.name == "roles" else _WARMUP_INPUTS[spec.dtype]], spec.dtype)
                log.predict_log.request.inputs[spec.name].CopyFrom(value)
            records.write(log.SerializeToString())


def _tune_execution(directory: Path) -> None:
    """Tells the server how to run the graph, by attributes that Python has no switch for."""
    path = directory / "saved_model.pb"
    model = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    graph = model.meta_graphs[0].graph_def
    for node in itertools.chain(graph.node, *(function.node_def for function in graph.library.function)):
        node.device = "/device:CPU:0"  # A whole loop runs on one device, and only placed ops are fused.
        if node.op.endswith("While"):
            node.attr["_lower_using_switch_merge"].b = False  # Switch and Merge ops would take a fifth of the time.
            for part in "cond", "body":  # Loops run side by side; a step's ops are too short to share out.
                node.attr[part].func.attr["_executor"].s = b"SINGLE_THREADED_EXECUTOR"
    path.write_bytes(model.SerializeToString())
    (directory / "fingerprint.pb").unlink(missing_ok=True)  # It is optional, and was of the file as first written.
