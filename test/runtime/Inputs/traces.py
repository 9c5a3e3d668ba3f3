"""Reads a trace through `ti`, for the checks beside this file."""

import json
import subprocess
from dataclasses import dataclass


@dataclass
class Action:
    rank: int
    name: str
    fields: list
    keys: dict


def ti(*words):
    return subprocess.run(["ti", *words], stdout=subprocess.PIPE, text=True, check=True).stdout


def ti_json(*words):
    return json.loads(ti(*words, "--json"))


def actions(trace):
    for line in ti("cat", trace).splitlines():
        if not line.startswith("#"):
            rank, name, *words = line.split()
            yield Action(int(rank), name, [word for word in words if "=" not in word],
                         dict(word.split("=", 1) for word in words if "=" in word))
