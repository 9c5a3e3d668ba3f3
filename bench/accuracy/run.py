#!/usr/bin/python3
"""How close predictions come to real runs.

Each program is recorded once over shared memory. Each target is calibrated, the recording is replayed on that
platform, and then the program runs on the target for real. Needs root, two idle cores and about ten minutes.

With --keep, the recordings, the calibration benchmark's output and the real times stay in a folder, and a
later run measures only what is missing there. So a changed model can be judged again on a busy machine.
"""

import argparse
import dataclasses
import json
import os
import pathlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile

from programs import HERE, Program, build_programs, compile_program
from results import Result, plot, summary, table

MEDIAN_TARGET = 0.03
WORST_TARGET = 0.10


@dataclasses.dataclass(frozen=True)
class Target:
    name: str
    ranks: int
    launcher: list[str]

    @property
    def stem(self) -> str:
        return re.sub(r"\W+", "-", self.name)


def shared_memory(ranks: int) -> list[str]:
    return ["mpirun.openmpi", "-n", str(ranks), "--oversubscribe"]


TARGETS = [
    Target("shared memory", 2, shared_memory(2)),
    *(Target(f"{rate} Mbit/s", 2, [str(HERE / "slow-network"), f"{rate}mbit", "mpirun.openmpi", "-n", "2"])
      for rate in (500, 200, 50)),
    Target("four hosts", 4, [str(HERE / "four-hosts"), "100mbit"]),
]


def run(command: list[str], stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def real_seconds(target: Target, program: Program, timer: str) -> float:
    span = pathlib.Path("span.txt").resolve()
    span.unlink(missing_ok=True)
    timed = ["env", f"LD_PRELOAD={timer}", f"TI_SPAN={span}", *program.command_for(target.ranks)]
    run([*target.launcher, *timed], program.stdin)
    starts, ends = zip(*(map(float, line.split()) for line in span.read_text().splitlines()))
    return float(max(ends) - max(starts))


def record(program: Program, ranks: int) -> str:
    trace = f"{program.name}-{ranks}"
    if not os.path.exists(f"{trace}-text"):
        command = [*shared_memory(ranks), *program.command_for(ranks)]
        run(["ti", "record", "-o", trace, "--", *command], program.stdin)
        run(["ti", "export", trace, "--format", "simgrid", "-o", f"{trace}-text"])
    return trace


def simgrid_seconds(trace: str, platform: str, ranks: int) -> float | None:
    has_network = "<cluster" in pathlib.Path(platform).read_text()
    hosts = [f"node-{rank if has_network else 0}" for rank in range(ranks)]
    pathlib.Path("hosts.txt").write_text("\n".join(hosts) + "\n")
    command = ["smpirun", "-replay", "index.txt", "-np", str(ranks), "-platform", f"../{platform}",
               "-hostfile", "../hosts.txt"]
    done = subprocess.run(command, cwd=f"{trace}-text", capture_output=True, text=True)
    times = re.findall(r"Simulation time ([\d.]+)", done.stderr)
    return float(times[-1]) if times and done.returncode == 0 else None


def calibrate(target: Target, seconds: list[str]) -> str:
    """The platform is always fitted anew, from the kept measurements if there are any."""
    platform, raw = f"{target.stem}.xml", f"{target.stem}.measured"
    measuring = ["sh", "-c", '"$@" > "$0.part" && mv "$0.part" "$0" && cat "$0"', raw, *target.launcher]
    launcher = ["sh", "-c", 'cat "$0"', raw] if os.path.exists(raw) else measuring
    print(f"== {target.name}", run(["ti", "calibrate", "-o", platform, *seconds, "--", *launcher]),
          sep="\n", file=sys.stderr)
    return platform


def real_times(target: Target, programs: list[Program], repeats: int) -> dict[str, list[float]]:
    kept = pathlib.Path(f"{target.stem}.real.json")
    times: dict[str, list[float]] = json.loads(kept.read_text()) if kept.exists() else {}
    timer = compile_program(HERE / "span.c", pathlib.Path.cwd(), "-shared", "-fPIC")
    # The repeats of one program lie apart, so that one disturbance does not spoil them all.
    for repeat in range(repeats):
        for program in programs:
            if len(times.setdefault(program.name, [])) <= repeat:
                times[program.name].append(real_seconds(target, program, timer))
                kept.write_text(json.dumps(times))
    return times


def measure(target: Target, programs: list[Program], repeats: int, seconds: list[str]) -> list[Result]:
    traces = [record(program, target.ranks) for program in programs]
    platform = calibrate(target, seconds)
    real = real_times(target, programs, repeats)
    results = []
    for program, trace in zip(programs, traces):
        output = run(["ti", "replay", trace, "--platform", platform, "--json"])
        prediction, _ = json.JSONDecoder().raw_decode(output)
        results.append(Result(target.name, program.name, prediction["simulated_time"],
                              prediction["compute"] / prediction["simulated_time"],
                              simgrid_seconds(trace, platform, target.ranks), real[program.name]))
    return results


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", default="", help="only those whose name matches this pattern")
    parser.add_argument("--programs", default="", help="likewise")
    parser.add_argument("--repeats", type=int, default=3, help="real runs of each program on each target")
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
    seconds = ["--seconds", arguments.seconds] if arguments.seconds else []
    results = [result for target in TARGETS if re.search(arguments.targets, target.name)
               for result in measure(target, programs, arguments.repeats, seconds)]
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
