#!/usr/bin/python3
"""How close predictions come to real runs.

Each program is recorded over shared memory. Each target is calibrated, the recording is replayed on that
platform, and the program runs on the target for real. Needs root, two idle cores and about twenty minutes.

A virtual machine's cores slow down whenever a neighbour is busy, and no prediction can know when. So the one
recording that is used for all targets is the shortest out of several, and the real time is
that of the fastest run. The summary also gives the errors without that care.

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

from programs import HERE, Program, build_programs
from results import Result, plot, summary, table
from samples import Series, gather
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

    def __init__(self, target: Target, program: Program, most: int) -> None:
        self.target, self.program = target, program
        name = f"{program.name}-{target.stem}"
        self.recordings = Series(f"{program.name}-{target.ranks}", self.record, most)
        self.real = Series(name, lambda _: run_program(target, program), most)
        # A trace of a run on the target has that run's very compute, so it leaves only the network's error.
        self.traced = Series(f"{name}-traced", lambda n: run_program(target, program, f"{name}-traced-{n}"),
                             min(most, 3))

    def record(self, number: int) -> float:
        trace = f"{self.recordings.name}-{number}"
        run_program(shared_memory(self.target.ranks), self.program, trace)
        return replay(trace)[0]

    def judge(self, platform: str) -> Result:
        lengths = self.recordings.samples()
        trace = f"{self.recordings.name}-{lengths.index(min(lengths))}"
        seconds, compute = replay(trace, "--platform", platform)
        own_errors = [replay(f"{self.traced.name}-{number}", "--platform", platform)[0] / real - 1
                      for number, real in enumerate(self.traced.samples())]
        return Result(self.target.name, self.program.name, self.real.samples(), seconds, compute / seconds,
                      simgrid_seconds(trace, platform, self.target.ranks),
                      replay(f"{self.recordings.name}-0", "--platform", platform)[0],
                      statistics.median(own_errors))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", default="", help="only those whose name matches this pattern")
    parser.add_argument("--programs", default="", help="likewise")
    parser.add_argument("--repeats", type=int, default=30, help="the most runs or recordings of one case")
    parser.add_argument("--seconds", help="for each calibration (default: that of ti calibrate)")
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
    programs = [program for program in build_programs(folder) if re.search(arguments.programs, program.name)]
    targets = [target for target in TARGETS if re.search(arguments.targets, target.name)]
    options = ["--seconds", arguments.seconds] if arguments.seconds else []
    platforms = {target.name: calibrate(target, options) for target in targets}
    cases = [Case(target, program, arguments.repeats) for target in targets for program in programs]
    gather([series for case in cases for series in (case.recordings, case.real, case.traced)])
    results = [case.judge(platforms[case.target.name]) for case in cases]
    if not arguments.keep:
        shutil.rmtree(folder)

    print(table(results), summary(results), sep="\n\n")
    print(f"The targets are {MEDIAN_TARGET:.0%} and {WORST_TARGET:.0%}.")
    if plot_path:
        plot_path.write_text(plot(results))
    errors = [abs(result.error(result.predicted)) for result in results]
    return int(statistics.median(errors) > MEDIAN_TARGET or max(errors) > WORST_TARGET)


if __name__ == "__main__":
    sys.exit(main())
