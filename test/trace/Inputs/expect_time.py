"""expect_time.py SECONDS TOLERANCE ARGUMENT...: `ti replay ARGUMENT...` must give that time."""

import json
import math
import subprocess
import sys

expected, tolerance, *arguments = sys.argv[1:]
output = subprocess.run(["ti", "replay", "--json", *arguments], stdout=subprocess.PIPE, check=True).stdout
seconds = json.loads(output)["simulated_time"]
if not math.isclose(seconds, float(expected), rel_tol=float(tolerance)):
    sys.exit(f"{arguments[0]}: expected {expected} s, got {seconds} s")
