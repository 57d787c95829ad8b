"""Times dagmill beside llc on real programs from Debian's packages: whole processes, best of several turns."""
import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

PROGRAMS = {
    "duktape": ("/usr/share/duktape/duktape.c",),
    "stb_image": ("/usr/include/stb/stb_image.h", "-DSTB_IMAGE_IMPLEMENTATION"),
    "stb_truetype": ("/usr/include/stb/stb_truetype.h", "-DSTB_TRUETYPE_IMPLEMENTATION"),
    "stb_vorbis": ("/usr/include/stb/stb_vorbis.h",),
}


def clang(triple: str) -> list[str]:
    """Left to itself, clang may take the headers of another target whose gcc is installed."""
    return ["clang-22", f"--target={triple}", "-nostdlibinc", "-isystem", f"/usr/{triple}/include", "-idirafter",
            "/usr/include", "-fPIC", "-w", "-c"]


def wall_time(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - start


def text_size(path: Path) -> int:
    rows = subprocess.run(["llvm-size-22", "-A", path], check=True, capture_output=True, text=True).stdout.splitlines()
    return sum(int(row.split()[1]) for row in rows if row.startswith(".text"))


def measure(name: str, options: argparse.Namespace, folder: Path) -> float:
    """Prints a row, and returns the speed-up on one thread."""
    module, ours, theirs = folder / f"{name}.bc", folder / "ours.o", folder / "theirs.o"
    subprocess.run([*clang(options.triple), "-O2", "-emit-llvm", "-x", "c", *PROGRAMS[name], "-o", module], check=True)
    flags = [f"-O{options.level}", "-filetype=obj", "-relocation-model=pic", str(module), "-o"]
    commands = [["llc-22", *flags, str(theirs)], [options.dagmill, "-j1", *flags, str(ours)],
                [options.dagmill, *flags, str(ours)]]
    turns = [[wall_time(command) for command in commands] for _ in range(options.turns)]
    llc, one, every = (min(times) for times in zip(*turns))
    print(f"{name:14}{llc * 1e3:10.0f}{one * 1e3:10.1f}{every * 1e3:10.1f}{llc / one:10.1f}"
          f"{text_size(ours) / text_size(theirs):11.2f}")
    return float(llc / one)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dagmill")
    parser.add_argument("--triple", default="mipsel-linux-gnu")
    parser.add_argument("--level", default="2")
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--only", choices=PROGRAMS, action="append", help="time just this program")
    options = parser.parse_args()
    every = f"-j{len(os.sched_getaffinity(0))} ms"
    print(f"{'':14}{'llc ms':>10}{'-j1 ms':>10}{every:>10}{'llc/-j1':>10}{'code/llc':>11}")
    with tempfile.TemporaryDirectory() as folder:
        ratios = [measure(name, options, Path(folder)) for name in options.only or PROGRAMS]
        print(f"{'geometric mean':44}{geometric_mean(ratios):10.1f}")


if __name__ == "__main__":
    main()
