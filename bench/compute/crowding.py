#!/usr/bin/python3
"""Whether a recording on crowded cores gives the compute of one with a core for each rank.

Each program runs with the same work for each rank, once on 1 or 2 ranks and once on many that share the cores, built
by the wrappers and under `ti record`. All replays are on a free network, with no other flag. A figure is the median
of the trials. Waiting and findings are judged against what the counts alone give. Exits 1 if a target is missed.
"""

import argparse
import dataclasses
import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile
from typing import Any, Callable

FREE_NETWORK = ["--latency", "1ns", "--bandwidth", "1000Tbps"]
BY_WORK = ["--compute", "work", "--work-rate", "1e9"]
IMBALANCE = {"collective_imbalance", "late_rank", "serial_chain"}
# Unexplained waiting, and the errors of compute, of compute with --rates-from, and of a planted imbalance.
TARGETS = {"wrappers": {"waiting": 0.03, "compute": 0.25, "rates-from": 0.10, "slow": 0.10, "moving": 0.10},
           "ti record": {"waiting": 0.08, "compute": 0.25, "slow": 0.20, "moving": 0.20}}
BUILD_COMD = "cd src-mpi && ./generate_info_header CoMD cc -O2 -lm && $CC -DDOUBLE -DDO_MPI *.c"
PLANTED = {"slow": 1.5, "moving": 3.0}


@dataclasses.dataclass
class Program:
    name: str
    binaries: list[str]  # From the wrappers, and from mpicc.
    arguments: Callable[[int], str]  # For a number of ranks.
    few: int = 2
    is_kernel: bool = False


def run(*words: str) -> str:
    done = subprocess.run(words, capture_output=True, text=True, timeout=1800)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def record(program: Program, way: str, ranks: int, pattern: str = "") -> str:
    trace = "-".join([program.name, way, str(ranks), pattern]).replace(" ", "")
    shutil.rmtree(trace, ignore_errors=True)
    start = ["env", f"TI_TRACE={trace}"] if way == "wrappers" else ["ti", "record", "-o", trace, "--"]
    run(*start, "mpirun.openmpi", "--oversubscribe", "-n", str(ranks), program.binaries[way != "wrappers"],
        *program.arguments(ranks).split(), *pattern.split())
    return trace


def ask(command: str, program: Program, trace: str, *options: str) -> Any:
    phase = ["--phase", "1"] if program.is_kernel else []
    return json.loads(run("ti", command, trace, "--json", *FREE_NETWORK, *phase, *options))


def waiting_share(prediction: Any) -> float:
    return float(prediction["waiting"] / prediction["simulated_time"])


def findings_of_imbalance(program: Program, trace: str, *options: str) -> int:
    return sum(finding["cause"] in IMBALANCE for finding in ask("report", program, trace, *options)["findings"])


def trial(program: Program, ranks: int) -> dict[tuple[str, str], float]:
    figures = {}
    explained = 0.0
    true_findings = 0
    for way in TARGETS:
        few, many = record(program, way, program.few), record(program, way, ranks)
        alone, crowded = ask("replay", program, few), ask("replay", program, many)
        if way == "wrappers":
            # Halos add a little work to each of many ranks.
            work = [ask("replay", program, trace, *BY_WORK)["compute"] for trace in (few, many)]
        right = alone["compute"] * work[1] / work[0]
        if way == "wrappers":
            explained = waiting_share(ask("replay", program, many, "--compute", "work"))
            true_findings = findings_of_imbalance(program, many, "--compute", "work")
            adopted = ask("replay", program, many, "--rates-from", few)
            figures[way, "rates-from"] = adopted["compute"] / right - 1
        figures[way, "waiting"] = max(0.0, waiting_share(crowded) - explained)
        figures[way, "compute"] = crowded["compute"] / right - 1
        figures[way, "raw clock"] = ask("replay", program, many, "--compute", "time")["compute"] / right - 1
        findings = findings_of_imbalance(program, many)
        figures[way, "false findings"] = 0 if true_findings else findings
        figures[way, "missed findings"] = 0 if findings else true_findings
        for pattern, factor in PLANTED.items() if program.is_kernel else ():
            uneven = ask("replay", program, record(program, way, ranks, pattern))
            # The busiest rank of each step sets the time, and the mean of all has only a share of its excess.
            expected = factor / (1 + (factor - 1) / ranks)
            figures[way, pattern] = (uneven["compute"] + uneven["waiting"]) / uneven["compute"] / expected - 1
    return figures


def grid(ranks: int) -> list[int]:
    side = round(ranks ** (1 / 3))
    return [side] * 3 if side ** 3 == ranks else [ranks, 1, 1]


def build(folder: str | None, is_c: bool, command: str) -> list[str]:
    """Runs the command in a copy of the folder, once with a wrapper and once with Open MPI's own as $CC."""
    if folder is None:
        return []
    copy = shutil.copytree(folder, pathlib.Path(folder).name, dirs_exist_ok=True)
    compilers = ["ticc", "mpicc.openmpi"] if is_c else ["ticxx", "mpicxx.openmpi"]
    for compiler in compilers:
        run("env", "-C", copy, "OMPI_CC=clang-19", "OMPI_CXX=clang++-19", f"CC={compiler}", "sh", "-c",
            f"{command} -O2 -lm -o {pathlib.Path(copy, compiler).resolve()}.out")
    return [f"{copy}/{compiler}.out" for compiler in compilers]


def programs(options: argparse.Namespace) -> list[Program]:
    source = str(pathlib.Path(__file__).resolve().parent / "kernel.c")
    run("ticc", "-O2", source, "-o", "wrapped", "-lm")
    run("env", "OMPI_CC=clang-19", "mpicc.openmpi", "-O2", source, "-o", "plain", "-lm")

    def kernel(name: str, arguments: str) -> Program:
        return Program(name, ["./wrapped", "./plain"], lambda _: arguments, is_kernel=True)

    def comd(ranks: int) -> str:
        return "-N 20 -i {} -j {} -k {} -x {} -y {} -z {}".format(*grid(ranks), *(8 * side for side in grid(ranks)))

    known = [kernel("30 kB", "30 640"), kernel("500 kB", "500 256"), kernel("20 MB", "20000 32"),
             Program("CoMD", build(options.comd, True, BUILD_COMD), comd),
             Program("LULESH", build(options.lulesh, False, "$CC -DUSE_MPI=1 lulesh*.cc"),
                     lambda _: "-s 12 -i 40", few=1),
             Program("HPCG", build(options.hpcg, False, "$CC -DHPCG_NO_OPENMP -Isrc src/*.cpp"),
                     lambda _: "--nx=16 --ny=16 --nz=16 --rt=0")]
    return [program for program in known if program.binaries and (not options.only or program.name in options.only)]


def report(program: Program, trials: list[dict[tuple[str, str], float]]) -> bool:
    holds = True
    for way, targets in TARGETS.items():
        cells = []
        for name in (name for its_way, name in trials[0] if its_way == way):
            figure = statistics.median(figures[way, name] for figures in trials)
            is_count = name.endswith("findings")
            misses = abs(figure) > (0 if is_count else targets.get(name, float("inf")))
            if misses or not is_count:
                cells.append(f"{name} {figure:{'g' if is_count else '+.1%'}}" + " MISSED" * misses)
            holds &= not misses
        print(f"{program.name:7} {way:10}", ", ".join(cells), flush=True)
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("comd", "lulesh", "hpcg"):
        parser.add_argument(f"--{name}", metavar="FOLDER", type=lambda path: str(pathlib.Path(path).resolve()),
                            help="the program's sources")
    parser.add_argument("--ranks", type=int, default=64, help="a cube, well above the number of cores")
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--only", action="append", metavar="PROGRAM")
    parser.add_argument("--keep", metavar="FOLDER", help="leave the last traces there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.makedirs(options.keep or scratch, exist_ok=True)
        os.chdir(options.keep or scratch)
        return int(not all([report(program, [trial(program, options.ranks) for _ in range(options.trials)])
                            for program in programs(options)]))


if __name__ == "__main__":
    sys.exit(main())
