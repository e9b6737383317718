"""The bodies of TensorFlow Serving's REST calls: by row, as `instances`, or by column, as `inputs`."""

import base64
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef
from tensorflow_serving.apis.model_pb2 import ModelSpec
from tensorflow_serving.apis.predict_pb2 import PredictRequest, PredictResponse

from tf_dialog.serving.tensors import decoded, to_proto


def from_json(body: Any, spec: ModelSpec, signatures: Mapping[str, SignatureDef]) -> PredictRequest:
    """Raises ValueError with the cause. A signature's sole input needs no name."""
    if not isinstance(body, dict) or ("instances" in body) == ("inputs" in body):
        raise ValueError("Give a JSON object with either instances or inputs.")
    if (name := str(body.get("signature_name") or "serving_default")) not in list(signatures):
        raise ValueError(f"The signatures are {', '.join(sorted(signatures))}.")
    wanted, columns = signatures[name].inputs, body.get("inputs", rows := body.get("instances"))
    if isinstance(rows, list) and rows and all(isinstance(row, dict) and "b64" not in row for row in rows):
        if any(row.keys() != rows[0].keys() for row in rows):
            raise ValueError("Every instance must have the same inputs.")
        columns = {key: [row[key] for row in rows] for key in rows[0]}
    if not isinstance(columns, dict) and len(wanted) == 1:
        columns = dict.fromkeys(wanted, columns)
    if not isinstance(columns, dict) or columns.keys() != set(wanted):
        raise ValueError(f"{name}: give exactly the inputs {', '.join(sorted(wanted))}.")
    inputs = {key: to_proto(_vector(key, values, tf.as_dtype(wanted[key].dtype))) for key, values in columns.items()}
    request = PredictRequest(model_spec=spec, inputs=inputs)
    request.model_spec.signature_name = name
    return request


def to_json(response: PredictResponse, *, by_row: bool) -> dict[str, Any]:
    columns = {name: decoded(tf.make_ndarray(tensor)).tolist() for name, tensor in response.outputs.items()}
    if not by_row:
        return {"outputs": columns}
    return {"predictions": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]}


def _vector(name: str, values: Any, dtype: tf.DType) -> np.ndarray:
    try:
        if isinstance(values, list) and dtype == tf.string:
            texts = [x.encode(errors="replace") if isinstance(x, str) else base64.b64decode(x["b64"]) for x in values]
            return np.array(texts, object)
        if isinstance(values, list) and all(type(x) is int or (type(x) is float and dtype.is_floating) for x in values):
            return np.array(values, dtype.as_numpy_dtype)
    except LookupError, OverflowError, TypeError:
        pass
    raise ValueError(f"{name} must have one {dtype.name} for each row.")
