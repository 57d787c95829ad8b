/* What an autotuner asks of a kernel before it runs it. */
#include "object/packed.h"
#include "targets/amdgpu/object/kernel.h"

void amdgpu_count_loop_spills(const struct machine_code *code, struct amdgpu_usage *usage) {
  if (!usage->scalar_spills && !usage->vector_spills) return;
  array_for_each (id, &code->order) {
    const struct machine_block *block = &code->blocks.items[*id];
    for (uint32_t i = block->first; block->loop_depth && i < block->end; i++) {
      const struct instruction *instruction = &code->instructions.items[i];
      if (instruction->opcode != M_SPILL && instruction->opcode != M_RELOAD) continue;
      const struct operand *moved = instruction_operands(code, instruction);
      uint32_t *count = amdgpu_is_vgpr(moved->reg) ? &usage->vector_loop_spills : &usage->scalar_loop_spills;
      *count += amdgpu_class_units(moved->value);
    }
  }
}

static uint32_t divide_up(uint32_t number, uint32_t by) { return (number + by - 1) / by; }

/* A workgroup's waves and LDS are all in one compute unit, or on RDNA in one pair of them. The limits agree with the
 * occupancy that llc prints. */
static uint32_t waves_by_workgroups(const struct amdgpu_chip *chip, const struct amdgpu_usage *usage, uint32_t lds) {
  enum { BARRIERS = 16 };
  uint32_t units = chip->has_workgroup_processors && !usage->is_cu_mode ? 2 : 1;
  uint32_t simds = chip->has_workgroup_processors ? 2 * units : 4;
  uint32_t waves = divide_up(max_u32(usage->max_workgroup, 1), chip->wave_size);
  uint32_t groups = chip->max_waves * simds / waves;
  if (waves > 1) groups = min_u32(groups, BARRIERS * units);
  if (lds) groups = min_u32(groups, chip->lds_bytes * units / lds);
  return divide_up(groups * waves, simds);
}

static uint32_t occupancy(const struct amdgpu_chip *chip, const struct amdgpu_usage *usage, uint32_t lds) {
  enum { SGPR_FILE = 800 };
  uint32_t granules = divide_up(max_u32(amdgpu_total_vgprs(usage), 1), chip->vgpr_granule);
  uint32_t waves = min_u32(waves_by_workgroups(chip, usage, lds), chip->vgpr_file / chip->vgpr_granule / granules);
  if (chip->shares_sgprs) waves = min_u32(waves, SGPR_FILE / max_u32(usage->sgprs, 1));
  return max_u32(waves, 1);
}

void amdgpu_add_figures(struct fragment *last, struct span name, const struct amdgpu_chip *chip,
                        const struct amdgpu_usage *usage, uint32_t lds_bytes) {
  struct kernel_figures figures = {.wave_size = chip->wave_size,
                                   .sgprs = usage->sgprs,
                                   .vgprs = amdgpu_total_vgprs(usage),
                                   .agprs = usage->agprs,
                                   .occupancy = occupancy(chip, usage, lds_bytes),
                                   .lds_bytes = lds_bytes,
                                   .scratch_bytes = usage->frame_bytes,
                                   .has_dynamic_stack = usage->has_dynamic_stack,
                                   .sgpr_spills = usage->scalar_spills,
                                   .vgpr_spills = usage->vector_spills,
                                   .sgpr_loop_spills = usage->scalar_loop_spills,
                                   .vgpr_loop_spills = usage->vector_loop_spills};
  pack_span(&last->summary, name);
  buffer_append(&last->summary, &figures, sizeof figures);
}
