"""The same kind of cases as test_legalize.py, as kernels on the emulator with one record for each lane."""
import struct
from random import Random

import legal_gpu_cases
import pytest
import strict_cases
from gpu_emulator import gpu
from support import DAGMILL, run
from support.cases import RECORD, ROWS, body, complaints, draw_rows, with_declarations

POINTER = "ptr addrspace(1)"


def module(cases):
    text = "".join(f"""define amdgpu_kernel void @case{index}({POINTER} %records) {case.attributes} {{
                       %lane = call i32 @llvm.amdgcn.workitem.id.x()
                       %record = getelementptr [{RECORD} x i8], {POINTER} %records, i32 %lane
                       {body(case, POINTER)}
                       }}\n""" for index, case in enumerate(cases))
    shared = f"@shared = addrspace(3) global [{ROWS * legal_gpu_cases.BLOCK_BYTES} x i8] undef, align 16\n"
    return shared + with_declarations(text)


@pytest.mark.parametrize(("family", "chip"), [
    ("integers", "gfx942"), ("floats", "gfx1100"), ("vectors", "gfx90a"), ("memory", "gfx942"), ("memory", "gfx90a"),
    ("strict_floats", "gfx950")])
def test_kernels(tmp_path, family, chip):
    rng = Random(f"{family} {chip}")
    cases = list(strict_cases.on_gpu() if family == "strict_floats" else getattr(legal_gpu_cases, family)(rng))
    source = tmp_path / "cases.ll"
    source.write_text(module(cases))
    run(DAGMILL, "--verify", f"-mtriple={gpu.TRIPLE}", f"-mcpu={chip}", source, "-o", tmp_path / "cases.o")

    rows = [draw_rows(rng, case, "little") for case in cases]
    buffers = [gpu.Buffer("Q", memoryview(b"".join(row.record for row in some)).cast("Q")) for some in rows]
    code = gpu.link(tmp_path / "cases.o")
    assert not gpu.check(code)
    gpu.run(code,
            *(gpu.Launch(f"case{index}", [buffers[index]], grid=len(some)) for index, some in enumerate(rows)))
    wrong = [complaint for index, (case, some, buffer) in enumerate(zip(cases, rows, buffers))
             for complaint in complaints(index, case, some, struct.pack(f"<{len(buffer.values)}Q", *buffer.values),
                                         "little")]
    assert not wrong, "\n".join(wrong)
