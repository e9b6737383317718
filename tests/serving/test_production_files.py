"""The files in export/."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, wrappers_pb2
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

import tf_dialog

EXPORT = Path(__file__).parents[2] / "export"
SERVICE = yaml.safe_load((EXPORT / "compose.yaml").read_text())["services"]["tf_dialog"]
FLAGS = dict(flag.partition("=")[::2] for flag in SERVICE["command"])

# tensorflow-serving-api lacks these messages, so the fields in use are declared here.
SCHEMA = """
name: "configs" dependency: "google/protobuf/wrappers.proto"
message_type {
  name: "Batching"
  field { name: "num_batch_threads" number: 4 type_name: ".google.protobuf.Int64Value" }
  field { name: "thread_pool_name" number: 5 type_name: ".google.protobuf.StringValue" }
}
message_type {
  name: "Prometheus"
  field { name: "enable" number: 1 type: TYPE_BOOL }
  field { name: "path" number: 2 type: TYPE_STRING }
}
message_type { name: "Monitoring" field { name: "prometheus_config" number: 1 type_name: ".Prometheus" } }
"""


def parse(flag, message):
    """The file that a flag of the server names, found through the compose file's mount."""
    assert ".:/config:ro" in SERVICE["volumes"]
    return text_format.Parse((EXPORT / Path(FLAGS[flag]).relative_to("/config")).read_text(), message)


@pytest.fixture
def declared():
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(wrappers_pb2.DESCRIPTOR.serialized_pb)
    pool.Add(text_format.Parse(SCHEMA, descriptor_pb2.FileDescriptorProto()))
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))()


def test_the_image_is_pinned_and_private():
    assert SERVICE["image"].startswith(f"tensorflow/serving:{version('tensorflow-serving-api').rpartition('.')[0]}.")
    assert SERVICE["ports"] == ["127.0.0.1:8500:8500", "127.0.0.1:8501:8501"]
    assert SERVICE["platform"] == "linux/amd64"


def test_the_model_config_serves_the_mounted_export_under_the_default_name():
    [model] = parse("--model_config_file", ModelServerConfig()).model_config_list.config
    assert model.name == "tf_dialog"
    assert SERVICE["volumes"][0].endswith(f":{model.base_path}:ro")


def test_batching_and_monitoring_configs(declared):
    assert {"--enable_batching", "--enable_per_model_batching_parameters"} <= set(FLAGS)
    assert int(FLAGS["--grpc_max_threads"]) >= 256
    assert parse("--batching_parameters_file", declared("Batching")).num_batch_threads.value == 4
    assert parse("--monitoring_config_file", declared("Monitoring")).prometheus_config.enable


def test_the_rest_request_fits_its_signature(toys):
    request = json.loads((EXPORT / "rest_request.json").read_text())
    with tf_dialog.load(toys) as model:
        outputs = model.predict(request["signature_name"], **request["inputs"])
    assert outputs["reply"].tolist() == ["new: Hi!|Hello.|How was your day?"]


def test_the_grpc_client_stands_alone(toy_address):
    script = "import runpy, sys; sys.modules['tf_dialog'] = None; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    command = [sys.executable, "-c", script, EXPORT / "grpc_client.py", f"--server={toy_address}", "a\nb", "茶"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == '"new: a\\nb|茶"\n'
