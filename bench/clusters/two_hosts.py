#!/usr/bin/python3
"""Two-level collectives and overlap, predicted and then run for real on two hosts of several ranks each.

The program is recorded on one host, and the platform is calibrated on the two. Needs root and two idle cores.
"""

import argparse
import itertools
import json
import os
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile

HERE = pathlib.Path(__file__).resolve().parent
TARGET = 0.15


def run(*command: str) -> str:
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def run_for_real(command: list[str]) -> str:
    """Over TCP, MPICH often hangs in MPI_Finalize, by when it has printed its times."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as job:
        assert job.stdout is not None
        output = "".join(itertools.takewhile(lambda line: line != "done\n", job.stdout))
        job.kill()
    if "phase" not in output:
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    return output


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=pathlib.Path, help="of Open MPI 5 or MPICH: it has bin/mpirun, include and lib")
    parser.add_argument("--ranks", type=int, default=4, help="on each host")
    parser.add_argument("--rate", default="100mbit")
    parser.add_argument("--repeats", type=int, default=3, help="real runs, of which the median counts")
    parser.add_argument("--keep", type=pathlib.Path, help="a folder of measurements, for later runs")
    arguments = parser.parse_args()
    prefix = arguments.prefix.resolve()
    mpirun = str(prefix / "bin/mpirun")
    two_hosts = [str(HERE / "two-hosts"), arguments.rate, mpirun]
    os.environ["PATH"] = f"{HERE.parents[1] / 'build/bin'}:{os.environ['PATH']}"
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMPI_MCA_pml="ob1",
                      OMPI_MCA_btl="self,vader", OMPI_MCA_mpi_yield_when_idle="1",
                      PRTE_MCA_rmaps_default_mapping_policy=":oversubscribe",
                      LD_LIBRARY_PATH=str(prefix / "lib"))
    # MPICH's ranks give up their core only so.
    os.environ.update(MPIR_CVAR_CH4_PROGRESS_THROTTLE="1", MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT="8",
                      MPIR_CVAR_POLLS_BEFORE_YIELD="1", MPIR_CVAR_POSIX_POLL_FREQUENCY="1")

    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or pathlib.Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        os.chdir(folder)
        program = str(folder / "phases")
        run("cc", "-O2", "-I", str(prefix / "include"), str(HERE / "phases.c"), "-L", str(prefix / "lib"), "-lmpi",
            "-o", program)
        if not os.path.exists("trace"):
            run("ti", "record", "-o", "trace", "--", mpirun, "-n", str(2 * arguments.ranks), program)
        if not os.path.exists("platform.xml"):
            print(run("ti", "calibrate", "--seconds", "10", "-o", "platform.xml", "--", *two_hosts,
                      str(arguments.ranks)), file=sys.stderr)
        real: dict[tuple[str, str], list[float]] = {}
        for number in range(arguments.repeats):
            if not (log := pathlib.Path(f"real-{number}.txt")).exists():
                log.write_text(run_for_real([*two_hosts, str(arguments.ranks), program]))
            for phase, name, seconds in re.findall(r"phase (\d+) (\w+) (\S+)", log.read_text()):
                real.setdefault((phase, name), []).append(float(seconds))
        # While any rank computes, this program's others wait asleep, and calibration's do not.
        replay = ["ti", "replay", "trace", "--platform", "platform.xml", "--ranks-per-node", str(arguments.ranks),
                  "--cfg=ti/waiting-holds-core:no", "--json"]
        errors = []
        print("| phase | real (s) | predicted (s) | error |")
        for (phase, name), times in real.items():
            predicted = json.loads(run(*replay, "--phase", phase))["simulated_time"]
            errors.append(predicted / statistics.median(times) - 1)
            print(f"| {name} | {statistics.median(times):.2f} | {predicted:.2f} | {errors[-1]:+.0%} |")
    worst = max(abs(error) for error in errors)
    print(f"The worst error is {worst:.0%}, and the target {TARGET:.0%}.")
    return int(worst > TARGET)


if __name__ == "__main__":
    sys.exit(main())
