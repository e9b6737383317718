"""Pretrained models with a few random weights, laid out as the hub's are."""

import functools
import itertools
import json
import re
from collections import Counter

import keras
import numpy as np
import safetensors.numpy
import tiny

from tf_dialog.models.optimizer import FusedOptimizer
from tf_dialog.models.registry import build_model
from tf_dialog.models.settings import DeviceSettings, ModelSettings, OptimizerSettings
from tf_dialog.pretrained.base import Base, Bases
from tf_dialog.text.byte_level import ByteTokenizer

LLAMA = {
    "model_type": "llama",
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "rope_theta": 100,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": True,
}
BERT = {
    "model_type": "bert",
    "hidden_size": 12,
    "intermediate_size": 20,
    "num_hidden_layers": 2,
    "num_attention_heads": 3,
    "max_position_embeddings": 40,
}
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
LETTERS = {b: chr(b) for b in _VISIBLE} | {b: chr(256 + i) for i, b in enumerate(sorted({*range(256)} - {*_VISIBLE}))}
_TEXT = " " + " ".join(turn for turns in tiny.dialogues(200) for turn in turns)


def merge(word, pair):
    merged = []
    for piece in word:
        merged[-1:] = [merged[-1] + piece] if (*merged[-1:], piece) == tuple(pair) else [*merged[-1:], piece]
    return tuple(merged)


@functools.cache
def byte_level_bpe():
    words = Counter(tuple(map(LETTERS.get, word.encode())) for word in re.findall(r" ?[A-Za-z]+", _TEXT))
    words[tuple(map(LETTERS.get, "é".encode()))] = words["Ġ", "Ġ"] = 5
    merges = []
    while pairs := Counter(pair for word in words.elements() for pair in itertools.pairwise(word)):
        merges.append(pairs.most_common(1)[0][0])
        words = Counter({merge(word, merges[-1]): count for word, count in words.items()})
    tokens = dict.fromkeys(["<|end|>", *LETTERS.values(), *map("".join, merges)])
    return {
        "model": {"type": "BPE", "vocab": {token: i for i, token in enumerate(tokens)}, "merges": merges},
        "added_tokens": [{"id": 0, "content": "<|end|>"}],
        "pre_tokenizer": {"type": "ByteLevel"},
    }


def llama(folder, **changes):
    tokenizer, config = byte_level_bpe(), LLAMA | changes
    width, inner, size = config["hidden_size"], config["intermediate_size"], len(tokenizer["model"]["vocab"])
    block = {"input_layernorm": (width,), "post_attention_layernorm": (width,), "mlp.down_proj": (width, inner)}
    block |= {f"self_attn.{name}_proj": (width // (1 + (name in "kv")), width) for name in "qkvo"}
    block |= {f"mlp.{name}_proj": (inner, width) for name in ("gate", "up")}
    shapes = {f"model.layers.{i}.{name}": shape for i in range(3) for name, shape in block.items()}
    shapes |= {"model.norm": (width,), "model.embed_tokens": (size, width)}
    shapes |= {} if config["tie_word_embeddings"] else {"lm_head": (size, width)}
    return _write(folder, config, tokenizer, {f"{name}.weight": shape for name, shape in shapes.items()})


def bert(folder):
    letters = sorted(set(_TEXT.lower()) - {" "})
    tokens = dict.fromkeys(["[CLS]", "[SEP]", *letters, *(f"##{c}" for c in letters), *re.findall("[a-z]+", _TEXT)])
    tokenizer = {"model": {"vocab": {token: i for i, token in enumerate(tokens)}}, "normalizer": {"lowercase": True}}
    block = {f"attention.{name}": (12, 12) for name in ("self.query", "self.key", "self.value", "output.dense")}
    block |= {"intermediate.dense": (20, 12), "output.dense": (12, 20)}
    block |= {"attention.output.LayerNorm": (12,), "output.LayerNorm": (12,)}
    layers = {f"encoder.layer.{i}.{name}": shape for i in range(2) for name, shape in block.items()}
    layers["embeddings.LayerNorm"] = (12,)
    shapes = {f"{name}.weight": shape for name, shape in layers.items()}
    shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
    tables = {"word": len(tokens), "position": 40, "token_type": 2}
    shapes |= {f"embeddings.{name}_embeddings.weight": (size, 12) for name, size in tables.items()}
    return _write(folder, BERT | {"vocab_size": len(tokens)}, tokenizer, shapes)


def flags(folder):
    return [f"--pretrained={llama(folder / 'llama')}", f"--encoder={bert(folder / 'bert')}"]


@functools.cache
def tokenizer():
    return ByteTokenizer.convert(byte_level_bpe())


def model(folder, name, layout="packed", adapted=False, softmax_samples=1024, **changes):
    """With `adapted`, the weights that learn are large, as after training."""
    keras.utils.set_random_seed(0)
    encoder = None if name == "hred" else Base.open(bert(folder / "bert"))
    bases = Bases(Base.open(llama(folder / "llama", **changes)), encoder)
    settings = ModelSettings(
        name, layers=1, dropout=0, max_turn_tokens=11, read_facts=True, softmax_samples=softmax_samples
    )
    counts = np.bincount(tokenizer().encode([_TEXT])[0], minlength=tokenizer().size)
    built = build_model(settings, tokenizer().vocabulary(counts), DeviceSettings(layout, "float32"), bases)
    built.load_bases(tokenizer())
    noise = np.random.default_rng(0)
    for weight in built.trainable_weights * adapted:
        weight.assign(weight.numpy() + noise.normal(0, 0.1, weight.shape))
    built.compile(FusedOptimizer(OptimizerSettings("sgd", learning_rate=0.1)))
    return built


def _write(folder, config, tokenizer, shapes):
    random = np.random.default_rng(0)

    def draw(name, shape):
        gain, table = "norm.weight" in name.lower(), "embed" in name and len(shape) == 2
        return np.float32(gain + random.normal(0, 0.5 if table else 0.15, shape))

    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    safetensors.numpy.save_file(
        {name: draw(name, shape) for name, shape in shapes.items()}, folder / "model.safetensors"
    )
    return folder
