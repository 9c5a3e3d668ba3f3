"""Evaluates a condition, in which NAME.KEY is a value from NAME.json."""
import json
import sys
import types


class Files(dict):
    def __missing__(self, name):
        return self.setdefault(name, types.SimpleNamespace(**json.load(open(f"{name}.json"))))


files = Files(abs=abs, max=max, min=min)
assert eval(sys.argv[1], {}, files), files
