#!/usr/bin/env python3
"""Looks for wrong code in generated programs, for as long as asked. README.md describes it."""
import argparse
import gc
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from generated import csmith, reducer  # noqa: E402
from generated.cases import generate_batch  # noqa: E402
from generated.findings import first_failure, report  # noqa: E402
from generated.machines import BIG, GPU, LITTLE, MACHINES  # noqa: E402
from support import BUILD  # noqa: E402
from targets.mips.mips_tools import STATIC  # noqa: E402

DIALECTS = (LITTLE, GPU, BIG, LITTLE)
CASES = 300  # in a module
MACHINES_EACH = 2
MOST_FINDINGS = 20
# Debug values must survive every rewrite, and an optimizer's IR has shapes of its own.
PASSES = ("", "", "", "", "debugify", "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg)")


def machines_for(seed, names):
    rng, chosen = Random(seed), [MACHINES[name] for name in names]
    dialects = [dialect for dialect in DIALECTS if any(machine.dialect == dialect for machine in chosen)]
    able = [machine for machine in chosen if machine.dialect == dialects[seed % len(dialects)]]
    for machine in rng.sample(able, min(len(able), MACHINES_EACH)):
        static = () if machine.dialect.is_gpu or rng.random() < 0.7 else (STATIC,)
        yield replace(machine, flags=(rng.choice(("-O2", "-O2", "-O2", "-O0")), *static), passes=rng.choice(PASSES))


def try_ir(seed, options, folder, tally):
    machines = list(machines_for(seed, options.machine or MACHINES))
    cases = generate_batch(machines[0].dialect, seed, CASES)
    functions = sum(len(case.functions) for case in cases)
    for machine in machines:
        if finding := first_failure(cases, machine, folder):
            tally["findings"] += 1
            path = options.keep / f"{finding.case.name}-{machine.name}.ll"
            print(f"{path}: {finding.complaint}", flush=True)
            for smaller in reducer.reductions(finding, folder):
                path.write_text(report(smaller))
        tally[machine.name] += functions
    tally["compared"] += functions


def try_csmith(seed, options, folder, tally):
    try:
        tally["compared" if csmith.compare(seed, folder) else "skipped"] += 1
    except (AssertionError, subprocess.TimeoutExpired) as error:
        path = shutil.copytree(folder, options.keep / f"csmith-{seed}", dirs_exist_ok=True)
        print(f"{path}: {error}", flush=True)
        tally["findings"] += 1


def main():
    kinds = {"ir": try_ir, "csmith": try_csmith}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("--seed", type=int, default=int(time.time()), help="the first; by default, the time")
    limit = parser.add_mutually_exclusive_group()
    limit.add_argument("--seconds", type=float, default=60, help="start nothing after this long (default: 60)")
    limit.add_argument("--count", type=int, help="stop once this many functions or programs are compared")
    parser.add_argument("--machine", action="append", choices=MACHINES, help="for ir: only these")
    parser.add_argument("--keep", type=Path, default=BUILD / "findings", help="where findings go")
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    gc.set_threshold(1_000_000)  # a batch is many small objects, and few cycles
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    tally, deadline = Counter(compared=0, findings=0), time.monotonic() + options.seconds
    with suppress(KeyboardInterrupt):
        for seed in count(options.seed):
            with tempfile.TemporaryDirectory() as folder:
                kinds[options.kind](seed, options, Path(folder), tally)
            is_done = tally["compared"] >= options.count if options.count else time.monotonic() > deadline
            if is_done or tally["findings"] >= MOST_FINDINGS:
                break
    print(f"seeds {options.seed} to {seed}: " + ", ".join(f"{name} {number}" for name, number in tally.items()))
    return 1 if tally["findings"] else 0


if __name__ == "__main__":
    sys.exit(main())
