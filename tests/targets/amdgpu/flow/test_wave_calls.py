from pathlib import Path

import pytest
from gpu_emulator import gpu
from targets.amdgpu.test_amdgpu_kernels import check


@pytest.mark.parametrize("chip", gpu.CHIPS)
def test_calls_give_what_the_host_gives(chip, tmp_path):
    check(Path(__file__).with_name("conventions.c"), chip, tmp_path)
