"""A SavedModel with the signatures of a real export, whose answers show what it was sent."""

import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_log_pb2

TEXT, INT, LONG, FLOAT = (tf.TensorSpec([None], dtype) for dtype in (tf.string, tf.int32, tf.int64, tf.float32))


class Toy(tf.Module):
    """Replies `<label>: turn|turn`. A keyword longer than `max_tokens` bytes does not fit."""

    def __init__(self, label, places_keywords):
        self.label, self.places_keywords = tf.Variable(label), places_keywords

    def echo(self, context):
        turns = tf.strings.regex_replace(tf.strings.unicode_transcode(context, "UTF-8", "UTF-8"), "\n", "|")
        return tf.strings.join([self.label, ": ", turns])

    def candidates(self, context, keyword, max_tokens, second):
        fits = (max_tokens < 0) | (tf.strings.length(keyword) <= max_tokens)
        placed = tf.where(fits & self.places_keywords, keyword, "")
        return {
            "replies": tf.stack([self.echo(context), second], axis=1),
            "scores": tf.tile([[-1.0, -2.5]], [tf.size(context), 1]),
            "keywords": tf.stack([placed, placed], axis=1),
        }

    @tf.function(input_signature=[TEXT])
    def serving_default(self, context):
        rows = tf.shape(context)
        return {"reply": self.echo(context), "score": tf.fill(rows, -1.0), "keyword": tf.fill(rows, "")}

    @tf.function(input_signature=[TEXT, TEXT, LONG, FLOAT, INT, FLOAT, INT])
    def generate(self, context, keyword, seed, temperature, top_k, top_p, max_tokens):
        options = tf.strings.as_string(seed), tf.strings.as_string(temperature, precision=1)
        options += tf.strings.as_string(top_k), tf.strings.as_string(top_p, precision=1)
        options += (tf.strings.as_string(max_tokens),)
        return self.candidates(context, keyword, max_tokens, tf.strings.join(options, " "))

    @tf.function(input_signature=[TEXT, TEXT, INT])
    def beam(self, context, keyword, max_tokens):
        """The second reply is the number of rows in the call."""
        rows = tf.fill(tf.shape(context), tf.strings.as_string(tf.size(context)))
        return self.candidates(context, keyword, max_tokens, rows)

    @tf.function(input_signature=[TEXT, TEXT])
    def score(self, context, reply):
        outputs = {"log_prob": -tf.cast(tf.strings.length(context), tf.float32), "tokens": tf.strings.length(reply)}
        outputs["relevance"] = outputs["log_prob"] / 2
        return outputs | ({"discriminator": tf.fill(tf.shape(reply), 0.5)} if self.places_keywords else {})

    @tf.function(input_signature=[TEXT])
    def keywords(self, context):
        rows = [tf.size(context), 1]
        return {"keywords": tf.tile([["tea", "茶", ""]], rows), "pmi": tf.tile([[2.0, 1.0, 0.0]], rows)}


def write_toy(version_dir, label, places_keywords):
    toy = Toy(label, places_keywords)
    names = ["serving_default", "generate", "beam", "score"] + ["keywords"] * places_keywords
    tf.saved_model.save(toy, str(version_dir), {name: getattr(toy, name) for name in names})
    write_warmup(version_dir, "serving_default")


def write_warmup(version_dir, signature):
    request = predict_pb2.PredictRequest(
        model_spec={"signature_name": signature}, inputs={"context": tf.make_tensor_proto(["Hello"])}
    )
    (version_dir / "assets.extra").mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(version_dir / "assets.extra/tf_serving_warmup_requests")) as writer:
        writer.write(prediction_log_pb2.PredictionLog(predict_log={"request": request}).SerializeToString())
