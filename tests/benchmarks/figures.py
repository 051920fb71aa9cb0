"""To add a row, write a `@benchmark` in a bench_*.py here that yields a `Figure`."""

from typing import NamedTuple

BENCHMARKS = {}
HEADINGS = ("Work", "thurbox", "Compared with", "Ratio", "Required", "Goal", "")
WIDTHS = (44, 11, 32, 7, 10, 8, 6)


class Figure(NamedTuple):
    """With a `baseline`, `required` and `goal` are ratios to it; else they are in `unit`."""

    work: str
    value: float
    unit: str
    required: float | None
    goal: float | None = None
    baseline: float | None = None
    baseline_name: str = "bare tmux"

    @property
    def score(self):
        return self.value if self.baseline is None else self.value / max(self.baseline, 1e-9)

    def cells(self):
        compared = self.baseline is not None
        unit = "x" if compared else f" {self.unit}"
        verdict = "goal" if self.goal and self.score <= self.goal else ""
        if self.required and not verdict:
            verdict = "ok" if self.score <= self.required else "MISSED"
        return (
            self.work,
            f"{_number(self.value)} {self.unit}",
            f"{_number(self.baseline)} {self.unit}, {self.baseline_name}" if compared else "",
            f"{_number(self.score)}x" if compared else "",
            f"{self.required:g}{unit}" if self.required else "",
            f"{self.goal:g}{unit}" if self.goal else "",
            verdict,
        )


def benchmark(function):
    """The function gets a fresh world. Its name selects it on the command line."""
    BENCHMARKS[function.__name__] = function
    return function


def print_row(cells):
    line = "".join(cell.ljust(width) for cell, width in zip(cells, WIDTHS, strict=True))
    print(line.rstrip(), flush=True)


def _number(value):
    return f"{value:.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"
