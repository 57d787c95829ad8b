"""Reads the tables of meanings. Run as a program, it rewrites docs/meanings.md."""
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/meanings.md"
FILES = {"All targets": "ir/meanings.def", "MIPS": "targets/mips/meanings.def", "AMDGPU": "targets/amdgpu/meanings.def"}
KINDS = {"ATTRIBUTE": "Attributes", "STRING": "String attributes", "CONVENTION": "Calling conventions",
         "FLAG": "Module flags", "METADATA": "Named metadata", "ATTACHMENT": "Attachments", "FEATURE": "Features"}
VERDICTS = {"HONOURED": "honoured", "SAFE": "safe to ignore", "REFUSED": "refused"}
HEAD = """# Attributes, metadata and features

Every name that LLVM 22 gives a meaning is *honoured*, *safe to ignore* or *refused* with an error. A target's own rows
come before those for all targets. The compiler reads the same rows, in `ir/meanings.def` and each target's file of that
name; `python3 tests/support/meanings.py` makes this page from them.

A name that is not listed means nothing to LLVM 22 either. Such a feature or `amdgpu-` attribute gets a warning. Other
string attributes and metadata are a front end's own, and are ignored. An attribute of a later LLVM is refused.
"""


@dataclass(frozen=True)
class Row:
    kind: str
    verdict: str
    names: tuple[str, ...]
    remark: str


def rows(table: str) -> list[Row]:
    strings = r'((?:\s*"(?:\\.|[^"\\])*")+)'
    found = re.findall(rf"(?m)^MEANING\((\w+), (\w+),{strings},{strings}\)", (ROOT / FILES[table]).read_text())

    def joined(text: str) -> str:
        return "".join(re.findall(r'"((?:\\.|[^"\\])*)"', text)).replace('\\"', '"')

    return [Row(kind, verdict, tuple(joined(names).split(",")), joined(why)) for kind, verdict, names, why in found]


def verdict_on(known: list[Row], kind: str, name: str) -> str | None:
    return next((row.verdict for row in known
                 if row.kind == kind and any(fnmatchcase(name, pattern) for pattern in row.names)), None)


def page() -> str:
    lines = [HEAD]
    for table in FILES:
        lines.append(f"## {table}\n")
        for kind, title in KINDS.items():
            chosen = sorted((row for row in rows(table) if row.kind == kind),
                            key=lambda row: list(VERDICTS).index(row.verdict))
            if chosen:
                lines.append(f"| {title.lower()} | what happens | how or why |\n|---|---|---|")
                lines += [f"| `{'`, `'.join(row.names)}` | {VERDICTS[row.verdict]} | {row.remark} |" for row in chosen]
                lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page())
