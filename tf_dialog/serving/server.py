"""A small stand-in for TensorFlow Serving, for laptops and tests."""

import threading
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

import grpc
from tensorflow_serving.apis.model_service_pb2_grpc import add_ModelServiceServicer_to_server
from tensorflow_serving.apis.prediction_service_pb2_grpc import add_PredictionServiceServicer_to_server

from tf_dialog.errors import UserError
from tf_dialog.exporting.defaults import MODEL_NAME, PORT
from tf_dialog.serving.rest import RestServer
from tf_dialog.serving.servicer import Servicer
from tf_dialog.serving.watcher import VersionWatcher

_MOST_CALLS = 128  # running or waiting; more get RESOURCE_EXHAUSTED at once
_GRACE_SECONDS = 10
_OPTIONS = [
    ("grpc.max_receive_message_length", 64 * 2**20),
    ("grpc.so_reuseport", False),  # Or a second server would silently share the port, and half of the calls.
]


class Server:
    """Serves the newest working version in `export_dir` at `address`, from now until it is closed.

    With a `rest_port` it speaks REST too, at `url`. Port 0 takes any free port.
    For gRPC over TLS, give `credentials=grpc.ssl_server_credentials(...)`.
    """

    def __init__(
        self,
        export_dir: str | Path,
        *,
        port: int = PORT,
        host: str = "127.0.0.1",
        model_name: str = MODEL_NAME,
        poll_seconds: float = 1.0,
        credentials: grpc.ServerCredentials | None = None,
        rest_port: int = -1,
        allowed_hosts: Collection[str] = (),
    ) -> None:
        self._watcher = VersionWatcher(export_dir)
        self._server = grpc.server(
            ThreadPoolExecutor(_MOST_CALLS), options=_OPTIONS, maximum_concurrent_rpcs=_MOST_CALLS
        )
        self._servicer = Servicer(model_name, self._watcher)
        add_PredictionServiceServicer_to_server(self._servicer, self._server)
        add_ModelServiceServicer_to_server(self._servicer, self._server)
        host = f"[{host.strip('[]')}]" if ":" in host else host
        wanted = f"{host}:{port}"
        try:
            port = (
                self._server.add_secure_port(wanted, credentials)
                if credentials
                else self._server.add_insecure_port(wanted)
            )
        except RuntimeError:
            raise UserError(f"cannot listen on {wanted}. Choose a free --port, and a --host of this machine.") from None
        self.address = f"{host}:{port}"
        self._rest = RestServer(self._servicer, host, rest_port, allowed_hosts) if rest_port >= 0 else None
        self.url = self._rest.url if self._rest else None
        self._server.start()
        self._closing = threading.Event()
        self._poller = threading.Thread(target=self._poll, args=[poll_seconds], daemon=True)
        self._poller.start()

    @property
    def version_dir(self) -> Path:
        """The version that answers now."""
        return self._watcher.current.version_dir

    def close(self) -> None:
        """Stops listening, and lets the calls under way finish."""
        self._closing.set()
        if self._rest:
            self._rest.close()
        self._server.stop(_GRACE_SECONDS).wait()
        self._poller.join()
        self._servicer.close()
        self._watcher.current.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _poll(self, seconds: float) -> None:
        while not self._closing.wait(seconds):
            self._watcher.refresh()
