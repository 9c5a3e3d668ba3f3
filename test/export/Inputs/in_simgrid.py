"""in_simgrid.py TRACE OUT: exports TRACE, and checks that SimGrid replays the export in our time."""

import math
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
sys.path.append(str(HERE.parent.parent / "simgrid" / "Inputs"))
from oracle import ti_seconds  # noqa: E402

trace, out = sys.argv[1:]
machine = ["-platform", str(HERE / "cluster.xml"), "-hostfile", str(HERE / "hostfile")]
subprocess.run(["ti", "export", trace, "--format", "simgrid", "-o", out, *machine], check=True)

index = Path(out, "index.txt").resolve()
options = ["-np", str(len(index.read_text().splitlines())), *machine]
command = ["smpirun", "-replay", index, *options, "--cfg=network/optim:Full", "--log=root.fmt:%.18r@%m%n"]
run = subprocess.run(command, cwd=out, capture_output=True, text=True, timeout=120)
clocks = re.findall(r"([\d.]+)@Simulation time", run.stderr)
if run.returncode != 0 or not clocks or "Deadlock" in run.stderr:
    sys.exit(run.stderr[-2000:])
ours = ti_seconds(str(index), options, out)
if not math.isclose(ours, float(clocks[-1]), rel_tol=1e-3):
    sys.exit(f"{trace}: SimGrid gives {clocks[-1]} s, and ti {ours} s")
