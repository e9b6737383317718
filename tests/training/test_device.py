import os
import subprocess
import sys

import pytest
import tensorflow as tf

from tf_dialog.training.device import describe_device


@pytest.mark.parametrize(("visible", "reason"), [("-1", "CUDA_VISIBLE_DEVICES=-1 hides it"), ("0", "tf_dialog[gpu]")])
def test_a_gpu_that_is_not_used_is_named_with_the_reason(tmp_path, monkeypatch, visible, reason):
    for name in "get_visible_devices", "list_physical_devices":
        monkeypatch.setattr(tf.config, name, lambda _: [])
    monkeypatch.setattr(tf.test, "is_built_with_cuda", lambda: True)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert describe_device() == "CPU"
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: Tesla T4 (UUID: GPU-1)'\n")
    (tmp_path / "nvidia-smi").chmod(0o700)
    assert describe_device().startswith("CPU (Tesla T4 is unused: ")
    assert reason in describe_device()


def test_keras_gets_its_backend_whatever_the_log_level():
    script = "import os, tf_dialog.runtime as r; r.start_tensorflow(); print(os.environ['KERAS_BACKEND'])"
    environment = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "0", "KERAS_BACKEND": "jax"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"tensorflow\n"
