"""What the suites share: their options, running commands, and timing them."""
import argparse
import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

Word = str | Path
Command = Sequence[Word]

MOST_REPEATS, TURN_SECONDS = 5, 0.5


@dataclass(frozen=True)
class Bench:
    """A suite runs in an empty working folder."""

    build: Path
    options: argparse.Namespace

    @property
    def dagmill(self) -> Path:
        return self.build / "dagmill"

    def chosen(self, names: Iterable[str]) -> list[str]:
        """Those that --only picks; all, if it names none of them."""
        names = list(names)
        return [name for name in names if any(part in name for part in self.options.only)] or names

    def scaled(self, size: int) -> int:
        return max(1, round(size * float(self.options.scale)))

    def rivals(self, module: Path, *flags: str) -> tuple[Command, Command]:
        """dagmill on one thread, which writes ours.o, and llc, which writes theirs.o."""
        words: Command = ["-filetype=obj", *flags, module, "-o"]
        return [self.dagmill, "-j1", *words, "ours.o"], ["llc-22", *words, "theirs.o"]

    def race(self, *commands: Command) -> list["Usage"]:
        """The best of each. They take turns, since a shared machine changes speed."""
        turns = [[turn(command) for command in commands] for _ in range(self.options.turns)]
        return [best(runs) for runs in zip(*turns)]


class Missing(Exception):
    """What a measurement needs."""


def output(*command: Word, feed: str = "") -> str:
    """Standard output, and then standard error."""
    result = subprocess.run(command, input=feed, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise SystemExit(f"{' '.join(map(str, command))}\nfailed:\n{result.stderr[-2000:]}")
    return result.stdout + result.stderr


def number(pattern: str, text: str) -> float:
    """What the pattern's group holds at its first match."""
    return float(re.findall(pattern, text)[0].replace(",", ""))


@dataclass(frozen=True)
class Usage:
    """In seconds, for the whole process."""

    wall: float
    cpu: float


def usage(command: Command) -> Usage:
    with tempfile.TemporaryFile("w+", errors="replace") as messages:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages) as process:
            _, process.returncode, used = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if process.returncode:
            messages.seek(0)
            raise SystemExit(f"{' '.join(map(str, command))}\nfailed:\n{messages.read()[-2000:]}")
    return Usage(wall, used.ru_utime + used.ru_stime)


def best(runs: Sequence[Usage]) -> Usage:
    return Usage(min(each.wall for each in runs), min(each.cpu for each in runs))


def turn(command: Command) -> Usage:
    """A quick command repeats, since its first run also pays for the caches that its rival has just filled."""
    runs = [usage(command)]
    while len(runs) < MOST_REPEATS and sum(each.wall for each in runs) < TURN_SECONDS:
        runs.append(usage(command))
    return best(runs)


def peak_mebibytes(command: Command) -> float:
    """Through GNU time, as a child of Python would start with Python's own peak."""
    return number(r"peak (\d+)", output("/usr/bin/time", "-f", "peak %M", *command)) / 1024


def host_instructions(command: Command) -> int:
    report = output("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts", *command)
    return int(number(r"I\s+refs:\s+([\d,]+)", report))


def section_bytes(code: Word, prefix: str) -> int:
    rows = output("llvm-size-22", "-A", code).splitlines()
    return sum(int(row.split()[1]) for row in rows if row.startswith(prefix))


def serial_share(bench: Bench, module: Path, *flags: str) -> float:
    """In percent: the median of the turns."""
    reports = (output(bench.dagmill, "-j1", "--time-report", *flags, module, "-o", "ours.o")
               for _ in range(bench.options.turns))
    shares = sorted(number(r"Serial.*?([\d.]+)%", report) for report in reports)
    return shares[len(shares) // 2]


class Table:
    """Prints each row as it comes. A column is a heading and a format."""

    def __init__(self, title: str, *columns: tuple[str, str]) -> None:
        self._columns = columns
        self._rows: list[Sequence[float]] = []
        print()
        self._print(title, [heading for heading, _ in columns])

    def _print(self, name: str, cells: Sequence[str]) -> None:
        widths = (max(len(heading) + 2, 11) for heading, _ in self._columns)
        print(f"{name:38}" + "".join(cell.rjust(width) for cell, width in zip(cells, widths)), flush=True)

    def row(self, name: str, *values: float) -> None:
        self._rows.append(values)
        self._print(name, [format(value, form) for value, (_, form) in zip(values, self._columns)])

    def mean(self, name: str = "geometric mean") -> None:
        """Of the rows since the last mean, for the columns that hold ratios: those with a slash in their heading."""
        if self._rows:
            self._print(name, [format(geometric_mean(values), form) if "/" in heading else ""
                               for values, (heading, form) in zip(zip(*self._rows), self._columns)])
        self._rows = []
