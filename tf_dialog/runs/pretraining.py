"""Which pretrained models a new run starts from, and the defaults that then change."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any

from tf_dialog.errors import UserError
from tf_dialog.settings import Settings, setting

AUTO, NONE = "auto", "none"
GENERATOR = "HuggingFaceTB/SmolLM2-135M"
ENCODERS = {
    True: "sentence-transformers/all-MiniLM-L6-v2",
    False: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}  # by whether the data is English
# With a pretrained generator, these hold unless they are given.
DEFAULTS = {
    "learning_rate": 0.001,
    "weight_decay": 0.0,
    "clip_norm": 1.0,
    "layers": 1,
    "dropout": 0.0,
    "softmax_samples": 2048,
    "batch_size": 48,
    "max_turns": 48,
    "max_epochs": 3,
    "likelihood_share": 0.96,
    "validation_replies": 160,
    "tuning_replies": 48,
    "candidates": 8,
    "temperature": 0.7,
    "greedy_candidate": True,
    "caution": 0.03,
}

_MODELS, _WITH_A_DISCRIMINATOR = ("aboots", "aboots_bf", "hred"), ("aboots", "aboots_bf")
_OF_THE_NETWORK = (
    *("width", "attention", "tied", "residual", "copy", "recall", "embedding_scale", "subtract_input"),
    *("normalize_turns", "initializer", "dropout", "tokenizer", "vocab_size"),
)
_TUNED_FROM_SCRATCH = "layers", "learning_rate", "optimizer"  # A named model takes these, but `auto` does not guess.
_UNSUPPORTED = ("sampling", "gaussian"), ("halves", "separate"), ("halves", "synchronous")


@dataclasses.dataclass(frozen=True)
class PretrainedSettings(Settings):
    """Pretrained models"""

    pretrained: str = setting(
        AUTO,
        f"Where the generator starts: none, a Llama model's hub name or folder, or auto, which is {GENERATOR} for"
        " English under aboots, aboots_bf or hred, unless a flag sets the network, the tokens or the learning rate.",
    )
    encoder: str = setting(
        AUTO,
        "Where the discriminator's judge of relevance starts: none, a BERT model's hub name or folder, or auto, which"
        " is MiniLM with a pretrained generator and none without.",
    )


def choose(flags: Mapping[str, Any], given: Collection[str], english: bool) -> dict[str, str]:
    """The name or folder for each of `pretrained` and `encoder` that is not from scratch."""
    generator, encoder = flags["pretrained"], flags["encoder"]
    obstacles = [f"--{name}" for name in _OF_THE_NETWORK if name in given]
    obstacles += [f"--{name}={value}" for name, value in _UNSUPPORTED if flags[name] == value]
    obstacles += [f"--model={flags['model']}"] * (flags["model"] not in _MODELS)
    if generator == AUTO:
        generator = GENERATOR if english and not obstacles and not set(given) & set(_TUNED_FROM_SCRATCH) else NONE
    elif generator != NONE and obstacles:
        raise UserError(f"--pretrained={generator} does not go with {obstacles[0]}. Leave one of them out.")
    judged = flags["model"] in _WITH_A_DISCRIMINATOR and flags["matching"]
    if encoder == AUTO:
        encoder = ENCODERS[english] if judged and generator != NONE else NONE
    elif encoder != NONE and not judged:
        raise UserError(f"--encoder={encoder} needs --model=aboots or aboots_bf, with --matching.")
    return {flag: name for flag, name in (("pretrained", generator), ("encoder", encoder)) if name != NONE}
