"""Random traces of every action. Each phase ends whatever the protocol, so no trace deadlocks."""

TYPES = [0, 1, 2, 6, 14]


def size(rng):
    return int(10 ** rng.uniform(0, 5.3))


def counts(rng, ranks):
    return [size(rng) for _ in range(ranks)]


def words(*parts):
    return " ".join(words(*part) if isinstance(part, list) else str(part) for part in parts)


def local_work(rng, lines):
    for actions in lines:
        actions.append(rng.choice([f"compute {rng.uniform(1e3, 2e6):.1f}", f"sleep {rng.uniform(1e-6, 1e-3):.3e}"]))


def blocking_messages(rng, lines):
    for _ in lines:
        source, destination = rng.sample(range(len(lines)), 2)
        tag, count, kind = rng.randint(0, 3), size(rng), rng.choice(TYPES)
        lines[source].append(words("send", destination, tag, count, kind))
        lines[destination].append(words("recv", source, rng.choice([tag, -444]), rng.choice([count] * 5 + [-1]), kind))


def nonblocking_messages(rng, lines):
    keys = [[] for _ in lines]
    for tag in range(10, 10 + 2 * len(lines)):
        source, destination = rng.randrange(len(lines)), rng.randrange(len(lines))
        if source == destination:
            continue
        count, kind = size(rng), rng.choice(TYPES)
        lines[source].append(words("isend", destination, tag, count, kind))
        lines[destination].append(words("irecv", source, tag, count, kind))
        for rank in (source, destination):
            keys[rank].append([source, destination, tag])
    for actions, pending in zip(lines, keys):
        rng.shuffle(pending)
        if pending and rng.random() < 0.3:
            actions.append(words("test", pending[0]))
            actions.extend(words("wait", key) for key in pending)
        elif pending:
            actions.extend(words("wait", key) for key in pending[:rng.randrange(len(pending))])
            actions.append("waitall")


def any_source(rng, lines):
    root, count = rng.randrange(len(lines)), size(rng)
    local_work(rng, lines)
    for rank, actions in enumerate(lines):
        actions.extend([words("recv -555 9", count, 6)] * (len(lines) - 1) if rank == root
                       else [words("send", root, 9, count, 6)])
        actions.append("barrier")


def shift(rng, lines):
    offset, count = rng.randrange(len(lines)), size(rng)
    for rank, actions in enumerate(lines):
        actions.append(words("sendRecv", count, (rank + offset) % len(lines),
                             count, (rank - offset) % len(lines), 0, 0))


def collective(rng, lines):
    ranks = len(lines)
    n, root, kind, flops = size(rng), rng.randrange(ranks), rng.choice(TYPES), rng.randint(0, 100000)
    each = counts(rng, ranks)
    matrix = [counts(rng, ranks) for _ in range(ranks)]
    shares = rng.choice([each, [n] * ranks, [count + 300000 for count in each]])
    # SimGrid aborts where it picks its pairwise all-to-all for a number of ranks that is no power of two.
    block = n % 30000 + 1
    line = rng.choice([
        lambda r: "barrier",
        lambda r: words("bcast", n, root, kind),
        lambda r: words("reduce", n, flops, root, kind),
        lambda r: words("allreduce", n, flops, kind),
        lambda r: words("scan", n, flops, kind),
        lambda r: words("exscan", n, flops, kind),
        lambda r: words("gather", n, n, root, kind, kind),
        lambda r: words("scatter", n, n, root, kind, kind),
        lambda r: words("allgather", n, n, kind, kind),
        lambda r: words("alltoall", block, block, kind, kind),
        lambda r: words("gatherv", each[r], each if r == root else [0] * ranks, root, kind, kind),
        lambda r: words("scatterv", each if r == root else [0] * ranks, each[r], root, kind, kind),
        lambda r: words("allgatherv", each[r], each, kind, kind),
        lambda r: words("alltoallv", sum(matrix[r]), matrix[r],
                        sum(row[r] for row in matrix), [row[r] for row in matrix], kind, kind),
        lambda r: words("reducescatter", shares, flops, 1),
    ])
    for rank, actions in enumerate(lines):
        actions.append(line(rank))


def random_trace(rng, ranks):
    lines = [["init"] for _ in range(ranks)]
    phases = [local_work, blocking_messages, nonblocking_messages, any_source, shift] + [collective] * 4
    for phase in [local_work] + rng.choices(phases, k=rng.randint(2, 7)) + [nonblocking_messages]:
        phase(rng, lines)
    return "".join(f"{rank} {action}\n" for rank, actions in enumerate(lines) for action in actions + ["finalize"])
