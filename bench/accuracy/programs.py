"""The programs of the accuracy benchmark, from compute-bound to communication-bound."""

import dataclasses
import os
import pathlib
import re
import subprocess

HERE = pathlib.Path(__file__).resolve().parent
LAMMPS = pathlib.Path("/usr/share/lammps/examples")
SUNDIALS = pathlib.Path("/usr/share/doc/libsundials-dev/examples")


@dataclasses.dataclass(frozen=True)
class Program:
    name: str
    command: list[str]
    stdin: str = ""

    def command_for(self, ranks: int) -> list[str]:
        return [word.replace("RANKS", str(ranks)) for word in self.command]


def compile_program(source: pathlib.Path, folder: pathlib.Path, *flags: str) -> str:
    compiler = "mpicxx.openmpi" if source.suffix == ".cpp" else "mpicc.openmpi"
    output = str(folder / source.stem)
    if not os.path.exists(output):
        subprocess.run([compiler, "-O2", "-w", str(source), "-o", output, *flags, "-lm"], check=True)
    return output


def lammps(example: str, steps: int, folder: pathlib.Path) -> Program:
    """One of LAMMPS's own examples, with another number of steps."""
    script = (LAMMPS / example / f"in.{example}").read_text()
    script = re.sub(r"(?m)^run\s+\d+", f"run {steps}", script)
    script = re.sub(r"(?m)^read_data\s+", f"read_data {LAMMPS / example}/", script)
    (folder / f"in.{example}").write_text(script)
    return Program(f"lammps-{example}", ["lmp", "-in", f"in.{example}", "-log", "none", "-screen", "none"])


def build_programs(folder: pathlib.Path) -> list[Program]:
    def own(name: str) -> Program:
        return Program(name, [compile_program(HERE / "programs" / f"{name}.c", folder)])

    libraries = ["-lsundials_cvode", "-lsundials_nvecparallel"]
    heat = compile_program(SUNDIALS / "cvode/CXX_parallel/cv_heat2D_p.cpp", folder, *libraries)
    pi = compile_program(pathlib.Path("/usr/share/doc/mpich/examples/icpi.c"), folder)
    return [
        Program("mpich-icpi", [pi], stdin="100000000\n" * 2 + "0\n"),
        own("wavefront"),
        Program("sundials-heat", [heat, "--np", "1", "RANKS", "--mesh", "64", "64", "--tf", "0.1"]),
        lammps("peptide", 10, folder),
        own("stencil"),
        own("kmeans"),
        lammps("melt", 60, folder),
        own("transpose"),
    ]


def build_patterns(folder: pathlib.Path) -> list[Program]:
    """The hardest case for the network model, below and above the eager limit and the send buffer."""
    binary = compile_program(HERE / "programs/patterns.c", folder)
    return [Program(f"{pattern}-{kilobytes}kB", [binary, pattern, str(kilobytes * 1000)])
            for pattern in ("ring", "halo", "alltoall", "allgather", "allreduce") for kilobytes in (30, 80, 200, 500)]
