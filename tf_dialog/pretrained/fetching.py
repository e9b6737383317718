"""Copies a pretrained model into a run, from a folder or from Hugging Face's hub, if it is of a supported kind."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors

from tf_dialog.errors import UserError
from tf_dialog.pretrained.base import CONFIG, SOURCE, TOKENIZER, Base
from tf_dialog.storage import PARTIAL, flush

_WEIGHTS = "model*.safetensors"
_LONGEST_WAIT = 600  # seconds for the hub's first answer. Its client overflows on a timeout of years.
# What config.json must say, if it says anything, for each flag.
_SUPPORTED: dict[str, dict[str, Any]] = {
    "pretrained": {
        "model_type": "llama",
        "hidden_act": "silu",
        "attention_bias": False,
        "mlp_bias": False,
        "rope_interleaved": False,
        "rope_scaling": None,
        "rope_type": "default",
        "quantization_config": None,
    },
    "encoder": {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"},
}


def fetch(flag: str, name: str, target: Path) -> Base:
    """Makes `target`, whole or not at all. `name` is the value of `--pretrained` or `--encoder`."""
    local = Path(name).is_dir()
    folder = Path(name) if local else _download(flag, name, [CONFIG])
    try:
        _check(flag, name, Base.open(folder).config)  # before any large file is fetched
        folder = folder if local else _download(flag, name, [TOKENIZER, _WEIGHTS], revision=folder.name)
        Base({}, folder).tokenizer["model"]["vocab"]
        if not (weights := sorted(folder.glob(_WEIGHTS))):
            raise FileNotFoundError("no model.safetensors")
        for file in weights:
            safetensors.safe_open(file, "numpy")
    except (OSError, ValueError, LookupError, TypeError, AttributeError, safetensors.SafetensorError) as error:
        raise UserError(
            f"--{flag}={name}: needs a whole {CONFIG}, {TOKENIZER} and model.safetensors ({error})."
        ) from None
    draft = target.with_name(target.name + PARTIAL)
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    for file in folder / CONFIG, folder / TOKENIZER, *weights:
        shutil.copyfile(file, draft / file.name)
    source = {"name": name, "revision": "" if local else folder.name}
    (draft / SOURCE).write_bytes(
        (folder / SOURCE).read_bytes() if (folder / SOURCE).exists() else json.dumps(source).encode()
    )
    flush(*draft.iterdir())
    return Base.open(draft.rename(target))


def _check(flag: str, name: str, config: Mapping[str, Any]) -> None:
    config = {"model_type": "unnamed", **config, **(config.get("rope_parameters") or {})}
    for key, wanted in _SUPPORTED[flag].items():
        if config.get(key, wanted) != wanted:
            raise UserError(f"--{flag}={name}: its {key} is {config[key]}, and only {wanted} is supported.")


def _download(flag: str, name: str, files: list[str], revision: str | None = None) -> Path:
    import httpx2
    import huggingface_hub
    from huggingface_hub import constants

    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    try:
        return Path(huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=files))
    except OSError, ValueError, httpx2.HTTPError:
        raise UserError(
            f"{name} is no folder, and could not be downloaded. Give --{flag}=FOLDER with its files, or --{flag}=none."
        ) from None
