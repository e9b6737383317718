"""Answers from an export in this process, with no server."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef

from tf_dialog.errors import UserError
from tf_dialog.exporting.session import ExportSession
from tf_dialog.exporting.versions import find_versions
from tf_dialog.serving.model import ExportedModel


class LocalModel(ExportedModel):
    """One version of an export, in a session."""

    def __init__(self, version_dir: Path) -> None:
        self.name = f"the model in {version_dir}"
        self._session = ExportSession(version_dir)

    @property
    def signatures(self) -> Mapping[str, SignatureDef]:
        return self._session.signatures

    def _run(self, signature: str, inputs: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if signature not in self.signatures:
            raise UserError(f"{self.name} has no signature {signature!r}; choose from {', '.join(self.signatures)}.")
        if set(inputs) != set(expected := self.signatures[signature].inputs):
            raise UserError(f"{signature} takes exactly these inputs: {', '.join(sorted(expected))}.")
        return self._session.run(signature, inputs)

    def close(self) -> None:
        self._session.close()


def load(export_dir: str | Path) -> LocalModel:
    """Loads the newest version in an export folder or a run directory, or the version whose folder is given."""
    return LocalModel(find_versions(export_dir)[-1])
