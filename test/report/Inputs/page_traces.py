"""Writes the traces of page.test, whose compute is in nanoseconds."""

import random


def write(name, ranks, program):
    with open(f"{name}.txt", "w") as trace:
        print(f"# ticc-text 1 ranks={ranks} compute=nanoseconds library=openmpi", file=trace)
        for rank in range(ranks):
            for line in "init", *program(rank), "finalize":
                print(rank, line, file=trace)


def ring(rank):
    """Rank 2 is late, and the others hand that on, through a wrapper."""
    yield f"compute {30e6 if rank == 5 else 1e6}"
    yield "barrier at=main.c:9 in=main"
    yield "phase 1 at=main.c:10 in=main"
    for _ in range(10):
        yield f"compute {12e6 if rank == 2 else 2e6} work=1000 at=force.c:40 in=force"
        if rank != 2:
            yield f"recv {(rank - 1) % 8} 0 8 6 at=comm.c:5 in=take from=main.c:13:main"
        if rank != 1:
            yield f"send {(rank + 1) % 8} 0 8 6 at=comm.c:9 in=give from=main.c:14:main"
        yield "allreduce 1 0 0 at=main.c:15 in=main"
    yield "phase 2 at=main.c:17 in=main"
    yield f"compute {20e6 if rank == 0 else 1e6}"


def funnel(rank):
    """Three large sends share the link to rank 0. Small messages pass at the same time."""
    for _ in range(3):
        yield f"isend {rank ^ 1} 1 8 6 request=3 at=note.c:1"
        yield f"recv {rank ^ 1} 1 8 6 at=note.c:2"
        yield "wait -666 -666 -779 request=3 at=note.c:3"
        if rank == 0:
            yield from (f"irecv {peer} 0 4000000 6 request={peer - 1} at=funnel.c:7" for peer in (1, 2, 3))
            yield "waitall requests=0,1,2 at=funnel.c:8"
        else:
            yield "send 0 0 4000000 6 at=funnel.c:10"


def chatter(rank):
    for _ in range(50):
        yield f"sendRecv 8 {rank ^ 1} 8 {rank ^ 1} 6 6 at=chatter.c:4"


def library(rank):
    """As from LAMMPS: more than the page holds, many lines with long names, and long waits at any time."""
    dice = random.Random(rank)
    for _ in range(160):
        for line in range(60):
            yield f"compute {int(1000 * dice.paretovariate(2))}"
            site = (f"at=liblammps.so.0+0x2b0b{line:02x} in=LAMMPS_NS::CommBrick::forward_comm "
                    f"from=liblammps.so.0+0x4a{line % 7}000:0:LAMMPS_NS::Verlet::run")
            call = "allreduce 1 0 0" if line % 20 == 0 else f"sendRecv 9000 {rank ^ 1} 9000 {rank ^ 1} 6 6"
            yield f"{call} {site}"


for each, count in (ring, 8), (funnel, 4), (chatter, 2), (library, 4):
    write(each.__name__, count, each)
