"""The programs of the scaling benchmark: how each is built, and run on some number of ranks."""

import dataclasses
import pathlib
import shutil
import subprocess
from collections.abc import Callable

HERE = pathlib.Path(__file__).resolve().parent


@dataclasses.dataclass
class Program:
    name: str
    recorded: list[int]
    target: int
    build: Callable[[pathlib.Path], None]  # Makes `app` in the folder, or the input of a program that exists.
    arguments: Callable[[int], str]
    is_own: bool = False
    may_be_refused: bool = False
    executable: str = "./app"


def shell(command: str, folder: pathlib.Path) -> None:
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stdout[-1000:]}{done.stderr[-1000:]}")


def builder(source: pathlib.Path, command: str, files: dict[str, str] = {}) -> Callable[[pathlib.Path], None]:
    def build(folder: pathlib.Path) -> None:
        shutil.copytree(source, folder, dirs_exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text)
        shell(command, folder)
    return build


# For the programs that are told their grid.
GRIDS = {4: (2, 2, 1), 8: (2, 2, 2), 16: (4, 2, 2), 18: (3, 3, 2), 27: (3, 3, 3), 64: (4, 4, 4)}


def own_programs() -> list[Program]:
    doubling, squares, boxes = ([4, 8, 16], 64), ([9, 16, 25], 64), ([12, 18, 27], 64)
    series = {"line": doubling, "square": squares, "cube": boxes, "tesseract": ([16, 24, 36], 81), "ring": doubling,
              "butterfly": doubling, "trees": doubling, "root": doubling, "rows": squares, "planes": boxes}

    def program(name: str, mode: str) -> Program:
        return Program(f"{name}-{mode}", *series[name], builder(HERE, "ticc -O2 patterns.c -o app -lm"),
                       lambda ranks: f"{name} {mode}", is_own=True)
    return [program(name, mode) for name in series for mode in ("strong", "weak")]


def lulesh(source: pathlib.Path) -> list[Program]:
    return [Program("lulesh", [1, 8, 27], 64, builder(source, "ticxx -O2 -DUSE_MPI=1 lulesh*.cc -o app"),
                    lambda ranks: "-s 8 -i 10 -q")]


def comd(source: pathlib.Path) -> list[Program]:
    command = "./generate_info_header CoMD ticc -O2 -lm && ticc -O2 -DDOUBLE -DDO_MPI *.c -o app -lm"

    def arguments(ranks: int) -> str:
        x, y, z = GRIDS[ranks]
        return f"-i {x} -j {y} -k {z} -x {6 * x} -y {6 * y} -z {6 * z} -N 10"
    return [Program("comd", [8, 18, 27], 64, builder(source / "src-mpi", command), arguments)]


def hpcg(source: pathlib.Path) -> list[Program]:
    command = "ticxx -O2 -DHPCG_NO_OPENMP -Isrc src/*.cpp -o app"
    return [Program("hpcg", [8, 18, 27], 64, builder(source, command), lambda ranks: "--nx=16 --ny=16 --nz=16 --rt=0")]


def miniamr(source: pathlib.Path) -> list[Program]:
    def arguments(ranks: int) -> str:
        x, y, z = GRIDS[ranks]
        return (f"--npx {x} --npy {y} --npz {z} --nx 4 --ny 4 --nz 4 --num_refine 2 --max_blocks 400 --num_vars 4 "
                "--num_tsteps 10 --stages_per_ts 4 --num_objects 1 --object 2 0 .3 .3 .3 .02 .02 .02 .25 .25 .25 0 0 0")
    return [Program("miniamr", [4, 8, 16], 64, builder(source / "ref", "ticc -O2 -fcommon *.c -o app -lm"), arguments,
                    may_be_refused=True)]


def nas(source: pathlib.Path) -> list[Program]:
    settings = ("MPIFC = tifort\nFLINK = tifort\nFFLAGS = -O2\nMPICC = ticc\nCC = cc\nBINDIR = ../bin\nRAND = randi8\n"
                "FLINKFLAGS = $(wildcard ../kernel_stats/*.o)\n")
    files = {"config/make.def": settings,
             "inputlu.data": "\n\n1 10\n\n\n10\n\n\n1.5e-3\n\n\n1.2\n\n\n1e-8 1e-8 1e-8 1e-8 1e-8\n\n\n33 33 33\n"}

    def program(name: str, size: str, recorded: list[int], target: int) -> Program:
        command = (f"mkdir -p bin && (test ! -d kernel_stats || make -C kernel_stats) && make {name} CLASS={size} && "
                   f"cp bin/{name}.{size}.x app")
        return Program(f"nas-{name}-{size}", recorded, target, builder(source, command, files), lambda ranks: "")
    return [program("cg", "W", [4, 8, 16], 64), program("mg", "W", [16, 32, 64], 128),
            program("ft", "S", [4, 8, 16], 64), program("ft", "A", [4, 8, 16], 64),
            program("lu", "W", [8, 16, 32], 64)]


def lammps() -> list[Program]:
    script = """lattice fcc 0.8442
region box block 0 $x 0 $y 0 $z
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify delay 0 every 20 check no
fix 1 all nve
run 60
"""

    def build(folder: pathlib.Path) -> None:
        (folder / "in.melt").write_text(script)

    def arguments(ranks: int) -> str:
        x, y, z = GRIDS[ranks]
        return f"-in in.melt -log none -var x {6 * x} -var y {6 * y} -var z {6 * z}"
    return [Program("lammps", [8, 18, 27], 64, build, arguments, executable="lmp")]


PUBLIC = {"lulesh": lulesh, "comd": comd, "hpcg": hpcg, "nas": nas, "miniamr": miniamr}
