"""Serves an export over TensorFlow Serving's gRPC and REST protocols, and takes up new versions as they appear.

It is for laptops and tests. In production, run the stock server: see docs/serving.md.
"""

import dataclasses
import logging
import signal
import sys
import threading
from typing import Any

from tf_dialog import cli, runtime
from tf_dialog.errors import UserError
from tf_dialog.exporting.defaults import MODEL_NAME, PORT
from tf_dialog.exporting.versions import find_versions
from tf_dialog.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class ServeSettings(Settings):
    """Serving"""

    export_dir: str = setting("", "An export folder, a run directory, or one version's folder.")
    port: int = setting(PORT, "The gRPC port; 0 takes any free one.", least=0, most=65535)
    rest_port: int = setting(-1, "A port for REST, with a page at / to try the model. -1: none.", least=-1, most=65535)
    allowed_hosts: tuple[str, ...] = setting(
        (), "Names by which REST clients may call, beside localhost and addresses."
    )
    host: str = setting("127.0.0.1", "Where to listen. Anyone who can reach it can call the model, unencrypted.")
    model_name: str = setting(MODEL_NAME, "The name that clients ask for.")


def main(flags: dict[str, Any]) -> None:
    settings = ServeSettings.from_dict(flags)
    for name in ("export_dir", "host", "model_name"):
        if not getattr(settings, name):
            raise UserError(f"give --{name}. (--help lists the flags)")
    find_versions(settings.export_dir)
    runtime.start_tensorflow()
    from tf_dialog.serving.server import Server

    logging.basicConfig(format="%(message)s")
    logging.getLogger("tf_dialog").setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with Server(**dataclasses.asdict(settings)) as server:
        print(cli.printable(f"Serving {server.version_dir} as {settings.model_name} at {server.address}"), flush=True)
        if server.url:
            print(cli.printable(f"Try it at {server.url}/"), flush=True)
        threading.Event().wait()


if __name__ == "__main__":
    cli.run(main, ServeSettings)
