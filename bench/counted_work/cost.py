#!/usr/bin/python3
"""What counting costs, how even the rate of counted work is, and whether predictions repeat.

Each program is built by ticc with and without counting, and the two run at the same time on one core,
so that both meet the same load. The cost is the median ratio of their compute times.
Exits 1 if a target is missed.
"""

import argparse
import concurrent.futures
import json
import os
import pathlib
import shutil
import statistics
import subprocess
import sys
import tempfile

HERE = pathlib.Path(__file__).resolve().parent
OWN = HERE.parent / "accuracy/programs"
SUNDIALS = pathlib.Path("/usr/share/doc/libsundials-dev/examples")
COST_TARGET = 0.05
BY_WORK = ["--compute", "work", "--work-rate", "1e9"]
BY_TIME = ["--compute", "time"]

# The source, the libraries and the arguments.
PROGRAMS: dict[str, tuple[pathlib.Path, str, str]] = {
    "stencil": (OWN / "stencil.c", "", ""),
    "kmeans": (OWN / "kmeans.c", "", ""),
    "transpose": (OWN / "transpose.c", "", ""),
    "wavefront": (OWN / "wavefront.c", "", ""),
    "sparse": (HERE / "sparse.c", "", ""),
    "sundials-heat": (SUNDIALS / "cvode/CXX_parallel/cv_heat2D_p.cpp",
                      "-lsundials_cvode -lsundials_nvecparallel", "--np 1 1 --mesh 96 96 --tf 0.05"),
    "sort": (HERE / "sort.cpp", "", ""),
}


def run(*words: str) -> str:
    done = subprocess.run(words, capture_output=True, text=True, timeout=900)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def build(source: pathlib.Path, output: str, *flags: str) -> None:
    run("ticxx" if source.suffix == ".cpp" else "ticc", "-O2", "-w", str(source), "-o", output, *flags, "-lm")


def record(launcher: str, program: str, arguments: str = "") -> None:
    shutil.rmtree(f"{program}-trace", ignore_errors=True)
    # Two launchers that start at once would race to make one session folder.
    with tempfile.TemporaryDirectory() as session:
        run("env", f"TI_TRACE={program}-trace", f"TMPDIR={session}", *launcher.split(), f"./{program}",
            *arguments.split())


def predict(trace: str, key: str, *options: str) -> float:
    return float(json.loads(run("ti", "replay", trace, "--json", *options))[key])


def measure_cost(name: str, repeats: int) -> float:
    source, libraries, arguments = PROGRAMS[name]
    build(source, "plain", "--ti-no-count-work", *libraries.split())
    build(source, "counting", *libraries.split())
    launcher = f"taskset -c {min(os.sched_getaffinity(0))} mpirun.openmpi --bind-to none -n 1"
    costs, rates = [], []
    for _ in range(repeats):
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            list(pool.map(lambda program: record(launcher, program, arguments), ["plain", "counting"]))
        seconds = predict("counting-trace", "compute", *BY_TIME)
        costs.append(seconds / predict("plain-trace", "compute", *BY_TIME) - 1)
        billions = predict("counting-trace", "compute", *BY_WORK)
        timed = billions * predict("counting-trace", "timed_compute_share", *BY_WORK)
        rates.append((billions - timed) / (seconds - timed))
    low, cost, high = statistics.quantiles(costs, n=4)
    print(f"| {name} | {cost:+.1%} | {low:+.1%} to {high:+.1%} | {statistics.median(rates):.1f} | "
          f"{timed / seconds:.0%} |", flush=True)
    return cost


def predictions_repeat(ranks: int) -> bool:
    build(pathlib.Path("/usr/share/doc/mpich/examples/cpi.c"), "counting", "--ti-count-work")
    by_work, by_time = [], []
    for _ in range(2):
        record(f"mpirun.openmpi -n {ranks} --oversubscribe", "counting")
        by_work.append(predict("counting-trace", "simulated_time", *BY_WORK))
        by_time.append(predict("counting-trace", "simulated_time", *BY_TIME))
    print(f"Two recordings of {ranks} ranks on {os.cpu_count()} cores predict {by_work} s by work, "
          f"and {by_time} s by time.")
    return by_work[0] == by_work[1] and by_time[0] != by_time[1]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9, help="pairs of runs; 0 leaves the costs out")
    parser.add_argument("--ranks", type=int, default=256, help="for the two recordings; 0 leaves them out")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{HERE.parents[1] / 'build/bin'}:{os.environ['PATH']}"
    os.environ.update(TICC_MPI="openmpi", OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,vader",
                      OMPI_MCA_oob_tcp_if_include="lo", OMPI_ALLOW_RUN_AS_ROOT="1",
                      OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    met = True
    with tempfile.TemporaryDirectory(prefix="counted-work-") as folder:
        os.chdir(folder)
        if arguments.repeats > 1:
            print("| program | cost | quartiles | operations a ns | timed instead |")
            print("|---|--:|--:|--:|--:|")
            costs = [measure_cost(name, arguments.repeats) for name in PROGRAMS]
            print(f"The median cost is {statistics.median(costs):+.1%}; the target is {COST_TARGET:.0%}.")
            met = statistics.median(costs) < COST_TARGET
        if arguments.ranks > 0:
            met = predictions_repeat(arguments.ranks) and met
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
