"""Measures a build of dagmill beside LLVM 22. Without a suite, it runs a quick choice of them."""
import argparse
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import front_ends
import gpu
import growth
import interfaces
import profiler
import quality
import scale
import speed
import storage
import tiles
from measure import Bench, Missing

SUITES: dict[str, Callable[[Bench], None]] = {
    "speed": speed.programs, "start": speed.start, "zig": speed.zig_tests,
    "interfaces": interfaces.measure, "front-ends": front_ends.measure,
    "quality": quality.running, "debug": quality.debugging,
    "huge": scale.huge, "bulk": scale.bulk, "storage": storage.measure, "growth": growth.measure,
    "gpu": gpu.measure, "triton": tiles.measure, "profiler": profiler.measure}

QUICK: dict[str, list[str]] = {"speed": [], "start": [], "interfaces": ["small"]}  # each with what it picks


def absolute(text: str) -> Path:
    return Path(text).absolute()


def program(text: str) -> str:
    return str(absolute(text)) if "/" in text else text


def parse_options() -> argparse.Namespace:
    listing = "\n".join(f"  {name:12}{(suite.__doc__ or '').splitlines()[0]}" for name, suite in SUITES.items())
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, epilog=f"suites:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--build", type=absolute, default=absolute("build"), help="the build folder")
    parser.add_argument("suite", nargs="?", choices=SUITES, metavar="SUITE")
    parser.add_argument("--only", metavar="TEXT", action="append", default=[],
                        help="just the programs, forms, targets or rows whose names contain this; may be repeated")
    parser.add_argument("--turns", type=int, default=2, help="a time is the best of so many")
    parser.add_argument("--scale", type=float, default=1, help="a factor for the size of generated inputs")
    parser.add_argument("--zig", type=program, help="Zig 0.15")
    parser.add_argument("--triton", metavar="PYTHON", type=program, help="a Python that has Triton 3.6")
    parser.add_argument("--rust-library", type=absolute, help="the folder in which examples/rust built `core`")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    picked = options.only
    for name, more in ({options.suite: []} if options.suite else QUICK).items():
        options.only = picked + more
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            try:
                SUITES[name](Bench(options.build, options))
            except Missing as missing:
                raise SystemExit(f"the suite '{name}' needs {missing}") from None


if __name__ == "__main__":
    main()
