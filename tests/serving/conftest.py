import shutil
import socket
import subprocess

import pytest
from toy_export import write_toy

from tf_dialog import Client
from tf_dialog.serving.server import Server

STOCK_SERVER = shutil.which("tensorflow_model_server")


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    """An export whose version 9 cannot place keywords, and whose version 10 can."""
    folder = tmp_path_factory.mktemp("toy_run") / "export"
    write_toy(folder / "9", "old", places_keywords=False)
    write_toy(folder / "10", "new", places_keywords=True)
    return folder


@pytest.fixture(scope="session")
def free_port():
    def find():
        with socket.create_server(("127.0.0.1", 0)) as listener:
            return listener.getsockname()[1]

    return find


@pytest.fixture(scope="session")
def toy_server(toys):
    with Server(toys, port=0) as server:
        yield server


@pytest.fixture(scope="session", params=["serve", "tensorflow_model_server"] if STOCK_SERVER else ["serve"])
def toy_address(request, toys, tmp_path_factory):
    """Where the toy is served: by `Server`, and also by the stock server if that is on PATH."""
    if request.param == "serve":
        yield request.getfixturevalue("toy_server").address
        return
    path = tmp_path_factory.mktemp("stock") / "grpc"
    listening = "--port=0", f"--grpc_socket_path={path}"  # A port would be open on every interface.
    process = subprocess.Popen([STOCK_SERVER, *listening, "--model_name=tf_dialog", f"--model_base_path={toys}"])
    try:
        with Client(f"unix:{path}") as client:
            client.wait_until_ready()
        yield f"unix:{path}"
    finally:
        process.kill()
        process.wait()
