"""Shows what the profiler costs, and how well a profile agrees with the clocks. The costs are for Duktape; the rest is
for twelve copies of it, so that a run lasts long enough for the system to give a second thread its own core."""
import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median

COPIES = 12


def output_of(*command: str | Path) -> str:
    result = subprocess.run(command, check=True, capture_output=True, text=True)
    return result.stdout + result.stderr


def make_modules(folder: Path) -> tuple[Path, Path]:
    one, many = folder / "one.bc", folder / "many.bc"
    output_of("clang-22", "--target=mipsel-linux-gnu", "-O2", "-fPIC", "-w", "-c", "-emit-llvm",
              "/usr/share/duktape/duktape.c", "-o", one)
    text = output_of("llvm-dis-22", one, "-o", "-")
    copies = [folder / f"copy{number}.ll" for number in range(COPIES)]
    for copy in copies:
        copy.write_text(text.replace("@duk_", f"@{copy.stem}_"))
    output_of("llvm-link-22", *copies, "-o", many)
    return one, many


def instructions(dagmill: str, module: Path) -> int:
    report = output_of("valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={module}.counts",
                       dagmill, "-j1", module)
    return int(re.findall(r"I\s+refs:\s+([\d,]+)", report)[0].replace(",", ""))


def cpu_time(*command: str | Path) -> float:
    with subprocess.Popen(command) as process:
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return float(usage.ru_utime + usage.ru_stime)


def recording_cost(dagmill: str, module: Path, pairs: int) -> float:
    """The median over many short runs side by side, as a shared machine changes speed by more than this cost."""
    plain: list[str | Path] = [dagmill, "-j1", module]
    return median(cpu_time(*plain, f"--profile={module}.json") / cpu_time(*plain) for _ in range(pairs)) - 1


def recorded(dagmill: str, module: Path, threads: int) -> tuple[int, float, float]:
    """The wall time, the tasks' share of the CPU time, and the projected speed-up on two threads."""
    profile = module.with_suffix(".json")
    output_of(dagmill, module, f"-j{threads}", f"--profile={profile}")
    data = json.loads(profile.read_text())
    return (data["wall_time"], sum(data["task_times"]) / data["cpu_time"],
            float(re.findall(r"speed-up +([\d.]+)", output_of(dagmill, "report", profile))[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dagmill")
    parser.add_argument("with_hooks", help="a build without profile guidance")
    parser.add_argument("without_hooks", help="the same with -DWITHOUT_PROFILER")
    parser.add_argument("--turns", type=int, default=10)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        one, many = make_modules(Path(folder))
        unused = instructions(options.with_hooks, one) / instructions(options.without_hooks, one)
        print(f"Unused, the profiler adds {unused - 1:.2%} to the instructions executed.")
        print(f"Recording adds {recording_cost(options.dagmill, one, 20 * options.turns):.1%} to the CPU time.")
        runs = [[recorded(options.dagmill, many, threads) for threads in (1, 2)] for _ in range(options.turns)]
        alone, shared = (min(column) for column in zip(*runs))
        print(f"The phases add up to {alone[1]:.1%} of the CPU time.")
        print(f"Two threads: {alone[2]:.2f} times projected, {alone[0] / shared[0]:.2f} measured.")


if __name__ == "__main__":
    main()
