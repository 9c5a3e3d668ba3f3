"""Repeated measurements, which stay in the working folder so that a later run can go on from them."""

import dataclasses
import json
import pathlib
from collections.abc import Callable

STORE = pathlib.Path("samples.json")
AGREEMENT = 0.03
# A few runs can all be disturbed alike, so agreement counts only after this many, or this long.
FEWEST = 18
ENOUGH_SECONDS = 8


@dataclasses.dataclass
class Series:
    name: str
    measure: Callable[[int], float]  # Takes the sample's number.
    most: int

    def samples(self) -> list[float]:
        return load().get(self.name, [])

    def is_settled(self) -> bool:
        """Disturbance only ever adds time, so the least has been seen once three samples agree on it."""
        samples = sorted(self.samples())
        agree = len(samples) >= 3 and samples[2] <= samples[0] * (1 + AGREEMENT)
        enough = len(samples) >= FEWEST or sum(samples) >= ENOUGH_SECONDS
        return (agree and enough) or len(samples) >= self.most


def load() -> dict[str, list[float]]:
    return dict(json.loads(STORE.read_text())) if STORE.exists() else {}


def gather(all_series: list[Series]) -> None:
    """Takes one sample of each in turn, so that a disturbance does not spoil all samples of one."""
    while unsettled := [series for series in all_series if not series.is_settled()]:
        series = min(unsettled, key=lambda candidate: len(candidate.samples()))
        samples = [*series.samples(), series.measure(len(series.samples()))]
        part = STORE.with_suffix(".part")
        part.write_text(json.dumps({**load(), series.name: samples}))
        part.rename(STORE)
