"""Each machine's published measurements: the files that its platform is fitted to, and the collectives to predict."""

import csv
import dataclasses
import pathlib
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable


@dataclasses.dataclass(frozen=True)
class Case:
    collective: str
    ranks: int
    size: int  # In bytes: the vector of a reduction, else one rank's block.
    algorithm: str = ""  # Empty for the profile's choice.
    campaign: str = dataclasses.field(default="", compare=False)  # Where a machine has several.


@dataclasses.dataclass
class Machine:
    name: str
    fit: list[str]  # For ti calibrate.
    replay: list[str]  # For ti replay.
    points: list[tuple[Case, float]]  # With the measured seconds.
    slowest_rank: bool = False  # The benchmark reports that, and not the mean of the ranks.


def rows(path: pathlib.Path, column: int) -> dict[int, float]:
    """The seconds by size. An empty collective does nothing, and is left out."""
    lines = path.read_text().splitlines()
    table = (line.split() for line in lines if re.fullmatch(r"\s*[1-9]\d*(\s+[\d.]+)+\s*", line))
    return {int(words[0]): float(words[column]) * 1e-6 for words in table}


def medians(points: Iterable[tuple[Case, float]]) -> list[tuple[Case, float]]:
    runs = defaultdict(list)
    for case, seconds in points:
        runs[case].append(seconds)
    return [(case, statistics.median(times)) for case, times in runs.items()]


def files(folder: pathlib.Path, *patterns: str) -> list[str]:
    return sorted(str(path) for pattern in patterns for path in folder.glob(pattern))


def open_mpi_4_0(collective: str, ranks: int, size: int) -> str:
    """Its fixed rules, for an even number of ranks above 12."""
    if collective == "allreduce":
        return "recursive_doubling" if size < 10000 else "ring"
    if collective == "allgather":
        return "recursive_doubling" if size * ranks < 50000 else "neighbor"
    return "bruck" if size < 200 else "linear" if size < 3000 else "pairwise"


def alaska(data: pathlib.Path, network: str, name: str) -> Machine:
    folder = data / "alaska" / f"{network}-gcc9-openmpi4-ucx"
    points = [(Case(collective, 64, size, open_mpi_4_0(collective, 64, size)), seconds)
              for collective in ("allreduce", "allgather", "alltoall")
              for size, seconds in rows(folder / "omb" / f"Osu_{collective}.out", 1).items()]
    tables = files(folder, "omb/Osu_latency.out", "omb/Osu_b*.out", "omb/Osu_mbw_mr*.out", "imb/*.out")
    return Machine(name, ["--from", *tables, "--cores", "32"], ["--profile", "openmpi"], points)


def google(data: pathlib.Path) -> Machine:
    folder = data / "gcp-c2d"
    points = []
    for path in folder.glob("size*/osu/*.out"):
        nodes = re.search(r'"type": "node", "count": (\d+)', text := path.read_text())
        if nodes and "Allreduce" in text:
            ranks = 56 * int(nodes[1])
            points += [(Case("allreduce", ranks, size), seconds) for size, seconds in rows(path, 1).items()]
    tables = [name for name in files(folder, "size*/osu/osu-2-*.out") if rows(pathlib.Path(name), 1)]
    return Machine("Google c2d", ["--from", *tables, "--cores", "56"], ["--profile", "openmpi"], medians(points))


def archer2(data: pathlib.Path) -> Machine:
    """Its three campaigns each count, and all are predicted from the point-to-point files of 2020."""
    folder = data / "archer2"
    points = []
    for campaign, pattern, column in ((" 2020", "gpl-2020/imb/*", 4), (" 2022, OFI", "cc0-2022/osu/OFI/*", 1),
                                      (" 2022, UCX", "cc0-2022/osu/UCX/*", 1)):
        runs = []
        for path in sorted(folder.glob(pattern)):
            if name := re.match(r"(?:imb|osu)_(allreduce|allgather|alltoall)_(\d+)nodes", path.name.lower()):
                ranks = 128 * int(name[2])
                runs += [(Case(name[1], ranks, size, campaign=campaign), seconds)
                         for size, seconds in rows(path, column).items()]
        points += medians(runs)
    tables = files(folder / "gpl-2020", "imb-pingpong/IMB_*.out", "imb/IMB_Sendrecv_*.out")
    return Machine("ARCHER2", ["--from", *tables, "--cores", "128", "--cards", "2", "--transport", "ofi"],
                   ["--profile", "cray-mpich", "--topology", "dragonfly"], points)


def leonardo(data: pathlib.Path, scratch: pathlib.Path, name: str, runs: set[str], fitted_ranks: int) -> Machine:
    """It has no point-to-point file. A ring allreduce is equal steps, so one of those becomes a table of latencies."""
    points = []
    with open(data / "leonardo" / "derived_medians.csv") as table:
        for row in csv.DictReader(table):
            algorithm, _, origin = row["algorithm"].rpartition("_")
            ranks, size = int(row["ranks"]), int(row["total_bytes"])
            if row["run"] in runs and origin == "ompi":
                size = size if row["collective"] == "allreduce" else size // 4 // ranks * 4
                case = Case(row["collective"], ranks, size, "" if algorithm == "default" else algorithm)
                points.append((case, float(row["median_ns"]) * 1e-9))
    fitted = [(case, seconds) for case, seconds in points
              if (case.collective, case.algorithm, case.ranks) == ("allreduce", "ring", fitted_ranks)]
    # The replay adds a copy and a reduction of the vector itself, at the profile's rates.
    seconds_for_a_byte = 1 / 10e9 + 1 / 5e9
    steps = scratch / f"leonardo-{fitted_ranks}.out"
    steps.write_text("# OSU MPI Latency Test\n" + "".join(
        f"{case.size // case.ranks} {1e6 * (seconds - case.size * seconds_for_a_byte) / (2 * case.ranks - 2):.2f}\n"
        for case, seconds in fitted))
    return Machine(name, ["--from", str(steps)], ["--profile", "openmpi", "--topology", "dragonfly"],
                   [point for point in points if point not in fitted], slowest_rank=True)


def all_machines(data: pathlib.Path, scratch: pathlib.Path) -> list[Machine]:
    march = {"2025_03_28___18_19_43", "2025_03_28___17_42_08", "2025_03_28___16_48_20"}
    return [alaska(data, "ib", "AlaSKA InfiniBand"), alaska(data, "roce", "AlaSKA RoCE"),
            leonardo(data, scratch, "Leonardo March", march, 512),
            leonardo(data, scratch, "Leonardo June", {"2025_06_04___15_12_34"}, 200),
            google(data), archer2(data)]
