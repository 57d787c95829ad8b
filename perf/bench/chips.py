"""The AMD GPUs that are measured, and how many waves of a kernel each can hold."""
import re
from dataclasses import dataclass
from math import ceil

from measure import Word, output

TRIPLE = "amdgcn-amd-amdhsa"


@dataclass(frozen=True)
class Chip:
    name: str
    isa_version: int  # as the ROCm device libraries number it
    wavefront: int
    max_waves: int  # on one SIMD
    vgpr_file: int  # on one SIMD, accumulation registers included
    vgpr_granule: int
    sgpr_file: int | None  # None where every wave gets a full set
    lds: int  # bytes that four SIMDs share

    @property
    def flags(self) -> tuple[str, str]:
        return f"-mtriple={TRIPLE}", f"-mcpu={self.name}"

    def occupancies(self, code: Word, dynamic_lds: int = 0) -> dict[str, int]:
        """Waves on one SIMD, for each kernel of an object, by its metadata."""
        waves = {}
        for kernel in re.split(r"(?m)^  - ", output("llvm-readelf-22", "--notes", code))[1:]:
            fields = dict(re.findall(r"(?m)^(?:    )?\.(\w+): +(\S+)", kernel))
            if "vgpr_count" not in fields:
                continue
            granules = ceil(max(int(fields["vgpr_count"]), 1) / self.vgpr_granule)
            limits = [self.max_waves, self.vgpr_file // (granules * self.vgpr_granule)]
            if self.sgpr_file:
                limits.append(self.sgpr_file // max(int(fields["sgpr_count"]), 1))
            if lds := int(fields["group_segment_fixed_size"]) + dynamic_lds:
                limits.append(ceil(self.lds // lds * ceil(int(fields["max_flat_workgroup_size"]) / self.wavefront) / 4))
            waves[fields["name"]] = min(limits)
        return waves


CHIPS = {chip.name: chip for chip in (
    Chip("gfx90a", 9010, 64, 8, 512, 8, 800, 64 << 10),
    Chip("gfx942", 9402, 64, 8, 512, 8, 800, 64 << 10),
    Chip("gfx950", 9500, 64, 8, 512, 8, 800, 160 << 10),
    Chip("gfx1030", 10300, 32, 16, 1024, 16, None, 128 << 10),
    Chip("gfx1100", 11000, 32, 16, 1536, 24, None, 128 << 10),
    Chip("gfx1201", 12001, 32, 16, 1536, 24, None, 128 << 10))}
