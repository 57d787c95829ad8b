"""A kernel's attributes decide which formats keep their subnormal numbers."""

import pytest
from gpu_emulator import gpu
from gpu_emulator.gpu import Buffer, Launch

FORMATS = {"half": ("e", 2.0**-14), "float": ("f", 2.0**-126), "double": ("d", 2.0**-1022)}  # the least normal number
FLUSH = '"preserve-sign,preserve-sign"'
MODES = {"": (), f'"denormal-fp-math-f32"={FLUSH}': ("float",), f'"denormal-fp-math"={FLUSH}': tuple(FORMATS),
         f'"denormal-fp-math"={FLUSH} "denormal-fp-math-f32"="ieee,ieee"': ("half", "double")}


def kernel(name, type, attributes):
    """A quotient comes first, as a division of floats changes the mode for a while."""
    return f"""define amdgpu_kernel void @{name}(ptr addrspace(1) %p) {attributes} {{
        %all = load <4 x {type}>, ptr addrspace(1) %p
        %a = extractelement <4 x {type}> %all, i32 0
        %b = extractelement <4 x {type}> %all, i32 1
        %c = extractelement <4 x {type}> %all, i32 2
        %d = extractelement <4 x {type}> %all, i32 3
        %quotient = fdiv {type} %a, %b
        %product = fmul {type} %quotient, %c
        %scaled = fmul {type} %d, %b
        %one = insertelement <4 x {type}> %all, {type} %quotient, i32 0
        %two = insertelement <4 x {type}> %one, {type} %product, i32 1
        %three = insertelement <4 x {type}> %two, {type} %scaled, i32 2
        store <4 x {type}> %three, ptr addrspace(1) %p
        ret void
    }}\n"""


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_denormal_modes(chip, tmp_path):
    cases = {f"k{index}{type}": (type, mode) for index, mode in enumerate(MODES) for type in FORMATS}
    module = tmp_path / "modes.ll"
    module.write_text("".join(kernel(name, *case) for name, case in cases.items()))
    launches = [Launch(name, [Buffer(FORMATS[type][0], [2, 8, FORMATS[type][1], FORMATS[type][1] / 2])])
                for name, (type, _) in cases.items()]
    gpu.run(gpu.dagmill_code(module, chip), *launches)
    for launch, (type, mode) in zip(launches, cases.values()):
        kept = 0 if type in MODES[mode] else FORMATS[type][1]
        assert launch.arguments[0].values[:3] == [0.25, kept / 4, kept * 4], (type, mode)
