"""Small dialogue models, trained on your conversations and served by TensorFlow Serving."""

import importlib
from typing import TYPE_CHECKING, Any

from tf_dialog import runtime
from tf_dialog.errors import UserError

if TYPE_CHECKING:
    from tf_dialog.serving.client import Client, ServerError
    from tf_dialog.serving.local import load
    from tf_dialog.serving.server import Server

__all__ = ["Client", "Server", "ServerError", "UserError", "load"]

_NEED_TENSORFLOW = {"Client": "client", "Server": "server", "ServerError": "client", "load": "local"}


def __getattr__(name: str) -> Any:
    """Puts off TensorFlow's import, which takes seconds, until a name needs it."""
    if name not in _NEED_TENSORFLOW:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    runtime.start_tensorflow()
    return getattr(importlib.import_module(f"tf_dialog.serving.{_NEED_TENSORFLOW[name]}"), name)
