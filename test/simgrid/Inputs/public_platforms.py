import pathlib
import sys

from oracle import simgrid_seconds, ti_seconds

ranks = 8
folder = pathlib.Path(sys.argv[2])
folder.mkdir(exist_ok=True)
with open(folder / "ring.txt", "w") as trace:
    for rank in range(ranks):
        print(rank, "init", file=trace)
        for size in (100, 20000, 1000000):
            print(rank, "sendRecv", size, (rank + 1) % ranks, size, (rank - 1) % ranks, 6, 6, file=trace)
        print(rank, "finalize", file=trace)

platforms = sorted(pathlib.Path(sys.argv[1]).resolve().glob("*.xml"))
compared = 0
for platform in platforms:
    options = ["-np", str(ranks), "-platform", str(platform), "--cfg=smpi/init:0", "--cfg=network/optim:Full"]
    if platform.with_suffix(".hosts").exists():
        options += ["-hostfile", str(platform.with_suffix(".hosts"))]
    ours = ti_seconds("ring.txt", options, folder)
    theirs = simgrid_seconds("ring.txt", options, folder)
    assert ours > 0 and (theirs is None or abs(ours / theirs - 1) < 1e-3), (platform.name, ours, theirs)
    compared += theirs is not None
print(f"{len(platforms)} platforms replay a ring; SimGrid runs {compared} of them, in the same time")
