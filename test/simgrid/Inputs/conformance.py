"""Compare ti with the times in conformance/expected.tsv, or with --regenerate take them anew from smpirun."""

import pathlib
import sys

from oracle import simgrid_seconds, ti_seconds

folder = pathlib.Path(__file__).parent / "conformance"
header, *rows = [line.split("\t") for line in (folder / "expected.tsv").read_text().splitlines()]
regenerate = sys.argv[1:] == ["--regenerate"]
failures = 0
for row in rows:
    name, ranks, trace, platform, hostfile, extra, expected = row
    options = ["-np", ranks, "-platform", platform]
    options += [] if hostfile == "-" else ["-hostfile", hostfile]
    options += [] if extra == "-" else extra.split()
    if regenerate:
        row[-1] = f"{simgrid_seconds(trace, options, folder):.11e}"
        continue
    seconds = ti_seconds(trace, options, folder)
    if not abs(seconds / float(expected) - 1) <= 1e-6:
        print(f"{name}: {seconds} s, but SimGrid gives {expected} s")
        failures += 1
if regenerate:
    (folder / "expected.tsv").write_text("".join("\t".join(row) + "\n" for row in [header, *rows]))
print(f"{len(rows) - failures} of {len(rows)} cases agree")
sys.exit(failures > 0)
