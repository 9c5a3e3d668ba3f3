#!/usr/bin/python3
"""How close predictions come to real runs.

A trial is what a user does: calibrate the target, record the program once over shared memory, and replay. Then the
program runs on the target for real. Needs root, two idle cores and about twenty minutes.

A virtual machine's cores and timers slow down whenever a neighbour is busy, and no prediction can know when. So each
case gets several trials, minutes apart, and its error is their median. The summary also gives that of single trials.

With --keep, the recordings, the calibration benchmark's output and the real times stay in a folder, and a
later run measures only what is missing there. So a changed model can be judged again on a busy machine.
"""

import argparse
import json
import os
import pathlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile

from programs import HERE, Program, build_patterns, build_programs
from results import Result, Trial, plot, summary, table
from targets import TARGETS, Target, calibrate, run, run_program, shared_memory

MEDIAN_TARGET = 0.03
WORST_TARGET = 0.10


def replay(trace: str, *options: str) -> tuple[float, float]:
    """The predicted time, and the mean compute."""
    prediction, _ = json.JSONDecoder().raw_decode(run(["ti", "replay", trace, "--json", *options]))
    return prediction["simulated_time"], prediction["compute"]


def simgrid_seconds(trace: str, platform: str, ranks: int) -> float | None:
    if not os.path.exists(f"{trace}-text"):
        run(["ti", "export", trace, "--format", "simgrid", "-o", f"{trace}-text"])
    has_network = "<cluster" in pathlib.Path(platform).read_text()
    hosts = [f"node-{rank if has_network else 0}" for rank in range(ranks)]
    pathlib.Path("hosts.txt").write_text("\n".join(hosts) + "\n")
    command = ["smpirun", "-replay", "index.txt", "-np", str(ranks), "-platform", f"../{platform}",
               "-hostfile", "../hosts.txt"]
    done = subprocess.run(command, cwd=f"{trace}-text", capture_output=True, text=True)
    times = re.findall(r"Simulation time ([\d.]+)", done.stderr)
    return float(times[-1]) if times and done.returncode == 0 else None


class Case:
    """One program on one target."""

    def __init__(self, target: Target, program: Program) -> None:
        self.target, self.program = target, program
        self.name = f"{program.name}-{target.stem}"
        self.times = pathlib.Path(f"{self.name}.times")

    def real(self) -> list[float]:
        return [float(word) for word in self.times.read_text().split()] if self.times.exists() else []

    def ensure_trial(self, number: int) -> None:
        if number < len(self.real()):
            return
        run_program(shared_memory(self.target.ranks), self.program, f"{self.name}-{number}")
        seconds = run_program(self.target, self.program)
        with self.times.open("a") as times:
            print(seconds, file=times)

    def judge(self, platforms: list[str]) -> Result:
        trials = []
        for number, (platform, real) in enumerate(zip(platforms, self.real())):
            trace = f"{self.name}-{number}"
            seconds, compute = replay(trace, "--platform", platform)
            trials.append(Trial(real, seconds, compute, simgrid_seconds(trace, platform, self.target.ranks)))
        return Result(self.target.name, self.program.name, trials)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", default="", help="only those whose name matches this pattern")
    parser.add_argument("--programs", default="", help="likewise")
    parser.add_argument("--patterns", action="store_true", help="patterns that fill every link, in place of programs")
    parser.add_argument("--repeats", type=int, default=9, help="the trials of one case")
    parser.add_argument("--seconds", default="10", help="for each calibration")
    parser.add_argument("--plot", type=pathlib.Path, help="write an SVG of predicted against real time")
    parser.add_argument("--keep", type=pathlib.Path, help="a folder of measurements, for later runs")
    arguments = parser.parse_args()
    plot_path = arguments.plot and arguments.plot.resolve()

    os.environ["PATH"] = f"{HERE.parents[1] / 'build/bin'}:{os.environ['PATH']}"
    os.environ.update(OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,vader", OMPI_MCA_oob_tcp_if_include="lo",
                      OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMP_NUM_THREADS="1")
    folder = (arguments.keep or pathlib.Path(tempfile.mkdtemp(prefix="accuracy-"))).resolve()
    folder.mkdir(exist_ok=True)
    os.chdir(folder)
    build = build_patterns if arguments.patterns else build_programs
    programs = [program for program in build(folder) if re.search(arguments.programs, program.name)]
    targets = [target for target in TARGETS if re.search(arguments.targets, target.name)]
    platforms: dict[str, list[str]] = {target.name: [] for target in targets}
    for number in range(arguments.repeats):
        for target in targets:
            platforms[target.name].append(calibrate(target, number, arguments.seconds))
            for program in programs:
                Case(target, program).ensure_trial(number)
    results = [Case(target, program).judge(platforms[target.name]) for target in targets for program in programs]
    if not arguments.keep:
        shutil.rmtree(folder)

    print(table(results), summary(results), sep="\n\n")
    print(f"The targets are {MEDIAN_TARGET:.0%} and {WORST_TARGET:.0%}.")
    if plot_path:
        plot_path.write_text(plot(results))
    errors = [abs(result.error()) for result in results]
    return int(statistics.median(errors) > MEDIAN_TARGET or max(errors) > WORST_TARGET)


if __name__ == "__main__":
    sys.exit(main())
