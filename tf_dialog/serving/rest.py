"""TensorFlow Serving's REST protocol, over the same calls as gRPC's, and a page at `/` to try the model."""

import contextlib
import ipaddress
import json
import socket
import threading
from collections.abc import Awaitable, Callable, Collection
from pathlib import Path
from typing import Any, NoReturn

import uvicorn
from google.protobuf.json_format import MessageToDict
from grpc import StatusCode
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from tensorflow_serving.apis.get_model_metadata_pb2 import GetModelMetadataRequest, SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest
from tensorflow_serving.apis.model_pb2 import ModelSpec

from tf_dialog.errors import UserError
from tf_dialog.serving.json_tensors import from_json, to_json
from tf_dialog.serving.servicer import Servicer

MOST_BYTES = 4 * 2**20
_MOST_CONNECTIONS, _GRACE_SECONDS = 256, 10
_STATUSES = {StatusCode.NOT_FOUND: 404, StatusCode.INVALID_ARGUMENT: 400, StatusCode.FAILED_PRECONDITION: 400}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_AS_THE_STOCK_SERVER: dict[str, Any] = {
    "preserving_proto_field_name": True,
    "always_print_fields_with_no_presence": True,
}


class RestServer:
    """Listens from now until it is closed. It answers to addresses, to `localhost` and to the `allowed_hosts`."""

    def __init__(self, servicer: Servicer, host: str, port: int, allowed_hosts: Collection[str]) -> None:
        self._servicer, self._names = servicer, {"localhost", host.lower(), *map(str.lower, allowed_hosts)}
        try:
            family = socket.AF_INET6 if ":" in host else socket.AF_INET
            listener = socket.create_server((host.strip("[]"), port), family=family)
        except OSError:
            raise UserError(f"cannot listen on {host}:{port}. Choose a free --rest_port.") from None
        self.url = f"http://{host}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            self._app(), log_config=None, log_level="error", limit_concurrency=_MOST_CONNECTIONS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )  # fmt: skip
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._server.should_exit = True
        self._thread.join()

    def _app(self) -> Starlette:
        models = "/v1/models/{name}/versions/{version:int}", "/v1/models/{name}/labels/{label}", "/v1/models/{name}"
        routes = [
            *(Route(f"{model}:predict", self._predict, methods=["POST"]) for model in models),
            *(Route(f"{model}/metadata", self._metadata) for model in models),
            *(Route(model, self._status) for model in models),
            Route("/model_name", lambda _: JSONResponse(self._servicer.model_name)),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True, follow_symlink=True)),
        ]
        guard = Middleware(BaseHTTPMiddleware, dispatch=self._guard)
        return Starlette(routes=routes, middleware=[guard], exception_handlers={HTTPException: _refusal})

    async def _guard(self, request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        """Another site's page can send a request here, or have its own name point here. Both are refused."""
        host = request.headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name not in self._names and not _is_address(name):
            return _refusal(request, HTTPException(403, "This host name is not in --allowed_hosts."))
        if request.headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return _refusal(request, HTTPException(403, "Other sites' pages may not call this server."))
        response = await proceed(request)
        response.headers.update(_HEADERS)
        return response

    async def _predict(self, request: Request) -> Response:
        body = bytearray()
        _limit(int(request.headers.get("content-length", 0)))
        async for chunk in request.stream():
            _limit(len(body := body + chunk))
        return JSONResponse(await run_in_threadpool(self._answer, _spec(request), body))

    def _answer(self, spec: ModelSpec, body: bytearray) -> Any:
        try:
            asked = json.loads(body)
            call = from_json(asked, spec, self._signatures(spec)[1].signature_def)
        except (ValueError, RecursionError) as error:
            raise HTTPException(400, str(error)[:300]) from None
        return to_json(self._servicer.Predict(call, _Call()), by_row="instances" in asked)

    def _status(self, request: Request) -> Response:
        status = self._servicer.GetModelStatus(GetModelStatusRequest(model_spec=_spec(request)), _Call())
        return JSONResponse(MessageToDict(status, **_AS_THE_STOCK_SERVER))

    def _metadata(self, request: Request) -> Response:
        spec, signatures = (MessageToDict(x, **_AS_THE_STOCK_SERVER) for x in self._signatures(_spec(request)))
        return JSONResponse({"model_spec": spec, "metadata": {"signature_def": signatures}})

    def _signatures(self, spec: ModelSpec) -> tuple[ModelSpec, SignatureDefMap]:
        found = self._servicer.GetModelMetadata(
            GetModelMetadataRequest(model_spec=spec, metadata_field=["signature_def"]), _Call()
        )
        return found.model_spec, SignatureDefMap.FromString(found.metadata["signature_def"].value)


class _Call:
    """What the servicer needs of gRPC's context."""

    def abort(self, code: StatusCode, details: str) -> NoReturn:
        raise HTTPException(_STATUSES.get(code, 500), details)

    def is_active(self) -> bool:
        return True


def _spec(request: Request) -> ModelSpec:
    given = request.path_params
    version = {"value": min(given["version"], 2**63 - 1)} if "version" in given else None
    return ModelSpec(name=given["name"], version=version, version_label=given.get("label"))


def _limit(size: int) -> None:
    if size > MOST_BYTES:
        raise HTTPException(413, f"A request may have at most {MOST_BYTES // 2**20} MiB.")


def _is_address(name: str) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ipaddress.ip_address(name))
    return False


def _refusal(_: Request, error: Any) -> Response:
    return JSONResponse({"error": error.detail}, error.status_code, {"Connection": "close"})
