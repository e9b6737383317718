"""Answers from an export as TensorFlow Serving does, knowing nothing of tf_dialog: EXPORT CONTEXT..."""

import json
import sys

import tensorflow as tf
import tensorflow_text  # noqa: F401

with tf.compat.v1.Session(graph=tf.Graph()) as session:
    signature = tf.compat.v1.saved_model.load(session, ["serve"], sys.argv[1]).signature_def["serving_default"]
    replies = session.run(signature.outputs["reply"].name, {signature.inputs["context"].name: sys.argv[2:]})
assert "tf_dialog" not in sys.modules
print(json.dumps([reply.decode() for reply in replies]))
