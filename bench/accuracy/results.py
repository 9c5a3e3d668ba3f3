"""The accuracy benchmark's table and plot."""

import dataclasses
import math
import statistics

COLOURS = ["#1668b3", "#c4500a", "#1d8348", "#8e44ad", "#333333"]


@dataclasses.dataclass
class Result:
    target: str
    program: str
    real: list[float]
    predicted: float
    compute_share: float
    simgrid: float | None
    from_first_recording: float
    own_trace_error: float  # Of runs on the target, each against the replay of its own trace.

    def error(self, seconds: float) -> float:
        return seconds / min(self.real) - 1


def table(results: list[Result]) -> str:
    lines = ["| target | program | compute | runs | fastest (s) | median | slowest | ticc (s) | error "
             "| SimGrid (s) | error | own trace |", "|---|---|" + "--:|" * 10]
    for result in results:
        cells = [result.target, result.program, f"{result.compute_share:.0%}", str(len(result.real)),
                 f"{min(result.real):.3f}",
                 *(f"{result.error(run):+.0%}" for run in (statistics.median(result.real), max(result.real)))]
        for seconds in (result.predicted, result.simgrid):
            cells += [f"{seconds:.3f}", f"{result.error(seconds):+.1%}"] if seconds else ["none", ""]
        lines.append(f"| {' | '.join(cells)} | {result.own_trace_error:+.1%} |")
    return "\n".join(lines)


def summary(results: list[Result]) -> str:
    rows = {
        "ticc": [result.error(result.predicted) for result in results],
        "SimGrid": [result.error(result.simgrid) for result in results if result.simgrid],
        "ticc, own trace": [result.own_trace_error for result in results],
        "ticc, first recording against median run":
            [result.from_first_recording / statistics.median(result.real) - 1 for result in results],
        "first real run against the median of the others":
            [result.real[0] / statistics.median(result.real[1:]) - 1
             for result in results if result.real[1:]],
    }
    sizes = {name: [abs(error) for error in errors] for name, errors in rows.items() if errors}
    return "\n".join(f"{name}: median error {statistics.median(errors):.1%}, worst {max(errors):.1%}, "
                     f"over {len(errors)} cases" for name, errors in sizes.items())


def plot(results: list[Result]) -> str:
    """Logarithmic axes. Dots are ticc's predictions, rings SimGrid's, and the band is 10% either way."""
    times = [time for result in results for time in (result.predicted, result.simgrid, *result.real) if time]
    low, high = min(times) / 1.3, max(times) * 1.3
    left, top, size = 70, 20, 480

    def along(seconds: float) -> float:
        return size * math.log(seconds / low) / math.log(high / low)

    def point(real: float, predicted: float) -> tuple[float, float]:
        return round(left + along(real), 1), round(top + size - along(predicted), 1)

    band = " ".join("%g,%g" % point(real, real * factor)
                    for real, factor in [(low, 1), (low, 1.1), (high / 1.1, 1.1), (high, 1), (high, 0.9),
                                         (low / 0.9, 0.9)])
    parts = ["<svg xmlns='http://www.w3.org/2000/svg' width='580' height='560' font-family='sans-serif' "
             "font-size='13'>", "<title>Predicted against real time</title>",
             "<rect width='100%' height='100%' fill='white'/>", f"<polygon points='{band}' fill='#e8e8e8'/>"]
    for tick in (digit * 10.0 ** power for power in range(-3, 3) for digit in (1, 2, 5)):
        if low <= tick <= high:
            x, y = point(tick, tick)
            parts += [f"<path d='M{x} {top}v{size}M{left} {y}h{size}' stroke='#ddd'/>",
                      f"<text x='{x}' y='{top + size + 18}' text-anchor='middle'>{tick:g}</text>",
                      f"<text x='{left - 8}' y='{y + 4}' text-anchor='end'>{tick:g}</text>"]
    parts += [f"<path d='M{left} {top + size}l{size} {-size}' stroke='#999'/>",
              f"<text x='{left + size / 2}' y='{top + size + 42}' text-anchor='middle'>real time (s)</text>",
              f"<text transform='translate(22 {top + size / 2}) rotate(-90)' text-anchor='middle'>"
              "predicted time (s)</text>",
              f"<text x='{left + size - 8}' y='{top + size - 12}' text-anchor='end'>"
              "dots: ticc; rings: SimGrid; band: 10% either way</text>"]
    for row, (target, colour) in enumerate(zip(dict.fromkeys(result.target for result in results), COLOURS)):
        parts.append(f"<text x='{left + 12}' y='{top + 20 + 18 * row}' fill='{colour}'>{target}</text>")
        for result in (result for result in results if result.target == target):
            for seconds, style in [(result.simgrid, f"r='4.5' fill='none' stroke='{colour}'"),
                                   (result.predicted, f"r='3' fill='{colour}'")]:
                if seconds:
                    x, y = point(min(result.real), seconds)
                    parts.append(f"<circle cx='{x}' cy='{y}' {style}>"
                                 f"<title>{result.program}</title></circle>")
    return "\n".join([*parts, "</svg>\n"])
