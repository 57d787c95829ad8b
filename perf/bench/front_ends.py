"""Whole compilations, from source to object, with LLVM's back end and with dagmill."""
import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path

from inputs import ROOT, clang, triton_python, zig
from measure import Bench, Missing, Table

EXAMPLES = ROOT / "examples"
REGEX = """#include <regex>
bool is_word(const std::string &text) { return std::regex_match(text, std::regex("[a-z]+")); }
"""
SOURCES = {"small C file": str(EXAMPLES / "demo/mandelbrot.c"), "duktape": "/usr/share/duktape/duktape.c",
           "C++, <regex>": "regex.cpp"}

Scripts = tuple[str, str]  # for the shell: with LLVM's back end, and with dagmill


def quoted(*words: str | Path) -> str:
    return shlex.join(map(str, words))


def with_clang(source: str, level: str, bench: Bench) -> Scripts:
    plain = quoted(*clang(is_cxx=source.endswith(".cpp")), *level.split(), source)
    return plain, f"{plain} -fpass-plugin={quoted(bench.build / 'dagmill-clang.so')}"


def with_zig(bench: Bench) -> Scripts:
    """Each turn has an empty cache of its own, as after an edit."""
    start = quoted(zig(bench), "build-obj", "-target", "mipsel-linux-musleabi", EXAMPLES / "zig/words.zig")
    start = f"ZIG_LOCAL_CACHE_DIR=$(mktemp -dp .) {start}"
    return start, (f"{start} -fno-emit-bin -femit-llvm-bc=words.bc && "
                   f"{quoted(bench.dagmill)} -O0 -relocation-model=static words.bc")


def with_rust(bench: Bench) -> Scripts:
    if not bench.options.rust_library:
        raise Missing("--rust-library")
    start = quoted("rustc", "--target=mipsel-unknown-linux-gnu", "--edition=2024", "--crate-type=rlib", "-g",
                   "-Ccodegen-units=1", "-Cpanic=abort", f"-L{bench.options.rust_library}", EXAMPLES / "rust/words.rs")
    return f"{start} --emit=obj", f"{start} --emit=llvm-bc && {quoted(bench.dagmill)} -O0 words.bc"


def with_triton(bench: Bench) -> Scripts:
    if not (bench.build / "dagmill_triton.py").exists():
        raise Missing("a build with the library")
    start = (f'PYTHONPATH={quoted(bench.build)} TRITON_CACHE_DIR=$(mktemp -dp "$PWD") '
             + quoted(triton_python(bench), "-B", EXAMPLES / "triton/sweep.py"))
    return start, f"{start} dagmill"


ROWS: dict[str, Callable[[Bench], Scripts]] = {
    **{f"{name} {level}": partial(with_clang, source, level)
       for name, source in SOURCES.items() for level in ("-O2", "-O0 -g")},
    "Zig, debug": with_zig, "Rust, debug": with_rust, "Triton, 8 tiles": with_triton}


def measure(bench: Bench) -> None:
    """Whole compilations with clang, Zig, rustc and Triton."""
    Path("regex.cpp").write_text(REGEX)
    table = Table("CPU time, from source", ("LLVM ms", ".0f"), ("dagmill ms", ".0f"), ("LLVM/ours", ".2f"))
    for name in bench.chosen(ROWS):
        try:
            theirs, ours = bench.race(*(["sh", "-c", script] for script in ROWS[name](bench)))
            table.row(name, theirs.cpu * 1e3, ours.cpu * 1e3, theirs.cpu / ours.cpu)
        except Missing as missing:
            print(f"{name:38}needs {missing}")
