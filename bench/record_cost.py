#!/usr/bin/python3
"""Measure what recording costs, beside EZTrace, and print each figure with its target.

The variants of a case take turns, so that all meet the same load. Exits 1 if a target is missed.
"""

import argparse
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / "build/bin"
SUNDIALS = Path("/usr/share/doc/libsundials-dev/examples/cvode")
MPIRUN = ["mpirun.openmpi", "--mca", "btl", "self,vader", "--mca", "pml", "ob1",
          "--mca", "oob_tcp_if_include", "lo", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]
RECORD = [str(BIN / "ti"), "record", "-o", "trace", "--"]
EZTRACE = ["eztrace", "-t", "openmpi", "-o", "trace"]
CALLS = 1_200_000

Words = list[str]


@dataclass
class Run:
    output: str
    cpu: float
    trace_bytes: int

    def figure(self, pattern: str) -> float:
        return float(re.findall(pattern, self.output)[-1])

    def per_call(self) -> float:
        return self.figure(r"result (\S+)")

    def peak_kib(self) -> float:
        return self.figure(r"result \S+ (\d+)")

    def loop_time(self) -> float:
        return self.figure(r"Loop time of (\S+)")


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(words: Words) -> Run:
    before = children_cpu()
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout[-2000:]}")
    size = sum(file.stat().st_size for file in Path("trace").rglob("*") if file.is_file())
    shutil.rmtree("trace", ignore_errors=True)
    return Run(done.stdout, children_cpu() - before, size)


def in_turn(variants: list[Words], rounds: int) -> list[list[Run]]:
    runs: list[list[Run]] = [[] for _ in variants]
    for number in range(rounds):
        for step in range(len(variants)):
            which = (number + step) % len(variants)
            runs[which].append(run(variants[which]))
    return runs


def percent_more(ours: list[Run], plain: list[Run], figure: Callable[[Run], float]) -> tuple[float, str]:
    """The median over rounds, and that with its standard error as text."""
    changes = [100 * (figure(a) / figure(b) - 1) for a, b in zip(ours, plain)]
    first, median, third = statistics.quantiles(changes)
    # For a normal distribution, 1.2533 sigma / sqrt(n), with sigma taken from the quartiles.
    return median, f"{median:+.1f}% ± {0.929 * (third - first) / len(changes) ** 0.5:.1f}"


def lammps_variants(steps: int) -> list[Words]:
    script = Path("/usr/share/lammps/examples/melt/in.melt").read_text()
    Path("in.melt").write_text(re.sub(r"(?m)^run\s.*", f"run {steps}", script))
    two, lmp = [*MPIRUN, "-n", "2"], ["lmp", "-in", "in.melt", "-log", "none"]
    return [[*two, *lmp], [*RECORD, *two, *lmp], [*two, *EZTRACE, *lmp]]


def share_outside_program(words: Words) -> float:
    """The percentage of the ranks' samples in a tracer, and in all that it calls."""
    run(["perf", "record", "--no-buildid-cache", "-e", "cpu-clock", "-o", "samples", "--", *words])
    report = run(["perf", "report", "-i", "samples", "--stdio", "--comm", "lmp", "--sort", "dso",
                  "-F", "sample,dso"]).output
    samples = [(int(count), module) for count, module in re.findall(r"(?m)^ +(\d+) +(\S+)", report)]
    outside = re.compile(r"ticc|eztrace|otf2|open-trace|kernel|vdso|libc\.so|ld-linux")
    return 100 * sum(n for n, module in samples if outside.search(module)) / sum(n for n, _ in samples)


class Bench:
    def __init__(self, rounds: int) -> None:
        self.rounds = rounds
        self.missed = False
        source = str(ROOT / "bench/programs/call_loop.c")
        run(["mpicc.openmpi", "-O2", source, "-o", "plain"])
        run([str(BIN / "ticc"), "-O2", source, "-o", "compiled"])

    def row(self, case: str, ours: str, peer: str, target: str, holds: bool) -> None:
        self.missed |= not holds
        print(f"| {case} | {ours} | {peer} | {target} | {'yes' if holds else 'NO'} |", flush=True)

    def calls(self) -> None:
        one = [*MPIRUN, "-n", "1"]
        for loop in "sendrecv", "requests", "allreduce":
            variants = [[*one, "./plain"], [*one, "./compiled"], [*RECORD, *one, "./plain"],
                        [*one, *EZTRACE, "./plain"]]
            runs = in_turn([[*words, loop, str(CALLS)] for words in variants], 2 * self.rounds)
            # Within a round: the machine's speed drifts by more than a tracer adds.
            compiled, preloaded, peer = (
                statistics.median(traced.per_call() - plain.per_call() for traced, plain in zip(each, runs[0]))
                for each in runs[1:])
            for way, added in ("ticc", compiled), ("ti record", preloaded):
                self.row(f"{loop}: time added to a call, {way}", f"{added:.0f} ns ({added / peer:.2f} of it)",
                         f"{peer:.0f} ns", "a third", added <= peer / 3)
            ours, theirs = (runs[index][0].trace_bytes / CALLS for index in (1, 3))
            self.row(f"{loop}: bytes a call", f"{ours:.1f}", f"{theirs:.1f}", "8", ours <= 8)

    def memory(self) -> None:
        variants = [[*MPIRUN, "-n", "1", *program, "requests", str(calls)]
                    for program in (["./compiled"], [*EZTRACE, "./plain"])
                    for calls in (CALLS // 2, 5 * CALLS)]
        few, many, peer_few, peer_many = (min(map(Run.peak_kib, each)) for each in in_turn(variants, 3))
        # The peak of one and the same run varies by this much.
        noise_kib = 256
        self.row("peak memory at ten times the calls", f"{many - few:+.0f} KiB",
                 f"{peer_many - peer_few:+.0f} KiB", "no growth", many - few <= noise_kib)

    def lammps_wall(self) -> None:
        plain, ours, peer = in_turn(lammps_variants(250), 4 * self.rounds)
        slowdown, text = percent_more(ours, plain, Run.loop_time)
        self.row("LAMMPS: wall time", text, percent_more(peer, plain, Run.loop_time)[1], "under 1%",
                 slowdown < 1)

    def lammps_profile(self) -> None:
        """Resolves 1% on a machine where wall time does not."""
        variants = lammps_variants(1000)
        rounds = [[share_outside_program(words) for words in variants] for _ in range(self.rounds)]
        plain, ours, peer = (statistics.median(each) for each in zip(*rounds))
        self.row("LAMMPS: profile", f"{ours - plain:+.2f}%", f"{peer - plain:+.2f}%", "under 1%",
                 ours - plain < 1)

    def compiling(self) -> None:
        headers = run(["mpicc.openmpi", "--showme:compile"]).output.split()
        for wrapper, clang, source in (("ticc", "clang-19", SUNDIALS / "parallel/cvDiurnal_kry_p.c"),
                                       ("ticxx", "clang++-19", SUNDIALS / "CXX_parallel/cv_heat2D_p.cpp")):
            flags = ["-O2", "-c", str(source)]
            plain, ours = in_turn([[clang, *headers, *flags], [str(BIN / wrapper), *flags]], 3 * self.rounds)
            more, text = percent_more(ours, plain, lambda done: done.cpu)
            self.row(f"compiling {source.name}", text, "", "under 5%", more < 5)


def main() -> int:
    cases = {"calls": Bench.calls, "memory": Bench.memory, "lammps-wall": Bench.lammps_wall,
             "lammps-profile": Bench.lammps_profile, "compiling": Bench.compiling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=cases, action="append", help="run just this case")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    subprocess.run([ROOT / "scripts/install-packages", "test", "bench"], check=True)
    os.environ.update(TICC_MPI="openmpi", TI_TRACE="trace", OMP_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        bench = Bench(options.rounds)
        print("| case | ticc | EZTrace | target | holds |\n|---|---|---|---|---|")
        for name in options.only or cases:
            cases[name](bench)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
