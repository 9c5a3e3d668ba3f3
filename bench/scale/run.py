#!/usr/bin/python3
"""Record each program on few ranks, scale it, and compare with a real recording on two to four times as many.

Public programs run if their source folders are named, and LAMMPS if `lmp` is installed. Exits 1 if a target is missed.
"""

import argparse
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
from typing import Any

import programs
from programs import Program

ROOT = pathlib.Path(__file__).resolve().parents[2]
# The largest errors in calls, bytes and predicted time.
OWN_TARGETS = (0.0, 0.02, 0.05)
PUBLIC_TARGETS = (0.05, 0.05, 0.10)
# So many public programs may miss these, if they are refused or the real time is within their range.
PUBLIC_EXCUSES = 2
MOST_UNITS = 30
MOST_MEGABYTES = 10


def record(program: Program, ranks: int, folder: pathlib.Path) -> str:
    trace = folder / f"t{ranks}"
    if not (folder / "built").exists():
        folder.mkdir(parents=True, exist_ok=True)
        program.build(folder)
        (folder / "built").touch()
    if not trace.exists():
        launch = (f"timeout 900 mpirun --oversubscribe --mca btl self,vader --mca oob_tcp_if_include lo -n {ranks} "
                  f"{program.executable} {program.arguments(ranks)}")
        shutil.rmtree(folder / "new", ignore_errors=True)
        programs.shell(("TI_TRACE=new " if program.executable == "./app" else "ti record -o new -- ") + launch, folder)
        (folder / "new").rename(trace)
    return str(trace)


def ti_json(*words: str) -> Any:
    return json.loads(subprocess.run(["ti", *words, "--json"], capture_output=True, check=True).stdout)


def measure(trace: str, options: list[str]) -> tuple[float, float, float]:
    calls = ti_json("stats", trace)["calls"].values()
    return (sum(call["count"] for call in calls), sum(call["bytes"] for call in calls),
            ti_json("replay", trace, *options)["simulated_time"])


def judge(program: Program, folder: pathlib.Path, options: list[str]) -> str:
    """Prints the program's row, and returns "holds", "in range", "refused" or "missed"."""
    traces = [record(program, ranks, folder) for ranks in program.recorded]
    real = measure(record(program, program.target, folder), options)
    scaled = str(folder / "scaled.tip")
    row = f"| {program.name} | {', '.join(map(str, program.recorded))} | {program.target} |"
    done = subprocess.run(["ti", "scale", *traces, "--ranks", str(program.target), "-o", scaled, "--json", *options],
                          capture_output=True, text=True)
    if done.returncode != 0:
        verdict = "refused" if done.returncode == 2 else "missed"
        print(f"{row} | | | | {verdict}: {done.stderr.strip().splitlines()[-1]} |", flush=True)
        return verdict
    point = json.loads(done.stdout)["points"][0]
    errors = [ours / theirs - 1 for ours, theirs in zip(measure(scaled, options), real)]
    holds = all(abs(error) <= most for error, most in zip(errors, OWN_TARGETS if program.is_own else PUBLIC_TARGETS))
    verdict = "holds" if holds else "in range" if point["low"] <= real[2] <= point["high"] else "missed"
    print(row, *(f"{error:+.1%} |" for error in errors),
          f"{point['low'] / real[2] - 1:+.0%} to {point['high'] / real[2] - 1:+.0%} | {verdict} |", flush=True)
    return verdict


def processor_seconds(words: list[str]) -> float:
    before = sum(os.times()[2:4])
    subprocess.run(words, stdout=subprocess.DEVNULL, check=True)
    return sum(os.times()[2:4]) - before


def is_fast_enough(stencil: Program, folder: pathlib.Path) -> bool:
    """Predicts 65,536 ranks and 2,000 steps. A unit is the time of md5sum on 1 GiB."""
    with tempfile.NamedTemporaryFile() as zeros:
        zeros.truncate(1 << 30)
        unit = processor_seconds(["md5sum", zeros.name])
    traces = [record(stencil, ranks, folder) for ranks in stencil.recorded]
    scaled = folder / "large.tip"
    units = processor_seconds(["ti", "scale", *traces, "--ranks", "65536", "--steps", "2000", "--ranks-per-node", "64",
                               "-o", str(scaled), "--json"]) / unit
    megabytes = scaled.stat().st_size / 1e6
    print(f"| {stencil.name}, 2,000 steps | | 65,536 | | {megabytes:.3f} MB | {units:.1f} units | | |", flush=True)
    return units < MOST_UNITS and megabytes < MOST_MEGABYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in programs.PUBLIC:
        parser.add_argument(f"--{name}", type=pathlib.Path, metavar="DIR")
    parser.add_argument("--only", default="", metavar="REGEX", help="the programs to run")
    parser.add_argument("--keep", type=pathlib.Path, metavar="DIR", help="keep and reuse builds and recordings")
    parser.add_argument("--options", default="--bandwidth 10Gbps --latency 5us", help="for ti scale and ti replay")
    parser.add_argument("--record-only", action="store_true")
    parser.add_argument("--no-speed", action="store_true", help="leave out the timing of 65,536 ranks")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{ROOT / 'build/bin'}:{os.environ['PATH']}"
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMP_NUM_THREADS="1")

    chosen = programs.own_programs() + (programs.lammps() if shutil.which("lmp") else [])
    for name, make in programs.PUBLIC.items():
        if source := getattr(arguments, name):
            chosen += make(source.resolve())
    chosen = [program for program in chosen if re.search(arguments.only, program.name)]

    print("| program | recorded | scaled to | calls | bytes | time | range | |\n|---|---|--:|--:|--:|--:|---|---|")
    missed = excused = 0
    with tempfile.TemporaryDirectory() as scratch:
        for program in chosen:
            folder = pathlib.Path(arguments.keep or scratch).resolve() / program.name
            if arguments.record_only:
                for ranks in [*program.recorded, program.target]:
                    record(program, ranks, folder)
                continue
            verdict = judge(program, folder, arguments.options.split())
            missed += verdict == "missed" or (program.is_own and verdict != "holds")
            excused += verdict in ("in range", "refused") and not program.is_own and not program.may_be_refused
            if program.name == "cube-weak" and not arguments.no_speed:
                missed += not is_fast_enough(program, folder)
    return int(missed > 0 or excused > PUBLIC_EXCUSES)


if __name__ == "__main__":
    sys.exit(main())
