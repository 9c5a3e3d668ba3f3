"""usage: same_findings.py TEXT JSON SARIF. Fails unless the three list the same findings."""

import json
import re
import sys

text, plain, sarif = (open(path).read() for path in sys.argv[1:])
from_text = [(int(line), level, rule)
             for line, level, rule in re.findall(r"^.*:(\d+): (error|note): .* \[([a-z-]+)\]$", text, re.M)]
from_json = [(each["line"], each["severity"], each["check"]) for each in json.loads(plain)["findings"]]
(run,) = json.loads(sarif)["runs"]
from_sarif = [(each["locations"][0]["physicalLocation"]["region"]["startLine"], each["level"], each["ruleId"])
              for each in run["results"]]
assert from_text and from_text == from_json == from_sarif, (from_text, from_json, from_sarif)
assert {rule for _, _, rule in from_sarif} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}
# GitHub refuses a file without these.
assert "sarif-2.1.0" in json.loads(sarif)["$schema"]
assert all(rule[part]["text"] for rule in run["tool"]["driver"]["rules"]
           for part in ("shortDescription", "fullDescription", "help"))
assert all(each["sites"][0]["line"] == each["line"] for each in json.loads(plain)["findings"])
