"""What Debian 12 lacks or has too old: tools from conda-forge, and Rust's library for MIPS. Both are kept."""
import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import ROOT, run

CACHE = Path.home() / ".cache/dagmill-tests"
RUSTC = "/usr/bin/rustc"  # Debian's, which comes with the source of its library


@contextlib.contextmanager
def one_at_a_time(folder: Path) -> Iterator[None]:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def conda_environment(name: str, *installs: list[str]) -> Path:
    """Each of `installs` is the arguments of one call of micromamba."""
    prefix, done = CACHE / name, CACHE / name / ".complete"
    if not done.exists() and not shutil.which("micromamba"):
        pytest.skip(f"micromamba is needed to install {name}")
    with one_at_a_time(prefix):
        for index, words in enumerate([] if done.exists() else installs):
            run("micromamba", "install" if index else "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", *words,
                timeout=900)
        done.touch()
    return prefix


def conda_program(name: str, specification: str) -> Path:
    return conda_environment(name, [specification]) / "bin" / name


def triton_python() -> Path:
    """Triton compiles for AMD's chips without the CUDA packages that it would pull in."""
    return conda_environment("triton", ["python=3.13", "setuptools", "libstdcxx", "zstd"],
                             ["--no-deps", "triton=3.6.0=*py313*"]) / "bin/python"


def rust_library() -> Path:
    """`core` takes half a minute to build, so all builds share one copy."""
    folder = ROOT / f"build/rust-{run(RUSTC, '--version').stdout.split()[1]}"
    with one_at_a_time(folder):
        run("make", "-C", ROOT / "examples/rust", f"LIBRARY={folder}", folder / "compiler_builtins.bc", timeout=900,
            env={**os.environ, "PATH": "/usr/bin"})
    return folder
