"""Loads `serve` from many clients while new versions appear, and times what gRPC adds to a call. Linux only.

It works on a copy of the export, prints its figures as JSON, and fails if a well-formed call did.
"""

import contextlib
import dataclasses
import functools
import itertools
import json
import math
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx2
import numpy as np

import tf_dialog
from tf_dialog import cli
from tf_dialog.errors import UserError
from tf_dialog.exporting.versions import find_versions
from tf_dialog.settings import Settings, setting

TURNS = [
    "Hi, how are you?",
    "Fine, thanks. I just got back from work.",
    "What would you like to do this weekend?",
    "I was thinking of seeing a film.",
    "Do you know a good place for dinner?",
    "There is a new one near the station.",
    "How much does it cost?",
]
WILD_OPTIONS = {"keyword": "", "seed": -1, "temperature": math.nan, "top_k": -5, "top_p": 9.0, "max_tokens": 2**31 - 1}
ODD_CALLS: list[tuple[str, dict[str, Any]]] = [
    ("serving_default", {"context": ""}),
    ("serving_default", {"context": b"\xff\xfe broken \xc3\x28 \x00"}),
    ("serving_default", {"context": "word " * 200_000}),
    ("serving_default", {"context": "Hello.\n" * 5_000}),
    ("generate", {"context": "你好 😀", **WILD_OPTIONS}),
    ("score", {"context": "Hello.", "reply": ""}),
    ("malformed", {"context": "Hello."}),  # No such signature: this call alone should fail.
]


@dataclasses.dataclass(frozen=True)
class LoadSettings(Settings):
    """Load"""

    export_dir: str = setting("", "An export folder, a run directory, or one version's folder.")
    requests: int = setting(
        10_000, "Calls to make, or more until every version has loaded. One in ten is odd.", least=20
    )
    clients: int = setting(16, "Callers at once, each with a client of its own.", least=1)
    new_versions: int = setting(3, "Versions published along the way, evenly spaced.", least=0)
    rest: bool = setting(False, "Send the load over REST. Every call is then an ordinary one to suggest.")
    pairs: int = setting(500, "Calls timed one at a time, both over gRPC and directly.", least=1)


def main(flags: dict[str, Any]) -> None:
    settings = LoadSettings.from_dict(flags)
    if not settings.export_dir:
        raise UserError("give --export_dir.")
    source = find_versions(settings.export_dir)[-1]
    with tempfile.TemporaryDirectory() as scratch:

        def publish(version: int) -> None:
            shutil.copytree(source, Path(scratch, "incoming")).rename(Path(scratch, str(version)))

        publish(1)
        with serving(scratch) as (address, url, pid):
            figures = time_grpc(source, address, settings.pairs) | run_load(settings, address, url, pid, publish)
    print(json.dumps(figures, indent=2))
    sys.exit(bool(figures["well_formed_failures"]))


@contextlib.contextmanager
def serving(export_dir: str) -> Iterator[tuple[str, str, int]]:
    """The gRPC address, the URL and the process id of a `serve` of its own."""
    command = [sys.executable, "-m", "tf_dialog.serve", f"--export_dir={export_dir}", "--port=0", "--rest_port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (process.stdout and (ready := process.stdout.readline())):
                raise UserError("the server did not start; see its message above.")
            yield ready.split()[-1], process.stdout.readline().split()[-1], process.pid
        finally:
            process.terminate()


def context(number: int) -> str:
    """One of 21 conversations, of one to three turns."""
    return "\n".join(TURNS[(number + turn) % len(TURNS)] for turn in range(1 + number % 3))


def milliseconds(call: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    call(*arguments, **options)
    return 1000 * (time.perf_counter() - start)


def time_grpc(version_dir: Path, address: str, pairs: int) -> dict[str, Any]:
    """Times each conversation through `Client` and through a bare session."""
    with tf_dialog.Client(address) as client:
        from tf_dialog.exporting.session import ExportSession

        session = ExportSession(version_dir)
        session.warm_up()
        direct, remote = np.zeros((2, pairs))
        # In blocks: call by call, the two copies of the model would push each other out of the cache.
        for block in np.array_split(np.arange(pairs), 10):
            rows = [{"context": np.array([context(int(number))], np.object_)} for number in block]
            direct[block] = [milliseconds(session.run, "serving_default", row) for row in rows]
            remote[block] = [milliseconds(client.predict, "serving_default", **row) for row in rows]
        session.close()
    times = {"session_ms": direct, "grpc_ms": remote, "grpc_adds_ms": remote - direct}
    return {name: round(np.median(values), 2) for name, values in times.items()}


def run_load(
    settings: LoadSettings, address: str, url: str, pid: int, publish: Callable[[int], None]
) -> dict[str, Any]:
    """Latencies are those of the ordinary calls. Memory is read once each version has had its share of the calls."""
    latencies: dict[int, float] = {}
    failures: list[str] = []
    memory: list[int] = []
    numbers, done = itertools.count(), threading.Event()

    def suggest(number: int) -> None:
        body = {"signature_name": "suggest", "instances": [{"context": context(number), "roles": "", "prefix": ""}]}
        web.post("v1/models/tf_dialog:predict", json=body).raise_for_status()

    def call_until_done() -> None:
        with tf_dialog.Client(address) as client:
            while not done.is_set():
                number = next(numbers)
                ordinary = "serving_default", {"context": context(number)}
                signature, columns = ODD_CALLS[number // 10 % len(ODD_CALLS)] if is_odd(number) else ordinary
                try:
                    call = functools.partial(client.predict, signature, **columns)
                    latencies[number] = milliseconds(suggest, number) if settings.rest else milliseconds(call)
                except (UserError, httpx2.HTTPError) as error:
                    latencies[number] = math.nan
                    if settings.rest or signature != "malformed":
                        failures.append(str(error))

    start, last = time.perf_counter(), settings.new_versions + 1
    with httpx2.Client(base_url=url, timeout=300, trust_env=False) as web, ThreadPoolExecutor(settings.clients) as pool:
        callers = [pool.submit(call_until_done) for _ in range(settings.clients)]
        try:
            for version in range(1, last + 1):
                if version > 1:
                    publish(version)
                with tf_dialog.Client(address, version=version) as observer:
                    observer.wait_until_ready(300)
                while len(latencies) < settings.requests * version / last and not any(one.done() for one in callers):
                    time.sleep(0.05)
                memory.append(resident_mb(pid))
        finally:
            done.set()
    for caller in callers:
        caller.result()
    p50, p99 = np.nanpercentile([taken for number, taken in latencies.items() if not is_odd(number)], [50, 99])
    return {
        "requests": len(latencies),
        "requests_per_s": round(len(latencies) / (time.perf_counter() - start), 1),
        "p50_ms": round(p50, 1),
        "p99_ms": round(p99, 1),
        "server_mb_by_version": memory,
        "well_formed_failures": len(failures),
        "first_failures": failures[:3],
    }


def is_odd(number: int) -> bool:
    return number % 10 == 9


def resident_mb(pid: int) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmRSS:")[1].split()[0]) // 1024


if __name__ == "__main__":
    cli.run(main, LoadSettings)
