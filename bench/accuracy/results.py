"""The accuracy benchmark's table and plot."""

import dataclasses
import itertools
import math
import statistics

COLOURS = ["#1668b3", "#c4500a", "#1d8348", "#8e44ad", "#333333"]


@dataclasses.dataclass
class Trial:
    real: float
    predicted: float
    compute: float
    simgrid: float | None


@dataclasses.dataclass
class Result:
    target: str
    program: str
    trials: list[Trial]

    def runs(self) -> list[float]:
        return [trial.real for trial in self.trials]

    def real(self) -> float:
        return statistics.median(self.runs())

    def errors(self) -> list[float]:
        return [trial.predicted / trial.real - 1 for trial in self.trials]

    def error(self) -> float:
        return statistics.median(self.errors())

    def simgrid_error(self) -> float | None:
        errors = [trial.simgrid / trial.real - 1 for trial in self.trials if trial.simgrid]
        return statistics.median(errors) if errors else None


def table(results: list[Result]) -> str:
    def span(errors: list[float]) -> str:
        return f"{min(errors):+.0%} to {max(errors):+.0%}"

    lines = ["| target | program | compute | real (s) | real runs | ticc's error | its trials | SimGrid's error |",
             "|---|---|" + "--:|" * 6]
    for result in results:
        share = statistics.median(trial.compute / trial.predicted for trial in result.trials)
        simgrid = result.simgrid_error()
        cells = [result.target, result.program, f"{share:.0%}", f"{result.real():.3f}",
                 span([run / result.real() - 1 for run in result.runs()]), f"{result.error():+.1%}",
                 span(result.errors()), "none" if simgrid is None else f"{simgrid:+.1%}"]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def summary(results: list[Result]) -> str:
    rows = {
        "ticc": [result.error() for result in results],
        "SimGrid": [error for result in results if (error := result.simgrid_error()) is not None],
        "ticc, single trials": [error for result in results for error in result.errors()],
        "a real run as the prediction of the next":
            [run / later - 1 for result in results for run, later in itertools.pairwise(result.runs())],
    }
    sizes = {name: [abs(error) for error in errors] for name, errors in rows.items() if errors}
    return "\n".join(f"{name}: median error {statistics.median(errors):.1%}, worst {max(errors):.1%}, "
                     f"of {len(errors)}" for name, errors in sizes.items())


def plot(results: list[Result]) -> str:
    """Logarithmic axes. Dots are ticc's predictions, rings SimGrid's, and the band is 10% either way."""
    times = [result.real() * (1 + (error or 0))
             for result in results for error in (0, result.error(), result.simgrid_error())]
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
            for error, style in [(result.simgrid_error(), f"r='4.5' fill='none' stroke='{colour}'"),
                                 (result.error(), f"r='3' fill='{colour}'")]:
                if error is not None:
                    x, y = point(result.real(), result.real() * (1 + error))
                    parts.append(f"<circle cx='{x}' cy='{y}' {style}>"
                                 f"<title>{result.program}</title></circle>")
    return "\n".join([*parts, "</svg>\n"])
