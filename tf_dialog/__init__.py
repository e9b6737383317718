"""Small dialogue models, trained on your conversations and served by TensorFlow Serving."""

import importlib
from typing import TYPE_CHECKING, Any

from tf_dialog import runtime
from tf_dialog.errors import UserError

if TYPE_CHECKING:
    from tf_dialog.serving.client import Client
    from tf_dialog.serving.local import load

__all__ = ["Client", "UserError", "load"]

_NEED_TENSORFLOW = {"Client": "tf_dialog.serving.client", "load": "tf_dialog.serving.local"}


def __getattr__(name: str) -> Any:
    """Puts off TensorFlow's import, which takes seconds, until a name needs it."""
    if name not in _NEED_TENSORFLOW:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    runtime.start_tensorflow()
    return getattr(importlib.import_module(_NEED_TENSORFLOW[name]), name)
