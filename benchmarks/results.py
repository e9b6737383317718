"""Trains every system, and writes the results page. Stop it with Ctrl-C; the same command goes on.

python -m benchmarks.results --corpora=FOLDER
"""

import dataclasses
import multiprocessing
import os
import signal
import sys
from pathlib import Path
from typing import Any

from benchmarks import field, results_page
from tf_dialog import cli
from tf_dialog.errors import UserError
from tf_dialog.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class ResultsSettings(Settings):
    """The comparison"""

    corpora: str = setting("", f"A folder that holds {', '.join(field.CORPORA)}, each with its three splits.")
    steps: int = setting(12_000, "How long every system trains.", least=5)
    work_dir: str = setting("runs/results", "Keeps the runs and their replies.")
    page: str = setting("docs/results.md", "The page to write. Its plot is written beside it.")
    workers: int = setting(os.cpu_count() or 1, "How many systems train at once, each on one core.", least=1)


def main(flags: dict[str, Any]) -> None:
    settings = ResultsSettings.from_dict(flags)
    if missing := [name for name in field.CORPORA if not (Path(settings.corpora) / name).is_dir()]:
        raise UserError(f"--corpora={settings.corpora} lacks {', '.join(missing)}.")
    plan = field.Field(Path(settings.corpora), Path(settings.work_dir), settings.steps)
    left = [entry for entry in field.entries() if not plan.answers(entry)]
    trunks = list(dict.fromkeys(entry.trunk for entry in left if entry.trunk))

    os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1", OPENBLAS_NUM_THREADS="1")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # Leaving the pool stops each worker, which saves first.
    deaf = signal.signal, (signal.SIGINT, signal.SIG_IGN)
    with multiprocessing.get_context("spawn").Pool(settings.workers, *deaf, maxtasksperchild=1) as pool:
        growing = pool.map_async(plan.grow, trunks, chunksize=1)
        alone = pool.map_async(plan.finish, [entry for entry in left if not entry.trunk], chunksize=1)
        growing.get()
        pool.map(plan.finish, [entry for entry in left if entry.trunk], chunksize=1)
        alone.get()
        pool.close()
        pool.join()
    results_page.write(plan, Path(settings.page))
    print("Wrote", settings.page)


if __name__ == "__main__":
    cli.run(main, ResultsSettings)
