#!/usr/bin/python3
"""Measure replay's speed and memory beside its peers, and print each figure with its target.

Each figure is the least of several runs, taken in turn with its peer's, so that both meet the same load.
Exits 1 if a target is missed or the two simulators disagree.
"""

import argparse
import json
import math
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import gen_ti
from record_cost import MPIRUN

ROOT = Path(__file__).resolve().parent.parent
TI = str(ROOT / "build/bin/ti")
PLATFORM = ["--platform", "platform.xml", "--hostfile", "hostfile"]
LOGGP = ["--model", "loggp"]
MIB = 1 << 20
AGREEMENT = 1e-3
REAL_CLUSTER = ["--profile", "openmpi", "--ranks-per-node", "64", "--json"]
SKEW_NANOSECONDS = 100_000


@dataclass
class Run:
    cpu: float
    wall: float
    memory: int
    output: str

    def result(self, key: str) -> float:
        return float(json.loads(self.output[self.output.index("{"):])[key])

    def per_action(self) -> float:
        return self.cpu / self.result("actions")


@dataclass
class Command:
    words: list[str]
    folder: Path
    open_files: int | None = None

    def run(self) -> Run:
        # Not a preexec_fn: that forks this interpreter, which adds milliseconds to the child's time.
        limit = ["prlimit", f"--nofile={self.open_files}"] if self.open_files else []
        # A child's peak memory starts at its parent's, so a small program in between reports it.
        with tempfile.NamedTemporaryFile("r") as peak:
            start = time.perf_counter()
            child = subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", peak.name, *limit, *self.words],
                                     cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
            output = child.stdout.read() if child.stdout else ""
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
            if status != 0:
                sys.exit(f"{' '.join(self.words[:8])} failed:\n{output[-2000:]}")
            return Run(usage.ru_utime + usage.ru_stime, wall, int(peak.read()) * 1024, output)


def best(commands: list[Command], rounds: int) -> list[Run]:
    runs = zip(*[[command.run() for command in commands] for _ in range(rounds)])
    return [Run(min(r.cpu for r in each), min(r.wall for r in each), min(r.memory for r in each), each[0].output)
            for each in runs]


class Bench:
    def __init__(self, work: Path, rounds: int) -> None:
        self.work = work
        self.rounds = rounds
        self.missed = False
        self.curves: dict[str, dict[int, float]] = {}

    def text(self, pattern: str, ranks: int, steps: int) -> Path:
        folder = self.work / f"{pattern}-{ranks}-{steps}"
        if not (folder / "platform.xml").exists():
            gen_ti.write_trace(gen_ti.PATTERNS[pattern], ranks, steps, folder)
        return folder

    def packed(self, pattern: str, ranks: int, steps: int, *options: str) -> str:
        name = f"{pattern}-{ranks}-{steps}{''.join(options)}.tip"
        Command([TI, "generate", pattern, "--ranks", str(ranks), "--steps", str(steps), *options, "-o", name],
                self.work).run()
        return name

    def ours(self, folder: Path, *options: str) -> Command:
        return Command([TI, "replay", "index.txt", *PLATFORM, "--json", *options], folder)

    def row(self, case: str, ours: str, peer: str, figure: str, target: str, holds: bool) -> None:
        self.missed |= not holds
        print(f"| {case} | {ours} | {peer} | {figure} | {target} | {'yes' if holds else 'NO'} |", flush=True)

    def beside_simgrid(self, pattern: str, ranks: int, steps: int, peer_rounds: int) -> tuple[Run, Run]:
        folder = self.text(pattern, ranks, steps)
        simgrid = Command(["smpirun", "-replay", "index.txt", "-np", str(ranks), "-platform", "platform.xml",
                           "-hostfile", "hostfile"], folder)
        *all_ours, peer = best([self.ours(folder)] * 3 + [simgrid], peer_rounds)
        ours = min(all_ours, key=lambda run: run.cpu)
        theirs = float(re.findall(r"Simulation time ([\d.]+)", peer.output)[-1])
        # SimGrid prints six decimals.
        if not math.isclose(ours.result("simulated_time"), theirs, rel_tol=AGREEMENT, abs_tol=1e-6):
            sys.exit(f"{pattern}: we predict {ours.result('simulated_time')} s and SimGrid {theirs} s")
        if pattern == "halo":
            self.curves.setdefault("SimGrid", {})[ranks] = peer.cpu / ours.result("actions")
            self.curves.setdefault("ti, flow", {})[ranks] = ours.per_action()
        return ours, peer

    def speed_row(self, pattern: str, ranks: int, steps: int, target: int, peer_rounds: int) -> float:
        ours, peer = self.beside_simgrid(pattern, ranks, steps, peer_rounds)
        ratio = peer.cpu / ours.cpu
        self.row(f"flow: `{pattern}`, {ranks} ranks, {steps} steps", cost(ours), f"SimGrid {cost(peer)}",
                 f"{ratio:.0f} times faster", f"{target}, less memory", ratio >= target and ours.memory < peer.memory)
        return ratio

    def flow(self) -> None:
        cases = [("halo", 512, 20), ("ring", 512, 100), ("wavefront", 512, 60), ("alltoall", 96, 4)]
        mean = math.prod(self.speed_row(*case, 20, min(self.rounds, 2)) for case in cases) ** (1 / len(cases))
        self.row("flow: geometric mean of those", "", "", f"{mean:.0f} times faster", "50", mean >= 50)
        ours, peer = self.beside_simgrid("ring", 2, 1, self.rounds)
        self.row("flow: start-up, 2 ranks", cost(ours), f"SimGrid {cost(peer)}", f"{ours.cpu / peer.cpu:.2f} of it",
                 "0.2", ours.cpu <= peer.cpu / 5)

    def flow_scale(self) -> None:
        self.speed_row("halo", 4096, 4, 200, 1)
        small, large = best([self.ours(self.text("halo", ranks, 20)) for ranks in (512, 32768)], min(self.rounds, 2))
        self.growth_row("flow: `halo`, 32,768 ranks", large, "512 ranks", small)
        self.curves["ti, flow"][32768] = large.per_action()

    def growth_row(self, case: str, large: Run, base: str, small: Run) -> None:
        growth = large.per_action() / small.per_action()
        self.row(case, f"{large.per_action() * 1e9:.0f} ns an action", f"{base}: {small.per_action() * 1e9:.0f} ns",
                 f"{growth:.2f} times", "3", growth <= 3)

    def loggp(self) -> None:
        folder = self.text("halo", 4096, 50)
        md5sum = Command(["md5sum", *(folder / "index.txt").read_text().split()], folder)
        one, two, peer = best([self.ours(folder, *LOGGP), self.ours(folder, *LOGGP, "--threads", "2"), md5sum],
                              self.rounds * 2)
        self.row("loggp: `halo`, 4096 ranks, 50 steps, text", cost(one), f"`md5sum` {peer.cpu * 1e3:.0f} ms",
                 f"{one.cpu / peer.cpu:.2f} times its time", "3", one.cpu <= 3 * peer.cpu)
        same = one.result("simulated_time") == two.result("simulated_time")
        self.row("loggp: the same on 2 threads, wall time", f"{two.wall * 1e3:.0f} ms",
                 f"1 thread: {one.wall * 1e3:.0f} ms", f"{one.wall / two.wall:.2f} times faster", "1.6, same bits",
                 same and one.wall >= 1.6 * two.wall)

    def replay_packed(self, ranks: int, steps: int, *options: str) -> Command:
        return Command([TI, "replay", self.packed("halo", ranks, steps), "--json", *options], self.work)

    def million(self) -> None:
        (small,) = best([self.replay_packed(4096, 50, *LOGGP)], self.rounds)
        large = self.replay_packed(1 << 20, 5, *LOGGP).run()
        self.growth_row("loggp: `halo`, 1,048,576 ranks, packed", large, "4096 ranks", small)
        self.row("loggp: its memory", f"{large.memory / MIB:.0f} MiB", "", "", "2048 MiB", large.memory <= 2048 * MIB)

    def unit(self) -> Command:
        with open(self.work / "gibibyte", "wb") as file:
            file.truncate(1 << 30)
        return Command(["md5sum", "gibibyte"], self.work)

    def units_row(self, case: str, trace: str, units: int, most_memory: int | None = None,
                  command: str = "replay", profile: str = "openmpi") -> Run:
        words = [TI, command, trace, *(profile if word == "openmpi" else word for word in REAL_CLUSTER)]
        ours, peer = best([Command(words, self.work), self.unit()], 1)
        self.row(case, cost(ours), f"a unit: {peer.cpu:.1f} s", f"{ours.cpu / peer.cpu:.2f} units",
                 f"{units}" + (f", {most_memory} MiB" if most_memory else ""),
                 ours.cpu <= units * peer.cpu and (most_memory is None or ours.memory <= most_memory * MIB))
        return ours

    def one_call(self, ranks: int, call_of: Callable[[int], str], times: int = 1) -> str:
        skew = random.Random(1)
        with open(self.work / "call.txt", "w") as file:
            print(f"# ticc-text 1 ranks={ranks} compute=nanoseconds library=openmpi complete=yes", file=file)
            for rank in range(ranks):
                steps = [f"compute {skew.randrange(SKEW_NANOSECONDS)};{call_of(rank)}" for _ in range(times)]
                for action in ";".join(["init", *steps, "finalize"]).split(";"):
                    print(rank, action, file=file)
        return "call.txt"

    def dense(self) -> None:
        def even(call: str, ranks: int, kibibytes: int, units: int, most_memory: int | None = None) -> None:
            trace = self.one_call(ranks, lambda _: f"{call} {kibibytes << 10} {kibibytes << 10} 6 6")
            self.units_row(f"`{call}` of {kibibytes} KiB, {ranks:,} ranks", trace, units, most_memory)

        def uneven(rank: int) -> str:
            lists = (counts[rank], [row[rank] for row in counts])
            return "alltoallv " + " ".join(str(n) for each in lists for n in (sum(each), *each)) + " 6 6"

        sizes = random.Random(1)
        counts = [[sizes.randrange(4096, 12288) for _ in range(1024)] for _ in range(1024)]
        even("alltoall", 1024, 64, 1)
        self.units_row("`alltoallv` of 4 to 12 KiB, 1,024 ranks", self.one_call(1024, uneven), 1)
        self.units_row("the same with `--profile mpich`", "call.txt", 1, profile="mpich")
        transpose = "alltoall 65536 65536 6 6"
        self.units_row("100 `alltoall` of 64 KiB, 1,024 ranks", self.one_call(1024, lambda _: transpose, 100), 1)
        self.units_row("`ialltoall` of 64 KiB, 1,024 ranks",
                       self.one_call(1024, lambda _: f"i{transpose} request=0;compute 1000000;wait request=0"), 1)
        self.units_row("a report on `alltoall` of 64 KiB, 4,096 ranks", self.one_call(4096, lambda _: transpose), 1,
                       command="report")
        even("alltoall", 16384, 4, 5, 1024)
        even("allgather", 16384, 64, 5, 1024)

    def steps(self) -> None:
        halo = self.packed("halo", 65536, 10_000, "--regular")
        short = self.units_row("`halo`, 65,536 ranks, 10,000 regular steps", halo, 20, 2048)
        size = (self.work / halo).stat().st_size
        self.row("its file", f"{size / 1e6:.1f} MB", "", "", "10 MB", size < 10e6)
        long = Command([TI, "replay", self.packed("halo", 65536, 1_000_000, "--regular"), *REAL_CLUSTER],
                       self.work).run()
        self.row("100 times the steps", cost(long), cost(short), f"{long.cpu / short.cpu:.2f} times", "3",
                 long.cpu <= 3 * short.cpu)

    def recorded(self) -> None:
        source = ROOT / "bench/programs/regular_halo.c"
        Command([str(ROOT / "build/bin/ticc"), "-O2", str(source), "-o", "halo"], self.work).run()
        Command([*MPIRUN, "--oversubscribe", "-n", "64", "./halo"], self.work).run()
        replay = [TI, "replay", "ti-trace", *REAL_CLUSTER]
        quick, exact = best([Command(replay, self.work), Command([*replay, "--exact"], self.work)], self.rounds)
        agree = math.isclose(quick.result("simulated_time"), exact.result("simulated_time"), rel_tol=0.005)
        self.row("a recorded halo, 64 ranks, 5,000 steps", cost(quick), f"`--exact`: {cost(exact)}",
                 f"{quick.cpu / exact.cpu:.2f} of it", "0.2", agree and quick.cpu <= exact.cpu / 5)

    def size(self) -> None:
        for pattern in gen_ti.PATTERNS:
            folder = self.text(pattern, 512, 20)
            actions = int(Command([TI, "pack", "index.txt", "-o", "packed.tip"], folder).run().output.split()[0])
            size = (folder / "packed.tip").stat().st_size / actions
            text = sum(file.stat().st_size for file in (folder / "ranks").iterdir()) / actions
            self.row(f"packed: `{pattern}`, 512 ranks, 20 steps", f"{size:.2f} B an action", f"text: {text:.1f} B", "",
                     "4 B", size < 4)
        for model in ("flow", "loggp"):
            short, long = best([self.ours(self.text("halo", 512, steps), "--model", model) for steps in (20, 200)], 1)
            self.row(f"{model}: memory, `halo`, 200 steps", f"{long.memory / MIB:.1f} MiB",
                     f"20 steps: {short.memory / MIB:.1f} MiB", f"{long.memory / short.memory:.2f} times", "1.05",
                     long.memory <= 1.05 * short.memory)
        many = self.ours(self.text("ring", 10000, 4))
        many.open_files = 1024
        run = many.run()
        self.row("flow: 10,000 files, `ulimit -n 1024`", cost(run), "", "", "replays", run.result("ranks") == 10000)

    def check(self) -> None:
        for pattern, ranks, steps in (("halo", 512, 100), ("wavefront", 512, 200), ("alltoall", 96, 20)):
            folder = self.text(pattern, ranks, steps)
            check, replay = best([Command([TI, "check", "index.txt"], folder), self.ours(folder)], self.rounds)
            self.row(f"check: `{pattern}`, {ranks} ranks, {steps} steps", cost(check), f"flow replay {cost(replay)}",
                     f"{check.cpu / replay.cpu:.2f} times its time", "3", check.cpu <= 3 * replay.cpu)

    def plot(self, path: Path) -> None:
        import matplotlib.pyplot as pyplot  # type: ignore[import]

        self.beside_simgrid("halo", 64, 50, 1)
        for ranks in (1 << power for power in (6, 9, 12, 15, 18, 20)):
            steps = max(3, 200000 // ranks)
            self.curves.setdefault("ti, loggp", {})[ranks] = self.replay_packed(ranks, steps, *LOGGP).run().per_action()
        pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "ticc"})
        figure, axes = pyplot.subplots(figsize=(6.4, 3.8), layout="tight")
        for (name, curve), marker in zip(self.curves.items(), "so^"):
            axes.loglog(sorted(curve), [curve[ranks] * 1e6 for ranks in sorted(curve)], marker=marker, label=name)
        axes.set(xlabel="ranks", ylabel="CPU microseconds an action", title="The cost of replaying halo")
        axes.grid(alpha=0.3)
        axes.legend()
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def cost(run: Run) -> str:
    seconds = f"{run.cpu:.1f} s" if run.cpu >= 1 else f"{run.cpu * 1e3:.0f} ms"
    return f"{seconds}, {run.memory / MIB:.0f} MiB"


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (Bench.flow, Bench.flow_scale, Bench.loggp, Bench.million, Bench.dense,
                                     Bench.steps, Bench.recorded, Bench.size, Bench.check)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part; may be repeated")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each short case")
    parser.add_argument("--work", type=Path, help="keep the generated traces here, for the next run")
    parser.add_argument("--plot", type=Path, help="also plot the cost of an action against ranks, as SVG")
    args = parser.parse_args()
    subprocess.run([ROOT / "scripts/install-packages", "bench"], check=True)
    if not Path(TI).exists():
        subprocess.run([ROOT / "scripts/build"], check=True)

    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((args.work or Path(scratch)).resolve(), args.rounds)
        bench.work.mkdir(parents=True, exist_ok=True)
        print("| case | ti | beside | figure | target | holds |\n|---|---|---|---|---|---|")
        for name in args.only or PARTS:
            PARTS[name](bench)
        if args.plot:
            bench.plot(args.plot)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
