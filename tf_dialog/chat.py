"""Talks to an export or to a server. Piped input is one conversation, and gives one reply a line."""

import dataclasses
import sys
from typing import TYPE_CHECKING, Any

import tf_dialog
from tf_dialog import cli, runtime
from tf_dialog.errors import UserError
from tf_dialog.exporting.defaults import MODEL_NAME, TIMEOUT
from tf_dialog.exporting.versions import find_versions
from tf_dialog.settings import Settings, setting

if TYPE_CHECKING:
    from tf_dialog.serving.model import ExportedModel


@dataclasses.dataclass(frozen=True)
class ChatSettings(Settings):
    """Chat"""

    export_dir: str = setting("", "An export folder, a run directory, or one version's folder.")
    server: str = setting("", "A server's HOST:PORT, instead of --export_dir.")
    model_name: str = setting(MODEL_NAME, "The model's name on the server.")
    model_version: int = setting(-1, "The version to ask the server for; -1 is the newest.", least=-1)
    model_label: str = setting("", "The version label to ask the server for.")
    tls: bool = setting(False, "Encrypt the connection, and check the server's certificate.")
    timeout: float = setting(TIMEOUT, "Seconds to wait for each of the server's answers.", least=0.001, most=86400)
    seed: int = setting(0, "Seeds the replies around a keyword, and the alternatives.")


def main(flags: dict[str, Any]) -> None:
    settings = ChatSettings.from_dict(flags)
    if bool(settings.export_dir) == bool(settings.server):
        raise UserError("give either --export_dir=FOLDER or --server=HOST:PORT.")
    if settings.export_dir:
        if for_server := sorted(set(flags) - {"export_dir", "server", "seed"}):
            raise UserError(f"--{for_server[0]} goes with --server, not with --export_dir.")
        find_versions(settings.export_dir)
    runtime.start_tensorflow()
    from tf_dialog.serving.conversation import Conversation

    sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    with _connect(settings) if settings.server else tf_dialog.load(settings.export_dir) as model:
        conversation = Conversation(model, settings.seed)
        if sys.stdin.isatty():
            conversation.run_in_terminal()
        else:
            conversation.run_in_pipe()


def _connect(settings: ChatSettings) -> ExportedModel:
    import grpc

    client = tf_dialog.Client(
        settings.server,
        model_name=settings.model_name,
        version=None if settings.model_version < 0 else settings.model_version,
        label=settings.model_label or None,
        timeout=settings.timeout,
        credentials=grpc.ssl_channel_credentials() if settings.tls else None,
    )
    return client.wait_until_ready(min(settings.timeout, 3))


if __name__ == "__main__":
    cli.run(main, ChatSettings)
