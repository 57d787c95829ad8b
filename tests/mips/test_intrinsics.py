"""Every MSA and DSP builtin gives under qemu what gcc's build of the same call gives."""
import re
from pathlib import Path

import pytest
from mips_tools import NEEDS_DSP, NEEDS_HI_LO, NEEDS_MSA, table_rows
from support import TARGETS, bitcode, compile_ir, execute, link, run

HEADER = Path(__file__).with_name("intrinsics.hpp")
NO_RESULT = re.compile(r"cmpu?_|wrdsp|st_")

# Those whose row does not give a valid call.
MSA_BY_HAND = {
    **{f"ld_{lane}": "memory, 8" for lane in "bhwd"},
    **{f"st_{lane}": "in[0], memory, 8" for lane in "bhwd"},
    "copy_u_d": "in[0], 1",
    "ldi_b": "-100",
    "fexdo_w": "in[IS_GCC], in[!IS_GCC]",  # gcc swaps the operands of this one instruction
    "cfcmsa": "0",
}
DSP_BY_HAND = {"lwx": "memory, 12", "lhx": "memory, 6", "lbux": "memory, 5"}


def call_for(row):
    """The builtin's name and arguments. An instruction's first register is its result, unless it has none."""
    mnemonic, *operands = re.findall(r"[^\s,;\[\]()]+", row.text)
    name = mnemonic.replace(".", "_")
    if name == "mthlip":
        operands.reverse()
    if name.startswith("insve"):
        operands.pop()
    if re.match(r"bn?z_", name):
        operands.pop()
    elif not row.is_tied and not NO_RESULT.match(name) and (row.needs != NEEDS_HI_LO or "$ac" in operands[0]):
        operands.pop(0)
    registers = iter(range(3))
    arguments = [f"in[{next(registers)}]" if operand.startswith("$") else operand for operand in operands]
    # A builtin takes a register for an immediate without changing its name.
    return re.sub(r"^(shll|shrl|shra|extr|extp|extpdp|shilo|repl)v", r"\1", name), ", ".join(arguments)


def program(needs, prefix, by_hand):
    samples = {}
    for row in table_rows():
        if row.needs & needs and (row.needs != NEEDS_HI_LO or "$ac" in row.text):
            samples[row.text.split()[0]] = row
    calls = [call_for(row) for row in samples.values()]
    calls = [call for call in calls if call[0] not in (*by_hand, "ctcmsa", "bposge32")] + list(by_hand.items())
    lines = [f'#include "{HEADER}"', "int main() {"]
    for name, arguments in calls:
        call = f"{prefix}{name}({arguments})"
        body = call if NO_RESULT.match(name) else f"keep({call})"
        if name.startswith(("cmp_", "cmpu_")):
            body += f"; keep({prefix}pick_{name[-2:]}(in[2], in[0]))"
        lines += [f"#if __has_builtin({prefix}{name})", f'check("{name}", [] {{ {body}; }});', "#endif"]
    return "\n".join([*lines, "}\n"])


@pytest.mark.parametrize(("name", "needs", "prefix", "by_hand", "least"), [
    ("msa", NEEDS_MSA, "__builtin_msa_", MSA_BY_HAND, 528),
    ("dsp", NEEDS_DSP | NEEDS_HI_LO, "__builtin_mips_", DSP_BY_HAND, 150),
], ids=["msa", "dsp"])
def test_builtins_agree_with_gcc(tmp_path, name, needs, prefix, by_hand, least):
    target, source = TARGETS[name], tmp_path / "calls.cpp"
    source.write_text(program(needs, prefix, by_hand))
    run(*target.gcc(cxx=True), "-O1", "-static", "-mno-check-zero-division", *target.cflags, source, "-o",
        tmp_path / "expected")
    expected = execute(tmp_path / "expected", target).splitlines()
    code = compile_ir(bitcode(source, tmp_path / "calls.bc", target), tmp_path / "calls.o", target)
    found = execute(link([code], tmp_path / "found", target, cxx=True), target).splitlines()
    assert len(expected) >= least
    assert sorted(set(found) ^ set(expected)) == []
