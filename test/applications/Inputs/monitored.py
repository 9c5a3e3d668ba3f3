"""usage: monitored.py TRACE COMMAND...

Runs an Open MPI command that records TRACE, under the library's own monitoring. Each pair of ranks must
have the messages and bytes that the monitoring saw, and the trace must replay.
"""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "runtime/Inputs"))
from traces import actions, ti_json  # noqa: E402

SENDS = {"send", "isend", "Ssend", "ISsend", "bsend", "ibsend", "rsend", "irsend", "sendRecv"}
SIZES = {0: 8, 1: 4, 2: 1, 4: 8, 5: 4, 6: 1, 7: 8, 9: 1, 12: 8, 20: 8}


def recorded_traffic(trace):
    traffic = Counter()
    for action in actions(trace):
        if action.name in SENDS:
            fields = [int(field) for field in action.fields]
            peer, count, code = [fields[i] for i in ((1, 0, 4) if action.name == "sendRecv" else (0, 2, 3))]
            size = int(action.keys["send.type"].split(":")[1]) if "send.type" in action.keys else SIZES[code]
            if peer >= 0:
                traffic[action.rank, peer, "messages"] += 1
                traffic[action.rank, peer, "bytes"] += count * size
    return +traffic


def monitored_traffic(prefix, ranks):
    traffic = Counter()
    for rank in range(ranks):
        for kind, *fields in (line.split() for line in open(f"{prefix}.{rank}.prof") if line.strip()):
            if kind == "E":  # The program's own, as against those within collectives.
                pair = int(fields[0]), int(fields[1])
                traffic.update({(*pair, "bytes"): int(fields[2]), (*pair, "messages"): int(fields[4])})
    return +traffic


def main(trace, *command):
    # The monitoring takes the messages of the linear alltoall for the program's own, so that is not used.
    settings = dict(pml_monitoring_enable=2, pml_monitoring_enable_output=3,
                    pml_monitoring_filename=f"{trace}-seen", coll_tuned_use_dynamic_rules=1,
                    coll_tuned_alltoall_algorithm=2, coll_tuned_alltoallv_algorithm=2)
    os.environ.update({f"OMPI_MCA_{name}": str(value) for name, value in settings.items()}, TI_TRACE=trace)
    subprocess.run(command, check=True)
    replay = ti_json("replay", trace)
    assert replay["complete"] and replay["unmodelled_calls"] == 0 and replay["simulated_time"] > 0
    ours, theirs = recorded_traffic(trace), monitored_traffic(f"{trace}-seen", replay["ranks"])
    assert ours == theirs, f"only recorded: {ours - theirs}; only monitored: {theirs - ours}"
    messages = sum(count for key, count in ours.items() if key[2] == "messages")
    print(f"{trace}: {messages} messages agree", file=sys.stderr)


main(*sys.argv[1:])
