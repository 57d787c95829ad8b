"""run_fuzzer.py FOLDER KIND SECONDS: fuzzes one target of the build in FOLDER, where its corpus and findings stay."""
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import seeds


def write_seeds(kind, corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        for index, seed in enumerate(seeds.every_seed(kind, Path(folder))):
            (corpus / f"seed-{index}").write_bytes(seed)


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main(folder, kind, seconds):
    corpus, log = Path(folder, "corpus", kind), Path(folder, f"{kind}.log")
    write_seeds(kind, corpus)
    wall, cpu = time.monotonic(), cpu_seconds()
    # With as many features as a compiler has, the entropic schedule would take most of the time.
    with log.open("w") as messages:
        status = subprocess.call([f"{folder}/tests/fuzz/fuzz", corpus, f"-max_total_time={seconds}", "-timeout=60",
                                  "-entropic=0", f"-artifact_prefix={folder}/{kind}-"],
                                 stderr=messages, env={**os.environ, "FUZZ_KIND": kind})
    report = log.read_text(errors="replace")
    if status:
        sys.exit(f"{report[-6000:]}\n{kind}: a finding; the whole log is {log}")
    runs = int(re.findall(r"Done (\d+) runs", report)[-1])
    print(f"{kind}: no finding in {runs:,} runs, {time.monotonic() - wall:.0f} s, {cpu_seconds() - cpu:.0f} s of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
