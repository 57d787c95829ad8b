"""Each file under tests/run/ is a test: NAME.out is what it prints, or NAME.err a pattern for its refusal."""
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

import pytest
from support import DAGMILL, ROOT, TARGETS, Target, compile_and_run, run

FOLDER = ROOT / "tests/run"


def directives(source: Path, name: str) -> list[list[str]]:
    lines = re.findall(rf"(?m)^(?:;|//|/\*) {name}:(.*?)(?:\*/)?$", source.read_text(errors="replace"))
    return [shlex.split(line) for line in lines]


def cases(suffix: str, default_targets: list[str]) -> Iterator[object]:
    for expected in sorted(FOLDER.rglob(f"*{suffix}")):
        source = next(path for kind in (".ll", ".c", ".cpp") if (path := expected.with_suffix(kind)).exists())
        defaults = [name for name in default_targets if source.suffix != ".cpp" or not name.endswith("be")]
        for name in sum(directives(source, "targets"), []) or defaults:
            for flags in directives(source, "flags") or [[]]:
                yield pytest.param(source, TARGETS[name], flags,
                                   id="-".join([str(source.relative_to(FOLDER)), name]) + "".join(flags))


@pytest.mark.parametrize("source, target, flags", list(cases(".out", ["o32", "o32be", "n64", "n64be"])))
def test_prints(source: Path, target: Target, flags: list[str], tmp_path: Path) -> None:
    beside = [source.with_name(name) for name in sum(directives(source, "beside"), [])]
    printed = compile_and_run(source, tmp_path, target, *flags, cflags=sum(directives(source, "cflags"), []),
                              beside=beside)
    assert printed == source.with_suffix(".out").read_text()


@pytest.mark.parametrize("source, target, flags", list(cases(".err", ["o32"])))
def test_is_refused(source: Path, target: Target, flags: list[str], tmp_path: Path) -> None:
    result = run(DAGMILL, f"-mtriple={target.triple}", *target.flags, *flags, source, "-o", tmp_path / "out.o",
                 status=1)
    assert re.search(source.with_suffix(".err").read_text().strip(), result.stderr), result.stderr
    assert not list(tmp_path.iterdir())
