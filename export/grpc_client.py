"""Fetches one reply over gRPC. It needs only `pip install tensorflow-serving-api`; copy it into your own code.

python export/grpc_client.py "Hi!" "Hello." "How was your day?"
"""

import argparse
import json
import sys
from collections.abc import Sequence

import grpc
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def fetch_reply(channel: grpc.Channel, model_name: str, turns: Sequence[str]) -> str:
    """A line feed parts the turns, so a line break inside one travels as U+2028."""
    context = "\n".join("\u2028".join(turn.splitlines()) for turn in turns)
    request = predict_pb2.PredictRequest(
        model_spec={"name": model_name, "signature_name": "serving_default"},
        inputs={"context": tf.make_tensor_proto([context])},
    )
    response = prediction_service_pb2_grpc.PredictionServiceStub(channel).Predict(request, timeout=30)
    return tf.make_ndarray(response.outputs["reply"])[0].decode().replace("\u2028", "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description="Prints the reply to a conversation, as a JSON string.")
    parser.add_argument("turns", nargs="+", help="the conversation, oldest turn first")
    parser.add_argument("--server", default="localhost:8500")
    parser.add_argument("--model_name", default="tf_dialog")
    arguments = parser.parse_args()
    with grpc.insecure_channel(arguments.server) as channel:
        try:
            print(json.dumps(fetch_reply(channel, arguments.model_name, arguments.turns), ensure_ascii=False))
        except grpc.RpcError as error:
            sys.exit(f"error: {error.code().name}: {error.details()}")


if __name__ == "__main__":
    main()
