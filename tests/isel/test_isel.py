"""Each .ll file under this folder is a test: comments say which instructions its functions become.

tests/README.md lists the comments. Other tests check what the instructions compute."""
import re
import shlex
from pathlib import Path

import pytest
from support import DAGMILL, run

FOLDER = Path(__file__).parent
CHECK = re.compile(r";\s*(expect|reject|at-most|count \d+)(?: on ([^:]+))?:\s*(.*?)\s*$")
DEFINE = re.compile(r"define [^@]*@([\w.]+)\(")


def runs():
    for source in sorted(FOLDER.rglob("*.ll")):
        lines = re.findall(r"(?m)^; flags:(.*)$", source.read_text())
        assert lines, f"{source} has no '; flags:' line"
        for number, line in enumerate(lines):
            yield pytest.param(source, shlex.split(line), id=f"{source.relative_to(FOLDER)}-{number}")


def checks_by_function(source):
    checks, pending = {}, []
    for line in source.read_text().splitlines():
        if check := CHECK.match(line):
            pending.append(check.groups())
        elif define := DEFINE.match(line):
            checks[define[1]], pending = pending, []
    assert not pending, "the last comments belong to no function"
    return checks


def instructions_of(assembly, name):
    body = re.search(rf"(?ms)^{re.escape(name)}:$(.*?)(?=^\t\.type\t|\Z)", assembly)
    assert body, f"{name} is not defined"
    return [" ".join(line.split()) for line in body[1].splitlines() if re.match(r"\t\w", line)]


def appear_in_order(patterns, code):
    rest = iter(code)
    return all(any(re.search(pattern, instruction) for instruction in rest) for pattern in patterns)


def holds(kind, text, code):
    if kind == "at-most":
        return len(code) <= int(text)
    if kind.startswith("count"):
        return sum(bool(re.search(text, instruction)) for instruction in code) == int(kind.split()[1])
    return appear_in_order(text.split(" ... "), code) == (kind == "expect")


@pytest.mark.parametrize("source, flags", list(runs()))
def test_instructions(source, flags):
    assembly = run(DAGMILL, "--verify", "-filetype=asm", *flags, source, "-o", "-").stdout
    checks = checks_by_function(source)
    assert any(checks.values()), "nothing is checked"
    complaints = []
    for name, wishes in checks.items():
        code = instructions_of(assembly, name)
        unmet = [f"{kind}: {text}" for kind, only, text in wishes
                 if (not only or re.search(only, " ".join(flags))) and not holds(kind, text, code)]
        if unmet:
            complaints.append("\n    ".join([f"{name} fails {unmet}", *code]))
    assert not complaints, "\n".join(complaints)
