"""Selected code computes what a native build of the same IR does, and every selection rule fires."""
import re
from pathlib import Path

import pytest
from expressions import module
from mips_tools import VARIANTS, run_linked
from selection_cases import cases_for
from support import CLANG, ROOT, bitcode, compile_ir, run

DRIVER = Path(__file__).with_name("expressions.c")
# These reach the rules for control and the frame; tests/test_run.py runs them.
PROGRAMS = {"scalar": [("control.c", "o32"), ("control.c", "n64"), ("unwinding.cpp", "o32")],
            "msa": [("builtins.c", "msa")], "dsp": []}
GROUPS = {
    "scalar": ("i32 i64 f32 f64", "o32 n64be o32r6 n64r6 release-1-fp32 n64-release-1"),
    "msa": ("v16i8 v8i16 v4i32 v2i64 v4f32 v2f64", "msa msa-big-endian msa-o32"),
    "dsp": ("v4i8 v2i16", "dsp dsp-big-endian"),
}


def compile_counting(source, target, fired):
    """Compiles, and adds the file and line of each rule that fires."""
    profile = source.with_suffix(".json")
    code = compile_ir(source, source.with_suffix(".o"), target, "--stats", f"--profile={profile}")
    fired.update(re.findall(r'(?m)/(\w+\.rules):(\d+)",.*,[1-9]\d*\]$', profile.read_text()))
    return code


@pytest.mark.parametrize("group", GROUPS)
def test_results_are_the_native_ones(tmp_path, group):
    kinds, targets = (words.split() for words in GROUPS[group])
    cases = [case for kind in kinds for case in cases_for(kind)]
    source = tmp_path / "cases.ll"
    source.write_text(module(cases))
    run(CLANG, "-w", source, DRIVER, "-lm", "-o", tmp_path / "native")
    expected = run(tmp_path / "native").stdout.splitlines()
    assert len(expected) == len(cases)
    fired = set()
    for name in targets:
        target = VARIANTS[name]
        code = compile_counting(source, target, fired)
        found = run_linked([code, DRIVER], tmp_path / name, target).splitlines()
        assert [(name, *case) for case, one, other in zip(cases, expected, found) if one != other] == []
    for program, name in PROGRAMS[group]:
        code = bitcode(ROOT / "tests/run/selection" / program, tmp_path / "program.bc", VARIANTS[name])
        compile_counting(code, VARIANTS[name], fired)
    rules = next((ROOT / "targets/mips").rglob(f"{group}.rules"))
    idle = [line for number, line in enumerate(rules.read_text().splitlines(), 1)
            if line.startswith("(") and (rules.name, str(number)) not in fired]
    assert not idle, "\n".join(["these rules never fired:", *idle])
