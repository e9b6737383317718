"""Time and memory to count keywords in a million pairs, tagging included.

A corpus is stretched by splicing: each turn is the start of one real turn and the end of another, so that
sentences rarely repeat, and a cut inside a word keeps the vocabulary growing.
"""

import dataclasses
import random
import resource
import time
from collections.abc import Iterator
from typing import Any

from tf_dialog import cli
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.reading import read_dialogues
from tf_dialog.data.settings import ReadSettings
from tf_dialog.keywords.settings import KeywordSettings
from tf_dialog.keywords.table import count_pairs, tabulate
from tf_dialog.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class CountingSettings(Settings):
    """Benchmark"""

    pairs: int = setting(1_000_000, "How many pairs to count.", least=1)


def spliced(turns: list[str], pairs: int) -> Iterator[Dialogue]:
    chance = random.Random(0)
    for _ in range(pairs):
        a, b, c, d = chance.choices(turns, k=4)
        yield Dialogue([a[: len(a) // 2] + b[len(b) // 2 :], c[: len(c) // 2] + d[len(d) // 2 :]], [False, True])


def main(flags: dict[str, Any]) -> None:
    turns = [turn for dialogue in read_dialogues(ReadSettings.from_dict(flags)) for turn in dialogue.turns]
    settings, wall, cpu = KeywordSettings.from_dict(flags), time.perf_counter(), time.process_time()
    counts = count_pairs(spliced(turns, CountingSettings.from_dict(flags).pairs), settings)
    table = tabulate(counts, settings, usable=bool)
    print(
        f"{counts.pairs:,} pairs: {time.perf_counter() - wall:.0f} s, {time.process_time() - cpu:.0f} s of CPU, "
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB at the peak; "
        f"{len(counts.words.ids):,} words and {len(counts.terms.ids):,} spellings, kept {table.gains.nnz:,} gains"
    )


if __name__ == "__main__":
    cli.run(main, CountingSettings, ReadSettings, KeywordSettings)
