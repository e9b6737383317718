"""A small made-up corpus, and models small enough to check by hand."""

import functools
import random
import subprocess
import sys

import keras
import numpy as np

from tf_dialog.data.batches import Batcher
from tf_dialog.data.corpus import Corpus
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.models.optimizer import FusedOptimizer
from tf_dialog.models.registry import build_model
from tf_dialog.models.settings import DeviceSettings, ModelSettings, OptimizerSettings
from tf_dialog.text.tokenizer import Tokenizer, TokenizerSettings

TOPICS = {"hungry": "pizza", "thirsty": "water", "tired": "bed", "cold": "blanket", "bored": "book", "sick": "doctor"}
NAMES = ["Ada", "Bo", "Cy", "Dee", "Eli", "Flo", "Gus", "Hal"]


def dialogues(count, seed=0):
    """Each state calls for its own noun, which may fall first, in the middle or last."""
    pick = random.Random(seed)
    for _ in range(count):
        state, name = pick.choice(list(TOPICS)), pick.choice(NAMES)
        noun = TOPICS[state]
        turns = [
            pick.choice([f"I am {state}.", f"{name}, I feel so {state} today!", f"Why am I {state}?"]),
            pick.choice([f"You need the {noun}.", f"The {noun} is over there, {name}.", f"{noun} would help"]),
            pick.choice(["Thank you!", f"Where is the {noun}?", "Write to ada@example.com for me."]),
            pick.choice(["Good luck.", f"Ask {name}."]),
        ]
        yield turns[: pick.randint(2, 4)]


def write_corpus(directory):
    """The flags that name it."""
    for name, count, seed in ("talk", 200, 0), ("held_out", 12, 1):
        lines = (" __eou__ ".join(turns) + " __eou__\n" for turns in dialogues(count, seed))
        (directory / f"{name}.txt").write_text("".join(lines))
    return [f"--data={directory / 'talk.txt'}", f"--validation_data={directory / 'held_out.txt'}"]


SMALL = ["--width=16", "--layers=1", "--batch_size=16", "--candidates=3", "--tuning_replies=8", "--max_tokens=12"]


def command(name, *flags):
    return [sys.executable, "-m", f"tf_dialog.{name}", *map(str, flags)]


def run(name, *flags, **options):
    return subprocess.run(command(name, *flags), capture_output=True, text=True, timeout=300, **options)


@functools.cache
def tokenizer(kind="subword"):
    return Tokenizer.train((t for turns in dialogues(200) for t in turns), TokenizerSettings(kind, 380))


def corpus(texts):
    return Corpus.encode([Dialogue(turns, [False] + [True] * (len(turns) - 1)) for turns in texts], tokenizer())


def batcher(texts=None, size=12, padded=False):
    return Batcher(corpus(texts or dialogues(30)), size, max_turns=4, max_tokens=11, padded=padded)


def model(name, layout="packed", precision="float32", optimizer="sgd", **settings):
    """The same weights whatever the layout. They are large, so that every term of a loss matters."""
    keras.utils.set_random_seed(0)
    counts = np.bincount(corpus(dialogues(200)).tokens, minlength=tokenizer().size)
    settings = {"width": 8, "layers": 2, "dropout": 0, "max_turns": 4, "max_turn_tokens": 11, **settings}
    built = build_model(
        ModelSettings(name, **settings), tokenizer().vocabulary(counts), DeviceSettings(layout, precision)
    )
    noise = np.random.default_rng(0)
    for weight in built.trainable_weights:
        weight.assign(weight.numpy() + noise.normal(0, 0.3, weight.shape))
    built.compile(FusedOptimizer(OptimizerSettings(optimizer, learning_rate=0.1)))
    return built
