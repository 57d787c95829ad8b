"""count_lines.py FOLDER: after the tests of a build with gcov's counters, the share of lines that ran.

Only lines that were written count, not generated ones. FOLDER/missed.txt gets those that never ran."""
import json
import os
import subprocess
import sys
from collections import Counter, defaultdict
from pathlib import Path

REQUIRED_PERCENT = 90


def counts_by_file(folder):
    outputs = [command["output"] for command in json.loads((folder / "compile_commands.json").read_text())]
    notes = [Path(output).with_suffix(".gcno") for output in outputs if output.startswith("libdagmill-core")]
    printed = subprocess.run(["gcov", "--json-format", "--stdout", *notes], cwd=folder, capture_output=True, check=True)
    counts = defaultdict(Counter)
    for unit in printed.stdout.splitlines():
        for file in json.loads(unit)["files"]:
            name = os.path.relpath(folder / file["file"])
            if name.endswith((".c", ".h")) and not name.startswith(("..", folder.name)):
                for line in file["lines"]:
                    counts[name][line["line_number"]] += line["count"]
    return counts


def main(folder):
    lines, hits = Counter(), Counter()
    with (folder / "missed.txt").open("w") as missed:
        for name, counts in sorted(counts_by_file(folder).items()):
            source = Path(name).read_text().splitlines()
            part = "/".join(Path(name).parts[:2 if name.startswith("targets/") else 1])
            for number, count in sorted(counts.items()):
                lines[part] += 1
                hits[part] += count > 0
                if not count:
                    print(f"{name}:{number}: {source[number - 1].strip()}", file=missed)
    lines["the library"], hits["the library"] = lines.total(), hits.total()
    for part, total in lines.items():
        print(f"{part:20}{hits[part]:7,} of {total:6,} lines{100 * hits[part] / total:7.1f}%")
    return 100 * hits["the library"] < REQUIRED_PERCENT * lines["the library"]


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
