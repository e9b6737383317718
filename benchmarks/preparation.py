"""Times the preparation of generated conversations: as many as the Ubuntu corpus has, and a tenth as many.

python -m benchmarks.preparation [FOLDER] [--sizes 185000 1850000]
"""

import argparse
import itertools
import json
import multiprocessing
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from tf_dialog.data.preparation import prepare
from tf_dialog.data.settings import ReadSettings, SplitSettings
from tf_dialog.text.tokenizer import TokenizerSettings

GREETING = "hello and thank you for writing to us today"


def generate(path: Path, size: int) -> None:
    """Five turns of 12 words on average, by Zipf's law, with stock phrases, phone numbers and near-copies."""
    random = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in "bcdfghklmnprstvw" for vowel in ("a", "e", "i", "o", "u", "ar")]
    words = np.array(["".join(random.choice(syllables, 1 + len(str(rank)) // 2)) for rank in range(100_000)], object)
    previous: list[str] = []
    with path.open("w") as file:
        for start in range(0, size, 5000):
            lengths = 2 + random.poisson(3, min(5000, size - start))
            ends = np.cumsum(random.geometric(1 / 12, lengths.sum()))
            text = words[(len(words) ** random.random(ends[-1])).astype(int)].tolist()
            turns = (" ".join(text[a:b]) for a, b in zip([0, *ends], ends, strict=False))
            for i, length in enumerate(lengths):
                dialogue = [next(turns) for _ in range(length)]
                if i % 10 == 0:
                    dialogue[1] = f"{GREETING} {dialogue[1]}"
                if i % 7 == 0:
                    dialogue += ["thanks", "you're welcome"]
                if i % 50 == 0:
                    dialogue[0] += f" call 555-{random.integers(10**6, 10**7)}"
                file.write(json.dumps([*previous, "bye"] if i % 100 == 99 else dialogue) + "\n")
                previous = dialogue


def measure(data: Path, directory: Path) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    prepared = prepare(directory, ReadSettings(data=str(data)), SplitSettings(), TokenizerSettings())
    print(prepared.describe())
    print(
        f"{data.stat().st_size / 1e6:,.0f} MB, {prepared.counts.sum():,} training tokens: "
        f"{time.perf_counter() - wall:.0f} s, {time.process_time() - cpu:.0f} CPU s, "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB",
        flush=True,
    )
    from tf_dialog.data.batches import Batcher  # It brings TensorFlow, which preparation does without.

    wall = time.perf_counter()
    batches = Batcher(prepared.corpus("train"), size=64, max_turns=8, max_tokens=48).stream()
    tokens = sum(float(batch.total_tokens) for batch in itertools.islice(batches, 10_000))
    print(
        f"Batches: {tokens / (time.perf_counter() - wall):,.0f} reply tokens/s, "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="a new folder in which to leave the last size, prepared")
    parser.add_argument("--sizes", nargs="+", type=int, default=[185_000, 1_850_000])
    arguments = parser.parse_args()
    if arguments.folder and arguments.folder.exists():
        parser.error(f"{arguments.folder} exists already")
    for size in arguments.sizes:
        with tempfile.TemporaryDirectory() as scratch, multiprocessing.get_context("spawn").Pool(1) as fresh_process:
            data, kept = Path(scratch, "dialogues.jsonl"), size == arguments.sizes[-1] and arguments.folder
            generate(data, size)
            fresh_process.apply(measure, (data, kept or Path(scratch, "prepared")))


if __name__ == "__main__":
    main()
