"""Selected code computes what a native build of the same IR does, and every selection rule fires."""
from pathlib import Path

import pytest
from mips_tools import VARIANTS, variant
from selection_cases import cases_for
from support import CLANG, ROOT, bitcode, compile_ir, execute, link, run
from support.expressions import module
from support.rules import Firings, rule_files

DRIVER = Path(__file__).with_name("expressions.c")
OCTEON = variant("n64", "-march=octeon", "-DNO_FLOATS", "-DSYSTEM_CALLS=5000", flags=["-mcpu=octeon"])
# These reach the rules for control, the frame and named processors; test_run.py and test_processors.py run them.
PROGRAMS = {
    "scalar": [("run/selection/control.c", "o32"), ("run/selection/control.c", "n64"),
               ("run/selection/control.c", "mips2"), ("run/selection/unwinding.cpp", "o32"),
               ("run/mips/global_registers.c", "o32"), ("run/mips/handler_return.c", "o32"),
               ("targets/mips/processors.c", "octeon")],
    "msa": [("run/selection/builtins.c", "msa")],
    "dsp": [],
}
GROUPS = {
    "scalar": ("i32 i64 f32 f64", "o32 n64be o32r6 n64r6 release-1-fp32 n64-release-1 mips2"),
    "msa": ("v16i8 v8i16 v4i32 v2i64 v4f32 v2f64", "msa msa-big-endian msa-o32"),
    "dsp": ("v4i8 v2i16", "dsp dsp-big-endian"),
}


@pytest.mark.parametrize("rules", rule_files("select", "targets/mips"), ids=lambda path: path.stem)
def test_results_are_the_native_ones(tmp_path, rules):
    group = rules.stem
    kinds, targets = (words.split() for words in GROUPS[group])
    cases = [case for kind in kinds for case in cases_for(kind)]
    source = tmp_path / "cases.ll"
    source.write_text(module(cases))
    run(CLANG, "-w", source, DRIVER, "-lm", "-o", tmp_path / "native")
    expected = run(tmp_path / "native").stdout.splitlines()
    assert len(expected) == len(cases)
    firings = Firings(tmp_path)
    for name in targets:
        target = VARIANTS[name]
        code = compile_ir(source, tmp_path / "cases.o", target, *firings.flags())
        found = execute(link([code, DRIVER], tmp_path / name, target), target).splitlines()
        assert [(name, *case) for case, one, other in zip(cases, expected, found) if one != other] == []
    for program, name in PROGRAMS[group]:
        target = {**VARIANTS, "octeon": OCTEON}[name]
        code = bitcode(ROOT / "tests" / program, tmp_path / "program.bc", target)
        compile_ir(code, tmp_path / "program.o", target, *firings.flags())
    firings.require_all([rules], "Add an expression for each to tests/targets/mips/selection_cases.py.")
