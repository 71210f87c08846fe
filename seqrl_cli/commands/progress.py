"""Progress on standard error: a live bar on a terminal, sparse plain lines anywhere else."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from seqrl_cli.commands.terminal import printable, say
from seqrl_cli.numerics.formatting import number

BARS = "▁▂▃▄▅▆▇█"
CURVE_WIDTH = 24

Display = Callable[[int, int, str], None]
"""Takes the work done, the work in all, and a few words on how it is going."""


class Pace:
    """Rate and time left, measured from the first call, since a resumed run starts part-way."""

    def __init__(self, unit: str) -> None:
        self.unit = unit
        self.first: tuple[float, int] | None = None

    def describe(self, done: int, total: int) -> str:
        now = time.monotonic()
        began, start = self.first = self.first or (now, done)
        text = f"{done:,}/{total:,} {self.unit}"
        if done <= start or now <= began:
            return text
        rate = (done - start) / (now - began)
        left = timedelta(seconds=round(min((total - done) / rate, 1e10)))
        return f"{text}, {rate:,.{0 if rate >= 10 else 2}f}/s, {left} left"


class LatestScores:
    """A few words on how training is going; on a terminal, with a small curve of the main score."""

    def __init__(self) -> None:
        self.history: list[float] = []

    def __call__(self, metrics: dict[str, float]) -> str:
        main = [name for name in metrics if name.startswith("validation/")][:1]
        shown = main + [name for name in metrics if name == "train/loss"]
        words = ", ".join(f"{name} {number(metrics[name])}" for name in shown)
        if not (main and sys.stderr.isatty()):
            return words
        score = metrics[main[0]]
        if math.isfinite(score) and self.history[-1:] != [score]:
            self.history.append(score)
        return f"{small_curve(self.history)} {words}"


def small_curve(values: list[float]) -> str:
    """A bar for each value, or for an even sample of them that ends with the latest."""
    stride = math.ceil(len(values) / CURVE_WIDTH) or 1
    newest_first = values[::-stride]
    low = min(newest_first, default=0)
    high = max(newest_first, default=0)
    span = high - low or 1
    bars = []
    for value in reversed(newest_first):
        share = (value - low) / span
        bars.append(BARS[round(share * (len(BARS) - 1))])
    return "".join(bars)


@contextmanager
def progress_display(unit: str, quiet: bool) -> Iterator[Display]:
    if quiet:
        yield lambda done, total, words: None
    elif sys.stderr.isatty():
        yield from _live_bar(Pace(unit))
    else:
        yield _plain_lines(Pace(unit))


def _plain_lines(pace: Pace) -> Display:
    began = time.monotonic()
    due = began + 2

    def show(done: int, total: int, words: str) -> None:
        nonlocal due
        line, now = pace.describe(done, total), time.monotonic()
        if now >= due:
            say(f"{line}  {words}".rstrip())
            due = now + min(60, now - began)

    return show


def _live_bar(pace: Pace) -> Iterator[Display]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn
    from rich.table import Column

    text = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=False))
    console = Console(stderr=True, soft_wrap=True)
    with Progress(BarColumn(16), text, console=console, transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda done, total, words: bar.update(
            task, completed=done, total=total, description=printable(f"{pace.describe(done, total)}\n{words}")
        )
