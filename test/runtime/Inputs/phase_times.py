"""usage: phase_times.py TRACE LEVEL:KIND:LEAST:MOST...

Bounds each rank's milliseconds of KIND (compute, sleep or both) at an MPI_Pcontrol level.
"""

import sys
from collections import Counter

from traces import actions

levels, times = {}, Counter()
for action in actions(sys.argv[1]):
    if action.name == "phase":
        levels[action.rank] = action.fields[0]
    elif action.name in ("compute", "sleep"):
        for kind in action.name, "both":
            times[action.rank, levels.get(action.rank), kind] += float(action.fields[0]) * (
                1e-6 if action.name == "compute" else 1e3)

assert levels
failed = False
for level, kind, least, most in (bounds.split(":") for bounds in sys.argv[2:]):
    for rank in levels:
        time = times[rank, level, kind]
        holds = float(least) <= time <= float(most)
        print(f"rank {rank}, level {level}: {time:.2f} ms of {kind}", "" if holds else "is WRONG")
        failed |= not holds
sys.exit(failed)
