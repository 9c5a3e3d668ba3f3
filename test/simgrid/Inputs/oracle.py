"""The time of one replay, from ti and from SimGrid. Both take smpirun's own options."""

import json
import re
import subprocess
import tempfile


def ti_seconds(trace, options, cwd):
    run = subprocess.run(["ti", "replay", "--json", "-replay", trace, *options], cwd=cwd,
                         capture_output=True, text=True)
    if run.returncode != 0:
        raise RuntimeError(f"ti replay exits {run.returncode}: {run.stderr}")
    return json.loads(run.stdout)["simulated_time"]


def simgrid_seconds(trace, options, cwd):
    """SimGrid prints six decimals only, so read the clock that stamps that line. None if it gives no time."""
    with tempfile.NamedTemporaryFile("w") as index:
        print(trace, file=index, flush=True)
        command = ["smpirun", "-replay", index.name, *options, "--log=root.fmt:%.18r@%m%n"]
        run = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)
    clocks = re.findall(r"([\d.]+)@Simulation time", run.stderr)
    return float(clocks[-1]) if clocks and run.returncode == 0 and "Deadlock" not in run.stderr else None
