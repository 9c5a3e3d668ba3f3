#!/usr/bin/python3
"""How close predictions come to the collectives that were measured on real clusters.

Each machine's platform is fitted by `ti calibrate --from`. Each measurement then becomes a trace of what its benchmark
times: one collective after a barrier. DATA holds the measurements; docs/accuracy.md says where they are published.
"""

import argparse
import dataclasses
import functools
import json
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile

from machines import Case, Machine, all_machines

ROOT = pathlib.Path(__file__).resolve().parents[2]

# Which machines, the most median error, and the least share within a factor of two.
TARGETS = [("AlaSKA", 0.15, 0.95), ("Leonardo March", 0.15, 0.90), ("Google|ARCHER2", 0.30, 0.80)]


@dataclasses.dataclass
class Result:
    machine: str
    case: Case
    measured: float
    predicted: float

    @property
    def ratio(self) -> float:
        return self.predicted / self.measured


def run(command: list[str]) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command[:2])} failed:\n{done.stderr}")
    return done.stdout


def trace_text(case: Case) -> str:
    """Reductions are of 4-byte elements."""
    call = {"allreduce": f"allreduce {case.size // 4} 0 1",
            "reduce_scatter": f"reducescatter {f'{case.size // 4} ' * case.ranks}0 1"
            }.get(case.collective, f"{case.collective} {case.size} {case.size} 6 6")
    return f"# ticc-text 1 ranks={case.ranks} compute=flops\n" + "".join(
        f"{rank} barrier\n{rank} phase 1\n{rank} {call}\n" for rank in range(case.ranks))


def judge(machine: Machine, ti: str, scratch: pathlib.Path, extra: list[str]) -> list[Result]:
    platform, trace = scratch / "platform.xml", scratch / "trace.txt"
    print(f"== {machine.name}", run([ti, "calibrate", "-o", str(platform), *machine.fit]), sep="\n", file=sys.stderr)

    @functools.cache
    def predict(case: Case) -> float:
        trace.write_text(trace_text(case))
        algorithm = ["--algorithm", f"{case.collective}:{case.algorithm}"] if case.algorithm else []
        answer = json.loads(run([ti, "replay", str(trace), "--platform", str(platform), "--phase", "1", "--json",
                                 *machine.replay, *algorithm, *extra]))
        return float(answer["simulated_time"] if machine.slowest_rank
                     else answer["compute"] + answer["transfer"] + answer["waiting"])

    return [Result(machine.name + case.campaign, case, seconds, predict(case)) for case, seconds in machine.points]


def median_error(results: list[Result]) -> float:
    return statistics.median(abs(result.ratio - 1) for result in results)


def within_two(results: list[Result]) -> float:
    return statistics.mean(0.5 <= result.ratio <= 2 for result in results)


def summary(name: str, results: list[Result]) -> str:
    ratios = [result.ratio for result in results]
    return (f"| {name} | {len(results)} | {median_error(results):.0%} | {within_two(results):.0%} "
            f"| {min(ratios):.2f}, {statistics.median(ratios):.2f}, {max(ratios):.2f} |")


def print_series(results: list[Result]) -> None:
    series: dict[str, list[str]] = {}
    for result in results:
        name = f"{result.machine} {result.case.collective} {result.case.ranks} {result.case.algorithm}"
        series.setdefault(name, []).append(f"{result.case.size}:{result.ratio:.2f}")
    for name, ratios in series.items():
        print(name, *ratios)


def plot(results: list[Result], path: pathlib.Path) -> None:
    import matplotlib.pyplot as pyplot  # type: ignore[import]
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": ""})
    figure, axes = pyplot.subplots(figsize=(6.4, 6), layout="constrained")
    ends = [min(result.measured for result in results) / 2, max(result.measured for result in results) * 2]
    axes.fill_between(ends, [end / 2 for end in ends], [end * 2 for end in ends], color="0.9", label="within 2 times")
    axes.plot(ends, ends, color="0.6", linewidth=0.8)
    for machine in reversed(dict.fromkeys(result.machine for result in results)):
        own = [result for result in results if result.machine == machine]
        axes.plot([result.measured for result in own], [result.predicted for result in own], ".",
                  markersize=4, label=machine)
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends, xlabel="measured time (s)", ylabel="predicted time (s)")
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=pathlib.Path, metavar="DATA")
    parser.add_argument("--machines", default="", help="only those whose name matches this pattern")
    parser.add_argument("--most-ranks", type=int, default=16384)
    parser.add_argument("--most-dense-ranks", type=int, default=512,
                        help="the same for ARCHER2's allgather and alltoall, whose messages go with the ranks' square")
    parser.add_argument("--series", action="store_true", help="also print each ratio of predicted to measured time")
    parser.add_argument("--plot", type=pathlib.Path, help="write an SVG of predicted against measured time")
    parser.add_argument("--ti", default=str(ROOT / "build/bin/ti"))
    parser.add_argument("--replay-options", default="", help="as in --replay-options='--model loggp'")
    arguments = parser.parse_args()

    results = []
    with tempfile.TemporaryDirectory() as scratch:
        for machine in all_machines(arguments.data, pathlib.Path(scratch)):
            dense = arguments.most_dense_ranks if machine.name == "ARCHER2" else arguments.most_ranks
            machine.points = [(case, seconds) for case, seconds in machine.points
                              if case.ranks <= arguments.most_ranks
                              and (case.collective == "allreduce" or case.ranks <= dense)]
            if machine.points and re.search(arguments.machines, machine.name):
                results += judge(machine, arguments.ti, pathlib.Path(scratch), arguments.replay_options.split())
    if not results:
        sys.exit("no measurement is left")
    if arguments.series:
        print_series(results)
    print("| machine | measurements | median error | within 2 times | predicted over measured: least, median, most |")
    for name in dict.fromkeys(result.machine for result in results):
        print(summary(name, [result for result in results if result.machine == name]))
    print(summary("all", results))
    missed = False
    for pattern, error, share in TARGETS:
        if own := [result for result in results if re.search(pattern, result.machine)]:
            met = median_error(own) <= error and within_two(own) >= share
            print(f"{pattern.replace('|', ' and ')}: {median_error(own):.1%} and {within_two(own):.1%}; "
                  f"the target of {error:.0%} and {share:.0%} is {'met' if met else 'missed'}")
            missed |= not met
    if arguments.plot:
        plot(results, arguments.plot)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
