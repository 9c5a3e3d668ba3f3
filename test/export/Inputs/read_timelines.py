"""usage: read_timelines.py TRACE [OPTION...]

Exports a trace in the three timeline formats, reads each back with its own reader, and checks that all hold
each call and each message once. Prints the kinds of arrow: "bytes, from call to call, ranks apart: count".
"""

import bisect
import collections
import decimal
import json
import re
import subprocess
import sys

trace, *options = sys.argv[1:]


def run(*words, quiet=True):
    done = subprocess.run(words, capture_output=True, check=True, errors="strict", encoding="utf-8")
    assert not (quiet and done.stderr), done.stderr
    return done.stdout


def export(name):
    run("ti", "export", trace, "--format", name, "-o", f"out.{name}", *options, quiet=False)
    return f"out.{name}"


def read_perfetto():
    events = json.load(open(export("perfetto"), encoding="utf-8"), parse_float=decimal.Decimal)["traceEvents"]
    states = collections.defaultdict(list)
    ends = collections.defaultdict(dict)
    for event in events:
        if event["ph"] == "X":
            row = states[event["pid"]]
            assert event["dur"] > 0 and (not row or row[-1]["ts"] + row[-1]["dur"] == event["ts"]), event
            row.append(event)
        elif event["ph"] in "sf":
            assert ends[event["id"]].setdefault(event["ph"], event) is event

    def call_at(event):
        row = states[event["pid"]]
        return row[bisect.bisect_right(row, event["ts"], key=lambda state: state["ts"]) - 1]["name"]

    assert all(arrow["s"]["ts"] <= arrow["f"]["ts"] for arrow in ends.values())
    arrows = [(arrow["s"]["pid"], arrow["f"]["pid"], arrow["s"]["args"]["bytes"], call_at(arrow["s"]),
               call_at(arrow["f"])) for arrow in ends.values()]
    return [state for row in states.values() for state in row], arrows


def read_paje():
    rows = [line.split(", ") for line in run("pj_dump", "--user-defined", export("paje")).splitlines()]
    return ([row[7] for row in rows if row[0] == "State"],
            [(int(row[7][5:]), int(row[8][5:]), int(row[10])) for row in rows if row[0] == "Link"])


def read_otf2():
    text = run("otf2-print", "-Werror", "-A", export("otf2") + "/traces.otf2")
    assert "INVALID" not in text

    def messages(kind):
        return [tuple(map(int, fields)) for fields in
                re.findall(rf'^{kind} +(\d+) .*?\("rank (\d+)".*(?:Length|Bytes): (\d+)', text, re.M)]

    sent = messages("MPI_SEND")
    assert sorted(sent) == sorted((peer, rank, size) for rank, peer, size in messages("MPI_I?RECV"))
    gets = [(peer, rank, size) for rank, peer, size in messages("RMA_GET")]
    return re.findall(r'^ENTER .*Region: "(.*)"', text, re.M), sent + messages("RMA_PUT") + gets


states, arrows = read_perfetto()
names = collections.Counter(state["name"] for state in states)
for other_names, other_arrows in read_paje(), read_otf2():
    assert collections.Counter(other_names) == names
    assert sorted(other_arrows) == sorted(arrow[:3] for arrow in arrows)

stats = json.loads(run("ti", "stats", trace, "--json", quiet=False))
del names["compute"], names["sleep"]
assert names == {name: call["count"] for name, call in stats["calls"].items()}, (names, stats["calls"])

with_collectives = "--collective-arrows" in options
scenario = [option for option in options if option != "--collective-arrows"]
prediction = json.loads(run("ti", "replay", trace, "--json", *scenario, quiet=False))
assert not with_collectives or len(arrows) == prediction["messages"]
end = float(max(state["ts"] + state["dur"] for state in states)) * 1e-6
assert abs(end - prediction["simulated_time"]) < 1e-7, (end, prediction["simulated_time"])

kinds = collections.Counter((size, sender, completer, (destination - source) % stats["ranks"])
                            for source, destination, size, sender, completer in arrows)
for (size, sender, completer, apart), count in sorted(kinds.items()):
    print(f"{size} bytes, from {sender} to {completer}, {apart} apart: {count}")
