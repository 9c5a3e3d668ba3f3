"""The machines that the accuracy benchmark predicts for, and how a program runs on one."""

import dataclasses
import pathlib
import re
import shutil
import subprocess
import sys

from programs import HERE, Program, compile_program


@dataclasses.dataclass(frozen=True)
class Target:
    name: str
    ranks: int
    launcher: list[str]

    @property
    def stem(self) -> str:
        return re.sub(r"\W+", "-", self.name)


def shared_memory(ranks: int) -> Target:
    return Target("shared memory", ranks, ["mpirun.openmpi", "-n", str(ranks), "--oversubscribe"])


TARGETS = [
    shared_memory(2),
    *(Target(f"{rate} Mbit/s", 2, [str(HERE / "slow-network"), f"{rate}mbit", "mpirun.openmpi", "-n", "2"])
      for rate in (500, 200, 50)),
    Target("four hosts", 4, [str(HERE / "four-hosts"), "100mbit"]),
]


def run(command: list[str], stdin: str = "") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def run_program(target: Target, program: Program, trace: str = "") -> float:
    """The seconds from MPI_Init to MPI_Finalize. The run is recorded only if `trace` names a folder."""
    timer = compile_program(HERE / "span.c", pathlib.Path.cwd(), "-shared", "-fPIC")
    span = pathlib.Path("span.txt").resolve()
    span.unlink(missing_ok=True)
    if trace:
        shutil.rmtree(trace, ignore_errors=True)  # From a run that was interrupted.
    recorder = ["ti", "record", "-o", trace, "--"] if trace else []
    timed = ["sh", "-c", f'TI_SPAN={span} LD_PRELOAD="{timer} $LD_PRELOAD" exec "$@"', "sh"]
    run([*recorder, *target.launcher, *timed, *program.command_for(target.ranks)], program.stdin)
    starts, ends = zip(*(map(float, line.split()) for line in span.read_text().splitlines()))
    return float(max(ends) - max(starts))


def calibrate(target: Target, number: int, seconds: str) -> str:
    """The platform is always fitted anew, from the kept measurements if there are any."""
    platform, raw = f"{target.stem}-{number}.xml", pathlib.Path(f"{target.stem}-{number}.measured")
    keeping = ["sh", "-c", '"$@" > "$0.part" && mv "$0.part" "$0" && cat "$0"', str(raw), *target.launcher]
    launcher = ["sh", "-c", 'cat "$0"', str(raw)] if raw.exists() else keeping
    print(f"== {target.name}", run(["ti", "calibrate", "-o", platform, "--seconds", seconds, "--", *launcher]),
          sep="\n", file=sys.stderr)
    return platform
