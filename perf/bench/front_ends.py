"""Times whole compilations, from source to object, with LLVM's back end and with dagmill: CPU time, best of several."""
import argparse
import os
import resource
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench import PROGRAMS, clang

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
TRIPLE = "mipsel-linux-gnu"
REGEX = """#include <regex>
bool is_word(const std::string &text) { return std::regex_match(text, std::regex("[a-z]+")); }
"""

Row = tuple[str, str, str]  # a name, and a shell command for each back end


def clang_rows(build: Path, folder: Path) -> Iterator[Row]:
    (folder / "regex.cpp").write_text(REGEX)
    headers = f"/usr/{TRIPLE}/include/c++/12"
    compiler, *common = clang(TRIPLE)
    sources = {"small C file": [*common, str(EXAMPLES / "demo/mandelbrot.c")],
               "duktape": [*common, *PROGRAMS["duktape"]],
               "C++, <regex>": ["-isystem", headers, "-isystem", f"{headers}/{TRIPLE}", *common, "regex.cpp"]}
    for name, words in sources.items():
        for level in ("-O2", "-O0 -g"):
            plain = f"{compiler} {level} {shlex.join(words)}"
            yield f"{name} {level}", plain, f"{plain} -fpass-plugin={shlex.quote(str(build))}/dagmill-clang.so"


def zig_row(zig: str) -> Row:
    """Each turn has an empty cache of its own, as after an edit."""
    start = shlex.join([zig, "build-obj", "-target", "mipsel-linux-musleabi", str(EXAMPLES / "zig/words.zig")])
    start = f"ZIG_LOCAL_CACHE_DIR=$(mktemp -dp .) {start}"
    return ("Zig, debug", start,
            f"{start} -fno-emit-bin -femit-llvm-bc=words.bc && dagmill -O0 -relocation-model=static words.bc")


def rust_row(library: Path) -> Row:
    start = shlex.join(["rustc", "--target=mipsel-unknown-linux-gnu", "--edition=2024", "--crate-type=rlib", "-g",
                        "-Ccodegen-units=1", "-Cpanic=abort", f"-L{library.resolve()}", f"{EXAMPLES}/rust/words.rs"])
    return "Rust, debug", f"{start} --emit=obj", f"{start} --emit=llvm-bc && dagmill -O0 words.bc"


def triton_row(python: str) -> Row:
    start = f"TRITON_CACHE_DIR=$(mktemp -dp .) {shlex.join([python, str(EXAMPLES / 'triton/sweep.py')])}"
    return "Triton, 8 tiles", start, f"{start} dagmill"


def cpu_time(command: str, folder: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, shell=True, check=True, cwd=folder, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--zig", type=shutil.which, help="Zig 0.15")
    parser.add_argument("--rust-library", type=Path, help="the folder in which examples/rust built `core`")
    parser.add_argument("--triton", type=shutil.which, help="a Python that has Triton 3.6")
    parser.add_argument("--only", default="", help="the rows whose names contain this")
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    build = options.build.resolve()
    os.environ.update(PATH=f"{build}:{os.environ['PATH']}", PYTHONPATH=str(build))
    print(f"{'':24}{'LLVM ms':>10}{'dagmill ms':>12}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as work:
        rows = list(clang_rows(build, Path(work)))
        rows += [zig_row(os.path.abspath(options.zig))] if options.zig else []
        rows += [rust_row(options.rust_library)] if options.rust_library else []
        rows += [triton_row(os.path.abspath(options.triton))] if options.triton else []
        for name, *commands in rows:
            if options.only in name:
                turns = [[cpu_time(command, Path(work)) for command in commands] for _ in range(options.turns)]
                theirs, ours = (min(times) for times in zip(*turns))
                print(f"{name:24}{theirs * 1e3:10.0f}{ours * 1e3:12.0f}{theirs / ours:8.2f}", flush=True)


if __name__ == "__main__":
    main()
