"""What the profiler costs, and how well a profile agrees with the clocks. The costs are for Duktape; the rest is for
twelve copies of it, so that a run lasts long enough for the system to give a second thread its own core."""
import json
from pathlib import Path
from statistics import median

from inputs import joined_copies, program
from measure import Bench, host_instructions, number, output, usage


def recording_cost(bench: Bench, module: Path) -> float:
    """The median over many short runs side by side, as a shared machine changes speed by more than this cost."""
    plain = bench.rivals(module)[0]
    return median(usage([*plain, "--profile=p.json"]).cpu / usage(plain).cpu for _ in range(bench.scaled(200))) - 1


def recorded(bench: Bench, module: Path, threads: int) -> tuple[int, float, float]:
    """The wall time, the tasks' share of the CPU time, and the projected speed-up on two threads."""
    output(bench.dagmill, module, f"-j{threads}", "--profile=p.json", "-o", "ours.o")
    data = json.loads(Path("p.json").read_text())
    return (data["wall_time"], sum(data["task_times"]) / data["cpu_time"],
            number(r"speed-up +([\d.]+)", output(bench.dagmill, "report", "p.json")))


def measure(bench: Bench) -> None:
    """What the profiler costs, and how close its projection comes."""
    one = program(bench, "duktape")
    # ./dev makes these two builds, which have no profile guidance. The second has -DWITHOUT_PROFILER.
    builds = [bench.build.with_name(name) / "dagmill" for name in ("build-hooks", "build-no-hooks")]
    if all(path.exists() for path in builds):
        with_hooks, without = (host_instructions([path, "-j1", one, "-o", "ours.o"]) for path in builds)
        print(f"Unused, the profiler adds {with_hooks / without - 1:.2%} to the instructions executed.")
    print(f"Recording adds {recording_cost(bench, one):.1%} to the CPU time.")
    many = joined_copies(bench, [one], bench.scaled(12))
    runs = [[recorded(bench, many, threads) for threads in (1, 2)] for _ in range(5 * bench.options.turns)]
    alone, shared = (min(column) for column in zip(*runs))
    print(f"The phases add up to {alone[1]:.1%} of the CPU time.")
    print(f"Two threads: {alone[2]:.2f} times projected, {alone[0] / shared[0]:.2f} measured.")
