"""usage: same_as_program.py TRACE. Compares a recording of random_program.c with its own did-RANK files."""

import sys
from collections import Counter, defaultdict

from traces import actions, ti_json

UNSAID = {"init", "finalize", "compute", "sleep", "poll", "local", "create", "destroy"}


def compare(rank, said, recorded, ids):
    serials = {}
    posted = 0
    assert len(said) == len(recorded), f"rank {rank} did {len(said)} things, not {len(recorded)}"
    for (name, *words), action in zip(said, recorded):
        context = f"rank {rank} did {name} {' '.join(words)}, and the trace has {action}"
        numbers = action.keys.get("requests", action.keys.get("request", "")).split(",")
        if name == "ends":
            assert action.name in ("wait", "waitall") and words == [serials.pop(n) for n in numbers], context
            continue
        if "request" in action.keys:
            assert numbers[0] not in serials, context
            serials[numbers[0]] = str(posted)
            posted += 1
        fields = [word for word in words if "=" not in word]
        assert [name, *fields] == [action.name, *action.fields[:len(fields)]], context
        for key, value in (word.split("=") for word in words if "=" in word):
            if key == "comm":
                assert ids.setdefault(value, action.keys.get(key)) == action.keys.get(key), context
            elif key.endswith(".size"):
                assert action.keys[key.replace("size", "type")].split(":")[1] == value, context
            else:
                assert action.keys.get(key) == value, context
    assert not serials


def main(trace):
    recorded = defaultdict(list)
    for action in actions(trace):
        if action.name not in UNSAID:
            recorded[action.rank].append(action)
    stats = ti_json("stats", trace)
    calls = Counter({"MPI_Init_thread": stats["ranks"], "MPI_Finalize": stats["ranks"]})
    ids = {}
    for rank in range(stats["ranks"]):
        lines = [line.split() for line in open(f"did-{rank}")]
        calls.update(line[1] for line in lines if line[0] == "call")
        compare(rank, [line for line in lines if line[0] != "call"], recorded[rank], ids)
    assert len(set(ids.values())) == len(ids), "two communicators share an id"
    counted = Counter({name: call["count"] for name, call in stats["calls"].items()})
    assert counted == calls, f"extra: {counted - calls}; missing: {calls - counted}"
    for model in "flow", "loggp":
        replay = ti_json("replay", trace, "--model", model)
        assert replay["complete"] and replay["unmodelled_calls"] == 0 and replay["simulated_time"] > 0


main(sys.argv[1])
