import base64
import http.client

import httpx2
import pytest

from tf_dialog.serving.rest import MOST_BYTES
from tf_dialog.serving.server import Server

MODEL = "/v1/models/tf_dialog"


@pytest.fixture(scope="module")
def rest(toys):
    server = Server(toys, port=0, rest_port=0, allowed_hosts=["desk.test"])
    with server, httpx2.Client(base_url=server.url, trust_env=False) as client:
        yield client


def test_rows_and_columns_give_the_same_answers(rest):
    row = {"reply": "new: 茶", "score": -1.0, "keyword": ""}
    for instance in "茶", {"context": "茶"}, {"b64": base64.b64encode("茶".encode()).decode()}:
        assert rest.post(f"{MODEL}:predict", json={"instances": [instance] * 2}).json() == {"predictions": [row] * 2}
    body = {"signature_name": "beam", "inputs": {"context": ["a"], "keyword": ["tea"], "max_tokens": [9]}}
    outputs = rest.post(f"{MODEL}/versions/10:predict", json=body).json()["outputs"]
    assert outputs == {"replies": [["new: a", "1"]], "scores": [[-1, -2.5]], "keywords": [["tea", "tea"]]}


def test_status_and_metadata(rest):
    (status,) = rest.get(MODEL).json()["model_version_status"]
    assert (status["version"], status["state"], status["status"]["error_code"]) == ("10", "AVAILABLE", "OK")
    signatures = rest.get(f"{MODEL}/metadata").json()["metadata"]["signature_def"]["signature_def"]
    assert signatures["beam"]["inputs"]["max_tokens"]["dtype"] == "DT_INT32"


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/v1/models/other", '{"instances": ["a"]}', 404),
        (f"{MODEL}/versions/9", '{"instances": ["a"]}', 404),
        *((MODEL, body, 400) for body in ("{", "[" * 9999, "[]", "{}", '{"instances": []}', '{"instances": [1]}')),
        (MODEL, '{"instances": [["a"]]}', 400),
        (MODEL, '{"instances": [{"context": "a"}, {"other": "a"}]}', 400),
        (MODEL, '{"signature_name": "none", "instances": ["a"]}', 400),
        (MODEL, '{"signature_name": "beam", "instances": [{"context": "", "keyword": "", "max_tokens": 1e30}]}', 400),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_call_gets_an_error_in_json(rest, path, body, status):
    response = rest.post(f"{path}:predict", content=body)
    assert (response.status_code, list(response.json())) == (status, ["error"])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.test"}, 403),
        ({"Origin": "https://elsewhere.test"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ({"Host": "desk.test:1", "Origin": "http://desk.test:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
    ],
)
def test_other_sites_pages_cannot_call(rest, headers, status):
    assert rest.post(f"{MODEL}:predict", json={"instances": ["a"]}, headers=headers).status_code == status


def test_an_oversized_request_is_refused_before_its_body_is_sent(rest):
    connection = http.client.HTTPConnection(rest.base_url.host, rest.base_url.port, timeout=30)
    connection.request("POST", f"{MODEL}:predict", headers={"Content-Length": str(MOST_BYTES + 1)})
    assert connection.getresponse().status == 413
    connection.close()
