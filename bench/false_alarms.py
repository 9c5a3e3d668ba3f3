#!/usr/bin/python3
"""Look for false alarms in every MPI example that Debian ships with SUNDIALS and MPICH.

Each is compiled by the wrappers, run and given to `ti check`. Exits 1 if there is a warning of ours,
an error that is not a known fault, or a known fault that is missed. The tests do this for a few of the examples,
and for LAMMPS and hpcc.
"""

import argparse
import dataclasses
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parent.parent
SUNDIALS = pathlib.Path("/usr/share/doc/libsundials-dev/examples")
MPICH = pathlib.Path("/usr/share/doc/mpich/examples")
WRAPPERS = {".c": "ticc", ".cpp": "ticxx", ".cxx": "ticxx", ".f": "tifort", ".f90": "tifort"}

# For the examples that have no file of expected output to name their arguments, or whose run is long.
ARGUMENTS = {
    r"test_nvector_mpimanyvector.*": "100 200 0",
    r"test_nvector_.*": "100 0",
    r"test_sunlinsol_spgmr.*": "100 1 1 50 1e-3 0",
    r"test_sunlinsol_.*": "100 1 50 1e-3 0",
    r"(ark|cv)_heat2D.*": "--np 2 2 --mesh 16 16 --tf 0.1",
    r"kin_(heat|bratu)2D.*": "--np 2 2 --mesh 32 32",
    r"ark_diffusion_reaction_p": "--np 2 2 --mesh 16 16 --imex",
    r"ark_brusselator1D.*": "--tf 1",
    r"pmandel.*": "-i",  # Without it, they listen for a viewer.
}
# These are only compiled. They need another job, end abnormally on purpose, or crash with Debian's PETSc whatever
# compiles them, as its indices are narrower than SUNDIALS'.
NOT_RUN = (r"pmandel_service|parent|child|spawn_merge.*|infloop|crashtest|exittest|mpiexectest"
           r"|cvAdvDiff_petsc|test_sunnonlinsol_petscsnes")
STDIN = {r"pmandel.*": "-2 -2 2 2 100\n0 0 0 0 0\n", r".*": "1000\n0\n"}
# Open MPI refuses this one's MPI_Put, whatever compiles it.
LIBRARY = {r"pmandel_fence": "mpich", r".*": "openmpi"}
RANKS = {r"threads|pmandel_fence": "2", r".*": "4"}

# The errors that are real, as read in the source.
FAULTS = {
    # Every rank sends to both neighbours before it receives.
    r"cvs?AdvDiff_(?!petsc).*": ["latent-deadlock"],
    # ATimes waits for its receives, and never for its sends.
    r"test_sunlinsol_.*": ["incomplete-request"],
}


@dataclasses.dataclass
class Example:
    source: pathlib.Path
    flags: list[str]

    def look_up(self, table: dict[str, str], default: str = "") -> str:
        return next((value for name, value in table.items() if re.fullmatch(name, self.source.stem)), default)

    def arguments(self) -> list[str]:
        outputs = sorted(self.source.parent.glob(f"{self.source.stem}_-*.out"))
        named = outputs[0].stem.removeprefix(self.source.stem).replace("_", " ") if outputs else ""
        return self.look_up(ARGUMENTS, named).split()

    def faults(self) -> list[str]:
        return next((checks for name, checks in FAULTS.items() if re.fullmatch(name, self.source.stem)), [])


def mpi_programs(folder: pathlib.Path) -> list[pathlib.Path]:
    return [source for source in sorted(folder.rglob("*")) if source.suffix in WRAPPERS
            and re.search(r"(?i)MPI(_|::)Init|PetscInitialize", source.read_text(errors="replace"))]


def sundials_examples() -> list[Example]:
    petsc = subprocess.check_output(["pkg-config", "--cflags", "--libs", "PETSc"], text=True).split()
    examples = []
    for source in mpi_programs(SUNDIALS):
        package, folder = source.relative_to(SUNDIALS).parts[:2]
        libraries = ["nvecserial", "nvecparallel", "nvecmpiplusx", "nvecmpimanyvector", "generic"]
        special: dict[str, list[str]] = {"nvector": [], "sunnonlinsol": [], "sunlinsol": [f"sunlinsol{folder}"],
                                         "arkode": ["arkode", "cvode"]}
        libraries += special.get(package, [package])
        flags = [str(source.with_name(name)) for name in ("test_nvector.c", "test_mpinvector.c", "test_sunlinsol.c")
                 if source.with_name(name).exists()]
        if "parhyp" in folder:
            flags += ["-I/usr/include/hypre", "-lsundials_nvecparhyp", "-lHYPRE"]
        if "petsc" in folder:
            flags += [*petsc, "-lsundials_nvecpetsc", "-lsundials_sunnonlinsolpetscsnes"]
        examples.append(Example(source, flags + [f"-lsundials_{library}" for library in libraries]))
    return examples


def mpich_examples() -> list[Example]:
    # The Argobots example needs an MPICH that was built with it, and two others declare a variable twice.
    left_out = r".*(argobots/.*|pmandel_spa(serv|wn).c)"
    flags = ["-pthread", "-DHAVE_CXX_IOSTREAM", "-DHAVE_NAMESPACE_STD", "-Wno-implicit-function-declaration"]
    return [Example(source, [] if source.suffix.startswith(".f") else flags) for source in mpi_programs(MPICH)
            if not re.fullmatch(left_out, str(source))]


def run(words: list[str], folder: str, stdin: str = "", worst_status: int = 0) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(["timeout", "-k", "5", "120", *words], cwd=folder, input=stdin, capture_output=True,
                          text=True, errors="replace")
    if not 0 <= done.returncode <= worst_status:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout[-1000:]}{done.stderr[-1000:]}")
    return done


def examine(example: Example, folder: str) -> bool:
    source = example.source
    library = os.environ["TICC_MPI"] = example.look_up(LIBRARY)
    log = run([WRAPPERS[source.suffix], "-O1", str(source), "-o", "example", *example.flags, "-lm"], folder).stderr
    warnings = [line for line in log.splitlines() if "-Wti-" in line]
    errors = []
    runs = not re.fullmatch(NOT_RUN, source.stem)
    if runs:
        run([f"mpirun.{library}", "-n", example.look_up(RANKS), "./example", *example.arguments()], folder,
            example.look_up(STDIN))
        findings = json.loads(run(["ti", "check", "ti-trace", "--json"], folder, worst_status=1).stdout)["findings"]
        errors = [finding for finding in findings if finding["severity"] == "error"]
    expected = not warnings and sorted({error["check"] for error in errors}) == example.faults()
    found = warnings + [f"{error['check']} at line {error['line']}" for error in errors]
    print(f"| {source.name} | {'run' if runs else 'compiled'} | {'; '.join(found)} | {'yes' if expected else 'NO'} |",
          flush=True)
    return expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="only the examples whose path matches this pattern")
    arguments = parser.parse_args()
    os.environ["PATH"] = f"{ROOT / 'build/bin'}:{os.environ['PATH']}"
    os.environ.update(UCX_TLS="self,sm", UCX_RCACHE_ENABLE="n", OMPI_MCA_pml="ob1", OMPI_MCA_btl="self,vader",
                      OMPI_MCA_oob_tcp_if_include="lo", OMPI_MCA_rmaps_base_oversubscribe="1",
                      OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1", OMP_NUM_THREADS="1")
    print("| example | was | found | as expected |\n|---|---|---|---|")
    verdicts = []
    for example in sundials_examples() + mpich_examples():
        if not re.search(arguments.only, str(example.source)):
            continue
        with tempfile.TemporaryDirectory() as folder:
            try:
                verdicts.append(examine(example, folder))
            except RuntimeError as error:
                print(error, file=sys.stderr)
                verdicts.append(False)
    print(f"{sum(verdicts)} of {len(verdicts)} examples are as expected.")
    return int(not all(verdicts))


if __name__ == "__main__":
    sys.exit(main())
