"""What every test needs to compile, link and run a program. See tests/README.md."""
import fcntl
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("DAGMILL_BUILD", "build")
DAGMILL = BUILD / "dagmill"
CLANG = "clang-22"

Word = str | Path


@dataclass(frozen=True)
class Target:
    name: str
    triple: str
    qemu: tuple[str, ...]
    cflags: tuple[str, ...] = ()  # for clang
    flags: tuple[str, ...] = ()  # for dagmill
    link_flags: tuple[str, ...] = ()
    linker_triple: str = ""

    def gcc(self, cxx: bool = False) -> list[str]:
        return [f"{self.linker_triple or self.triple}-{'g++' if cxx else 'gcc'}", *self.link_flags]


TARGETS = {
    target.name: target
    for target in (
        Target("o32", "mipsel-linux-gnu", ("qemu-mipsel",), flags=("-mcpu=mips32r2",)),
        Target("o32be", "mips-linux-gnu", ("qemu-mips",), flags=("-mcpu=mips32r2",)),
        Target("n64", "mips64el-linux-gnuabi64", ("qemu-mips64el",), flags=("-mcpu=mips64r2",)),
        Target("n64be", "mips64-linux-gnuabi64", ("qemu-mips64",), flags=("-mcpu=mips64r2",)),
        Target("n32", "mips64el-linux-gnuabin32", ("qemu-mipsn32el",), flags=("-mcpu=mips64r2",),
               link_flags=("-mabi=n32",), linker_triple="mips64el-linux-gnuabi64"),
        Target("o32r6", "mipsisa32r6el-linux-gnu", ("qemu-mipsel", "-cpu", "mips32r6-generic")),
        Target("n64r6", "mipsisa64r6el-linux-gnuabi64", ("qemu-mips64el", "-cpu", "I6400")),
        Target("msa", "mips64el-linux-gnuabi64", ("qemu-mips64el", "-cpu", "Loongson-3A4000"),
               ("-march=mips64r5", "-mmsa"), ("-mcpu=mips64r5", "-mattr=+msa")),
        Target("dsp", "mipsel-linux-gnu", ("qemu-mipsel", "-cpu", "74Kf"), ("-mdspr2",),
               ("-mcpu=mips32r2", "-mattr=+dspr2")),
    )
}
MAIN_TARGETS = [TARGETS[name] for name in ("o32", "o32be", "n64", "n64be")]


def run(*command: Word, status: int | None = 0, timeout: float = 120, text: bool = True,
        **options: Any) -> "subprocess.CompletedProcess[Any]":
    """Runs a command, and fails the test unless it exits with `status` (None accepts any)."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    if text:
        options.setdefault("errors", "replace")
    result = subprocess.run([str(word) for word in command], capture_output=True, timeout=timeout, check=False,
                            **options)
    assert status in (None, result.returncode), (
        f"{' '.join(map(str, command))}\nexited with {result.returncode}:\n{result.stderr}\n{result.stdout[-2000:]}")
    return result


def built(target: str) -> Path:
    """A program of the build folder, such as "tests/unit/deque_test", brought up to date."""
    with (BUILD / ".test-lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        run("ninja", "-C", BUILD, target, timeout=1800)
    return BUILD / target


def compile_ir(source: Path, output: Path, target: Target, *flags: Word) -> Path:
    """Compiles a module with every verifier on; position-independent unless the flags say otherwise."""
    run(DAGMILL, "--verify", f"-mtriple={target.triple}", "-relocation-model=pic", *target.flags, *flags, source,
        "-o", output)
    return output


def bitcode(source: Path, output: Path, target: Target, *cflags: Word, clang: str = CLANG) -> Path:
    """Turns C or C++ into optimized bitcode."""
    run(clang, f"--target={target.triple}", "-O2", "-fPIC", "-w", "-c", "-emit-llvm", *target.cflags, *cflags, source,
        "-o", output)
    return output


def link(inputs: Sequence[Word], program: Path, target: Target, cxx: bool = False) -> Path:
    """Links statically with the cross gcc, which also compiles any C file among the inputs."""
    run(*target.gcc(cxx), "-static", *inputs, "-lm", "-pthread", "-latomic", "-o", program)
    if "P5600" in target.qemu:
        # qemu's one 32-bit CPU with MSA takes only programs marked for the 2008 NaNs, which Debian's C library is not.
        image = bytearray(program.read_bytes())
        image[37 if "mipsel" in target.triple else 38] |= 4
        program.write_bytes(image)
    return program


def execute(program: Path, target: Target, status: int | None = 0) -> str:
    """Runs a program under qemu, and returns what it printed."""
    return str(run(*target.qemu, program, status=status, cwd=program.parent).stdout)


def compile_and_run(source: Path | str, folder: Path, target: Target, *flags: Word, cflags: Sequence[Word] = (),
                    beside: Sequence[Word] = ()) -> str:
    """From a .ll, .bc, .c or .cpp file, or the text of a module, to its output. gcc builds the files `beside`."""
    if isinstance(source, str):
        (folder / "module.ll").write_text(source)
        source = folder / "module.ll"
    cxx = source.suffix == ".cpp"
    module = bitcode(source, folder / "module.bc", target, *cflags) if cxx or source.suffix == ".c" else source
    code = compile_ir(module, folder / "module.o", target, *flags)
    return execute(link([code, *beside], folder / "program", target, cxx), target)
