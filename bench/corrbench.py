#!/usr/bin/python3
"""Score the wrappers' warnings and `ti check` on MPI-CorrBench (https://github.com/tudasc/MPI-Corrbench).

Each of its small programs is compiled, run on two ranks and checked. A wrong program is found if it gets a warning of
ours or an error; notes do not count. Exits 1 if too few are found, or if a correct program gets either.
"""

import argparse
import concurrent.futures
import dataclasses
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parent.parent
TARGET = 250
GROUPS = ["pt2pt", "coll", "rma", "usertypes"]

# Programs that the suite files as correct, with the faults that they have all the same, as read in the source.
FAULTS = {
    # Its tasks call MPI_Barrier and MPI_Bcast on one communicator in any order, which in some runs differs by rank.
    "openmp/ordering/correct/two_collectives_4.c": ["collective-mismatch", "refused-call"],
    # Each of rank 0's two threads makes both tasks, so it broadcasts four times, and rank 1 twice.
    "openmp/ordering/correct/two_collectives_5.c": ["collective-mismatch"],
    # has_error_manifested calls MPI_Comm_rank after MPI_Finalize, and MPI aborts the run.
    "openmp/ordering/correct/request_reuse.c": ["refused-call"],
}


@dataclasses.dataclass
class Program:
    source: pathlib.Path
    name: str
    group: str
    is_wrong: bool


@dataclasses.dataclass
class Verdict:
    warnings: list[str]
    errors: list[str]
    ended: str  # "well", "badly", "never" or "unbuilt"

    def found(self) -> list[str]:
        return sorted({*self.warnings, *self.errors})


def programs(suite: pathlib.Path) -> list[Program]:
    found = []
    for source in sorted(suite.rglob("*.c")):
        name = source.relative_to(suite)
        group = next((part for part in name.parts if part in GROUPS), "usertypes")
        if "correct" in name.parts:
            found.append(Program(source, str(name), "openmp" if "openmp" in name.parts else group, False))
        elif "openmp" not in name.parts:  # Their faults are races, which no trace shows.
            found.append(Program(source, str(name), group, True))
    return found


def examine(program: Program, suite: pathlib.Path, folder: pathlib.Path, arguments: argparse.Namespace) -> Verdict:
    def run(*words: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              errors="replace")

    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    flags = ["-fopenmp", f"-I{suite}/openmp"] if program.group == "openmp" else []
    built = run("ticc", "-Wno-implicit-function-declaration", "-Wno-int-conversion", f"-I{suite}/correct/include",
                *flags, str(program.source), "-o", "program", "-lm")
    warnings = re.findall(r"\[-W(ti-[a-z-]+)\]", built.stderr)
    if built.returncode != 0:
        return Verdict(warnings, [], "unbuilt")
    # Most hangs show within the first limit. On a busy machine a run may not even have started by then.
    for seconds in [arguments.hang, 5 * arguments.hang] if program.is_wrong else [120]:
        shutil.rmtree(folder / "ti-trace", ignore_errors=True)
        ran = run("timeout", "-k", "5", str(seconds), f"mpirun.{arguments.mpi}", "-n", "2", "./program")
        checked = run("ti", "check", "ti-trace", "--json")
        (folder / "log").write_text(built.stderr + ran.stdout[-5000:] + ran.stderr[-5000:] + checked.stderr)
        findings = json.loads(checked.stdout)["findings"] if checked.stdout else []
        verdict = Verdict(warnings, [finding["check"] for finding in findings if finding["severity"] == "error"],
                          {0: "well", 124: "never", 137: "never"}.get(ran.returncode, "badly"))
        if verdict.errors or verdict.ended != "never":
            break
    return verdict


def verdict_of(program: Program, suite: pathlib.Path, work: pathlib.Path, arguments: argparse.Namespace) -> Verdict:
    folder = work / program.name
    kept = folder / "verdict.json"
    if kept.exists():
        verdict = Verdict(**json.loads(kept.read_text()))
        if as_it_should_be(program, verdict) or not arguments.again:
            return verdict
    verdict = examine(program, suite, folder, arguments)
    kept.write_text(json.dumps(dataclasses.asdict(verdict)))
    return verdict


def as_it_should_be(program: Program, verdict: Verdict) -> bool:
    if program.is_wrong:
        return bool(verdict.found())
    return verdict.ended != "unbuilt" and set(verdict.found()) <= set(FAULTS.get(program.name, []))


def print_table(verdicts: list[tuple[Program, Verdict]]) -> None:
    print("\n| programs | wrong | found | by a warning | by `ti check` | correct | false alarms |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for group in [*GROUPS, "openmp", "all"]:
        members = [(program, verdict) for program, verdict in verdicts if group in (program.group, "all")]
        wrong = [verdict for program, verdict in members if program.is_wrong]
        correct = [as_it_should_be(program, verdict) for program, verdict in members if not program.is_wrong]
        counts = [len(wrong), sum(bool(each.found()) for each in wrong), sum(bool(each.warnings) for each in wrong),
                  sum(bool(each.errors) for each in wrong), len(correct), correct.count(False)]
        print(f"| {group} | {' | '.join(map(str, counts))} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path, help="a checkout of MPI-CorrBench")
    parser.add_argument("--mpi", choices=["openmpi", "mpich"], default="openmpi")
    parser.add_argument("--only", default="", help="only the programs whose path matches this pattern")
    parser.add_argument("--keep", type=pathlib.Path, help="keep programs, traces and verdicts here, and reuse verdicts")
    parser.add_argument("--again", action="store_true", help="with --keep, repeat the misses and the false alarms")
    parser.add_argument("--hang", type=float, default=3, help="seconds after which a wrong program is killed")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--bin", type=pathlib.Path, default=ROOT / "build/bin", help="where ti and ticc are")
    arguments = parser.parse_args()
    suite = arguments.folder.resolve() / "micro-benches/0-level"
    chosen = [program for program in programs(suite) if re.search(arguments.only, program.name)]
    if not chosen:
        parser.error(f"there are no such programs in {suite}")
    os.environ.update(PATH=f"{arguments.bin.resolve()}:{os.environ['PATH']}", TICC_MPI=arguments.mpi, UCX_TLS="self,sm",
                      OMPI_MCA_pml="ob1", OMPI_MCA_osc="^ucx", OMPI_MCA_btl="self,vader",
                      OMPI_MCA_oob_tcp_if_include="lo", OMPI_MCA_rmaps_base_oversubscribe="1",
                      OMPI_MCA_hwloc_base_binding_policy="none", OMPI_MCA_mpi_yield_when_idle="1",
                      OMPI_MCA_odls_base_sigkill_timeout="0", OMPI_ALLOW_RUN_AS_ROOT="1",
                      OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMP_WAIT_POLICY="passive")

    verdicts = []
    with tempfile.TemporaryDirectory() as scratch, concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        work = (arguments.keep or pathlib.Path(scratch)).resolve()
        for program, verdict in zip(chosen, pool.map(lambda each: verdict_of(each, suite, work, arguments), chosen)):
            verdicts.append((program, verdict))
            if not as_it_should_be(program, verdict):
                print(f"{'missed' if program.is_wrong else 'FALSE ALARM'}: {program.name}, which ended "
                      f"{verdict.ended} {' '.join(verdict.found())}", flush=True)
            elif not program.is_wrong and verdict.ended != "well":
                print(f"correct, but it ended {verdict.ended}: {program.name}", flush=True)
    print_table(verdicts)
    found = sum(program.is_wrong and bool(verdict.found()) for program, verdict in verdicts)
    quiet = all(program.is_wrong or as_it_should_be(program, verdict) for program, verdict in verdicts)
    return int(not quiet or (found < TARGET and not arguments.only))


if __name__ == "__main__":
    sys.exit(main())
