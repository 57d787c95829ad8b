"""The programs that the suites compile. What takes long to make is kept in the build folder, under bench/."""
import hashlib
import shutil
import tempfile
from collections.abc import Callable, Iterable
from contextlib import chdir
from pathlib import Path

from measure import Bench, Missing, output

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TRIPLES = {"o32": "mipsel-linux-gnu", "n64": "mips64el-linux-gnuabi64"}
PIC = "-relocation-model=pic"

# Each runs for a moment and prints a digest of its results. Most wrap a library from Debian's packages.
PROGRAMS = {path.stem: path for path in sorted((HERE / "programs").glob("*.c*"))}
LARGE_PROGRAMS = ("duktape", "image", "containers")


def clang(abi: str = "o32", is_cxx: bool = False) -> list[str]:
    """Left to itself, clang may take the headers of another target whose gcc is installed."""
    triple = TRIPLES[abi]
    folders = [f"/usr/{triple}/include/c++/12", f"/usr/{triple}/include/c++/12/{triple}"] if is_cxx else []
    return ["clang-22", f"--target={triple}", "-nostdlibinc",
            *(f"-isystem{folder}" for folder in (*folders, f"/usr/{triple}/include")),
            "-idirafter/usr/include", "-idirafter/usr/share", "-fPIC", "-w", "-c"]


def kept(bench: Bench, name: str, key: Iterable[object], make: Callable[[Path], object]) -> Path:
    """A file or a folder, which `make` is given the path of. A path in the key counts with its contents."""
    parts = [(part, part.read_bytes()) if isinstance(part, Path) else part for part in key]
    path = bench.build / "bench" / f"{hashlib.sha256(repr(parts).encode()).hexdigest()[:12]}-{name}"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder, chdir(folder):
            make(Path(folder, name))
            Path(name).rename(path)
    return path


def program(bench: Bench, name: str, abi: str = "o32", *flags: str) -> Path:
    """As bitcode, optimized unless the flags say otherwise."""
    source = PROGRAMS[name]
    command = [*clang(abi, source.suffix == ".cpp"), "-O2", *flags, "-emit-llvm"]
    return kept(bench, f"{name}.bc", [command, source], lambda out: output(*command, source, "-o", out))


def joined_copies(bench: Bench, modules: list[Path], count: int) -> Path:
    """Of whole programs, linked as full LTO would. Each copy's `main` gets a name of its own."""
    def make(out: Path) -> None:
        copies: list[Path] = []
        for module in modules:
            output("opt-22", "-passes=internalize", "-internalize-public-api-list=main", "-S", module, "-o", "one.ll")
            text = Path("one.ll").read_text()
            for _ in range(count):
                copies.append(Path(f"copy{len(copies)}.ll"))
                copies[-1].write_text(text.replace("@main(", f"@{copies[-1].stem}("))
        output("llvm-link-22", *copies, "-o", out)

    return kept(bench, "joined.bc", [count, *modules], make)


def tool(bench: Bench, option: str, usual: str) -> Path:
    """The program that an option names, or else the one that the tests install."""
    given = getattr(bench.options, option)
    found = Path(shutil.which(given) or given) if given else Path.home() / ".cache/dagmill-tests" / usual
    if not found.exists():
        raise Missing(f"--{option}")
    return found.absolute()


def triton_python(bench: Bench) -> Path:
    return tool(bench, "triton", "triton/bin/python")


def zig(bench: Bench) -> Path:
    return tool(bench, "zig", "zig/bin/zig")
