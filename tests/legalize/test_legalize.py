"""Runs operations that need legalizing on seeded operands, and compares them with exact arithmetic."""
from pathlib import Path
from random import Random

import legal_cases
import pytest
import strict_cases
from support import DAGMILL, TARGETS, run
from support.cases import check_on_qemu, draw_rows

HERE = Path(__file__).parent

PLANS = [
    *((family, target, flags) for family in ("integers", "floats", "vectors", "memory")
      for target, flags in (("o32", ()), ("n64be", ()))),
    ("integers", "o32be", ("-mcpu=mips32", "-O0")),
    ("integers", "n64r6", ()),
    ("integers", "n64", ("-O0",)),
    ("memory", "o32", ("-O0",)),
    ("memory", "o32be", ()),
    ("vectors", "o32be", ("-O0",)),
    ("vectors", "msa", ()),
    ("memory", "msa", ()),
    ("vectors", "dsp", ()),
    ("soft_floats", "n64", ("-float-abi=soft",)),
]


@pytest.mark.parametrize(("family", "name", "flags"), PLANS, ids=["-".join((f, t, *rest)) for f, t, rest in PLANS])
def test_operations(tmp_path, family, name, flags):
    target, rng = TARGETS[name], Random(f"{family} {name}")
    order = "big" if name.endswith("be") else "little"
    cases = list(getattr(legal_cases, family)(rng, order))
    runtime = [HERE / "soft_runtime.c"] if family == "soft_floats" else []
    check_on_qemu(tmp_path, [(case, draw_rows(rng, case, order)) for case in cases], order, target, flags, runtime)


@pytest.mark.parametrize("name", ["o32r6", "msa"])
def test_strict_floats(tmp_path, name):
    """Before release 6, the FPU takes IEEE 754-2008's quiet NaNs for signaling ones."""
    rng = Random(name)
    cases = strict_cases.on_mips(has_vectors=name == "msa")
    check_on_qemu(tmp_path, [(case, draw_rows(rng, case, "little")) for case in cases], "little", TARGETS[name])


@pytest.mark.parametrize(("type", "operation", "message"), [
    ("i60000", "mul {0} %a, %a", "'mul' on i60000"),
    ("<10000 x i8>", "add {0} %a, %a", "10000 lanes is longer than"),
    ("fp128", "call {0} @llvm.sin.f128({0} %a)", "'sin' on f128"),
])
def test_refusals(tmp_path, type, operation, message):
    source = tmp_path / "refused.ll"
    source.write_text(f"define void @f(ptr %p) {{\n%a = load {type}, ptr %p\n%r = {operation.format(type)}\n"
                      f"store {type} %r, ptr %p\nret void\n}}\ndeclare fp128 @llvm.sin.f128(fp128)\n")
    assert message in run(DAGMILL, "-mtriple=mipsel-linux-gnu", source, "-o", tmp_path / "out.o", status=1).stderr
