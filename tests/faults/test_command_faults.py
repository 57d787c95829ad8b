"""Each allocation and system call of the command fails in turn. It says so or does without, and never half writes."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support import built, run
from support.samples import HEADER, sample

REQUEST = json.dumps({"requestId": 7, "arguments": ["in/a.ll", "-o", "out/a.o"]})
COMMANDS = {
    "bulk": (["@flags", "in", "--out-dir=out", "-MD", "--cache=cache", "--cache-size=1"], 0),
    "archive": (["lib.a", "--out-dir=out"], 0),
    "manifest": (["--manifest=manifest", "--report=out/report"], 0),
    "diagnostics": (["bad.ll", "--diagnostics-format=json"], 1),
    "merge": (["merge", "in/a.0.shard", "-o", "-"], 0),
    "profile": (["in/a.ll", "-o", "out/a.o", "--profile=-"], 0),
    "worker": (["--persistent_worker"], 0),
}


def prepare(folder: Path) -> None:
    (folder / "dagmill").symlink_to(built("tests/faults/failing-dagmill"))
    run(folder / "dagmill", sample(folder / "in/a.ll", 1, steps=1), "--shard=0/1")
    (folder / "flags").write_text("-O1 -function-sections")
    (folder / "bad.ll").write_text(HEADER + "junk")
    (folder / "manifest").write_text('{"version": 1, "modules": [{"input": "in/a.ll", "output": "out/a.o"}]}')
    run("ar", "qc", "lib.a", "in/a.ll", cwd=folder)


def outcome(folder: Path, words: list[str], fault: dict[str, str]):
    for name in ("out", "cache"):
        shutil.rmtree(folder / name, ignore_errors=True)
    (folder / "out").mkdir()
    result = run(folder / "dagmill", *words, "-j1", status=None, cwd=folder, input=REQUEST, env=os.environ | fault)
    files = {path.name: re.sub(rb'"seconds".*', b"", path.read_bytes())
             for path in folder.glob("out/**/*") if path.is_file()}
    return result, files


@pytest.mark.parametrize("name", COMMANDS)
def test_each_fault(name: str, tmp_path: Path) -> None:
    prepare(tmp_path)
    words, status = COMMANDS[name]
    clean, whole = outcome(tmp_path, words, {})
    messages, _, calls = clean.stderr.rpartition("\n")
    assert clean.returncode == status and int(calls) > 5, clean.stderr
    for call in range(int(calls)):
        result, files = outcome(tmp_path, words, {"FAULT": str(call)})
        place = f"call {call}: {result.stderr}"
        assert result.returncode in (0, 1) and not list(tmp_path.rglob("*.tmp")), place
        if re.search("out of memory|cannot ", result.stderr + result.stdout):
            assert result.returncode or json.loads(result.stdout)["exitCode"], place
            if report := files.pop("report", None):
                assert json.loads(report)["failed"], place
            assert files.items() <= whole.items(), place
        else:
            assert (result.returncode, result.stderr, files) == (status, messages, whole), place
            assert result.stdout == clean.stdout or name == "profile", place
