#!/usr/bin/python3
"""Measure a report of 4,096 ranks and 10 million actions beside a replay, and how its page responds.

Each time is the least of several runs, taken in turn with the replay's. Exits 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from replay_speed import MIB, ROOT, TI, Command, best

RANKS = 4096
STEPS = {"halo": 172, "ring": 611, "wavefront": 497}
MOST_REPLAYS = 5
MOST_BYTES = 10_000_000


def measure(pattern: str, model: str, rounds: int, folder: Path) -> bool:
    options = [f"{pattern}.tip", "--model", model]
    replay, report = best([Command([TI, "replay", *options, "--json"], folder),
                           Command([TI, "report", *options, "-o", f"{pattern}.html"], folder)], rounds)
    size = (folder / f"{pattern}.html").stat().st_size
    met = report.wall <= MOST_REPLAYS * replay.wall and size < MOST_BYTES
    print(f"| `{pattern}`, {model} | {replay.result('actions') / 1e6:.1f} M | {replay.wall:.1f} s "
          f"| {report.wall / replay.wall:.1f} | {report.cpu / replay.cpu:.1f} "
          f"| {report.memory / MIB:.0f} MiB | {size / 1e6:.1f} MB | {'yes' if met else 'NO'} |", flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patterns", nargs="+", default=list(STEPS), choices=list(STEPS))
    parser.add_argument("--models", nargs="+", default=["flow", "loggp"], choices=["flow", "loggp"])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    print(f"Targets: at most {MOST_REPLAYS} times a replay, and a page under {MOST_BYTES / 1e6:.0f} MB.")
    print("| trace | actions | replay | report / replay | the same in CPU time | memory | page | met |")
    met = True
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for pattern in arguments.patterns:
            Command([TI, "generate", pattern, "--ranks", str(RANKS), "--steps", str(STEPS[pattern]),
                     "-o", f"{pattern}.tip"], folder).run()
            for model in arguments.models:
                met &= measure(pattern, model, arguments.rounds, folder)
        pages = [str(folder / f"{pattern}.html") for pattern in arguments.patterns]
        subprocess.run([sys.executable, str(ROOT / "test/report/Inputs/time_page.py"), *pages], check=True)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
