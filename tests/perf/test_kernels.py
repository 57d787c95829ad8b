"""The figures of GPU kernels, as an autotuner gets them."""
import json
import re
from pathlib import Path

import pytest
from support import DAGMILL, Word, run

HEADER = 'target triple = "amdgcn-amd-amdhsa"\n'


def figures(*words: Word) -> dict[str, dict[str, int]]:
    module = json.loads(run(DAGMILL, *words, "--report=-").stdout)["modules"][0]
    return {kernel.pop("name"): kernel for kernel in module["kernels"]}


def crowded(name: str, is_in_loop: bool) -> str:
    """40 vectors are live at once, in 64 registers."""
    loads = "".join(f"%v{i} = load volatile <4 x i32>, ptr addrspace(1) %p\n" for i in range(40))
    stores = "".join(f"store volatile <4 x i32> %v{i}, ptr addrspace(1) %p\n" for i in range(40))
    before, inside = ("", loads + stores) if is_in_loop else (loads + stores, "")
    return (f'define amdgpu_kernel void @{name}(ptr addrspace(1) %p) "amdgpu-num-vgpr"="64" {{\n{before}br label %l\n'
            f"l:\n{inside}%c = load volatile i1, ptr addrspace(1) %p\nbr i1 %c, label %l, label %e\ne:\nret void\n}}\n")


def test_every_interface_gives_the_same_figures(tmp_path: Path) -> None:
    module, output = tmp_path / "m.ll", tmp_path / "m.o"
    module.write_text(HEADER + crowded("inside", True) + crowded("outside", False))
    line = (module, "-mcpu=gfx1100", f"--cache={tmp_path}/cache")
    found = figures(*line, f"--profile={tmp_path}/p.json")
    inside, outside = found["inside"], found["outside"]
    assert inside["vgpr_loop_spills"] == 2 * inside["vgpr_spills"] >= 2 * 96 and inside["scratch_bytes"] >= 4 * 96
    assert outside["vgpr_spills"] >= 96 and outside["vgpr_loop_spills"] == 0
    notes = run("llvm-readelf-22", "--notes", output).stdout
    for figure, key in {"vgprs": "vgpr_count", "sgprs": "sgpr_count", "vgpr_spills": "vgpr_spill_count",
                        "scratch_bytes": "private_segment_fixed_size", "wave_size": "wavefront_size"}.items():
        assert [inside[figure], outside[figure]] == list(map(int, re.findall(rf"\.{key}: +(\d+)", notes)))

    profile = json.loads((tmp_path / "p.json").read_text())
    assert {name: dict(zip(profile["kernel_figures"], rest)) for name, _, *rest in profile["kernels"]} == found
    text = run(DAGMILL, "report", tmp_path / "p.json").stdout
    assert re.search(rf" {inside['vgpr_loop_spills']}/0 +inside\n.* 0/0 +outside\n", text) and "    waits\n" in text
    assert figures(*line) == figures(*line, "-filetype=null") == found
    run(DAGMILL, *line, "--shard=0/1", "-o", tmp_path / "shard")
    assert figures("merge", tmp_path / "shard", "-o", output) == found


@pytest.mark.outside
@pytest.mark.parametrize("flags", [["-mcpu=gfx942"], ["-mcpu=gfx950"], ["-mcpu=gfx1100"], ["-mcpu=gfx1030"],
                                   ["-mcpu=gfx1100", "-mattr=+wavefrontsize64,+cumode"]])
def test_occupancy_is_llcs(tmp_path: Path, flags: list[str]) -> None:
    cases = [(size, lds, last) for size in (64, 256, 320, 768) for lds in (4, 9000, 33000) for last in (9, 70, 120)]
    (tmp_path / "m.ll").write_text(HEADER + "".join(
        f"@l{i} = addrspace(3) global [{lds} x i8] poison\n"
        f'define amdgpu_kernel void @k{i}() "amdgpu-flat-work-group-size"="{size},{size}" {{\n'
        f'store volatile i8 0, ptr addrspace(3) @l{i}\ncall void asm sideeffect "", "~{{v{last}}}"()\nret void\n}}\n'
        for i, (size, lds, last) in enumerate(cases)))
    expected = re.findall(r"; Occupancy: (\d+)", run("llc-22", *flags, tmp_path / "m.ll", "-o", "-").stdout)
    found = figures(tmp_path / "m.ll", *flags)
    assert dict(zip(cases, (kernel["occupancy"] for kernel in found.values()))) == dict(zip(cases, map(int, expected)))
