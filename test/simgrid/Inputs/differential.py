"""Replay seeded random traces and platforms with ti and with smpirun, and compare the times."""

import argparse
import itertools
import pathlib
import random
import shlex
import shutil
import sys
import tempfile

from oracle import simgrid_seconds, ti_seconds
from random_platform import TOPOLOGIES, random_options
from random_trace import random_trace


def write_case(seed, folder):
    rng = random.Random(seed)
    xml, hosts, _ = TOPOLOGIES[seed % len(TOPOLOGIES)](rng, "z")
    ranks = rng.choice([2, 3, 4, 5, 6, 7, 8, 9, 12, 17])
    doctype = '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">\n'
    (folder / "platform.xml").write_text(f'{doctype}<platform version="4.1">\n{xml}</platform>\n')
    (folder / "trace.txt").write_text(random_trace(rng, ranks))
    options = ["-np", str(ranks), "-platform", "platform.xml", *random_options(rng)]
    if rng.random() < 0.8:
        chosen = rng.sample(hosts, min(len(hosts), ranks))
        (folder / "hosts.txt").write_text("".join(host + rng.choice(["", "", "", ":2"]) + "\n" for host in chosen))
        options += ["-hostfile", "hosts.txt"]
    (folder / "options.txt").write_text(shlex.join(options) + "\n")
    return options


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--keep", type=pathlib.Path, help="where the cases that differ stay")
    arguments = parser.parse_args()
    root = arguments.keep or pathlib.Path(tempfile.mkdtemp(prefix="differential-"))
    compared, agreeing, crashes, worst = 0, 0, 0, 0.0
    for seed in itertools.count(arguments.first_seed):
        if compared == arguments.cases or crashes > 3 + arguments.cases // 20:
            break
        folder = root / str(seed)
        folder.mkdir(parents=True, exist_ok=True)
        options = write_case(seed, folder)
        ours, theirs = ti_seconds("trace.txt", options, folder), simgrid_seconds("trace.txt", options, folder)
        if theirs is None:
            crashes += 1
            continue
        compared += 1
        if not abs(ours / theirs - 1) <= 1e-3:
            print(f"{folder}: {ours} s, but SimGrid gives {theirs}", flush=True)
            continue
        agreeing, worst = agreeing + 1, max(worst, abs(ours / theirs - 1))
        shutil.rmtree(folder)
    print(f"{agreeing} of {arguments.cases} cases agree within 0.1%, at worst by {worst:.1e}")
    print(f"SimGrid crashed on {crashes} more")
    return agreeing != arguments.cases


if __name__ == "__main__":
    sys.exit(main())
