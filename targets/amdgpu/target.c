#include "machine/layout.h"
#include "machine/regalloc.h"
#include "targets/amdgpu/flow/flow.h"
#include "targets/amdgpu/legal/legal.h"
#include "targets/amdgpu/machine/assembler.h"
#include "targets/amdgpu/machine/banks.h"
#include "targets/amdgpu/machine/emit.h"
#include "targets/amdgpu/machine/stream.h"
#include "targets/amdgpu/machine/timing.h"
#include "targets/amdgpu/object/kernel.h"
#include "targets/amdgpu/object/lds.h"
#include "targets/amdgpu/options.h"
#include "targets/amdgpu/pipeline/pipeline.h"
#include "targets/amdgpu/select/select.h"

static bool accepts(struct span triple) { return span_is(span_split(&triple, '-'), "amdgcn"); }

static const char *data_layout(const struct options *options, struct arena *arena) {
  (void)options, (void)arena;
  return "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48"
         "-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
         "-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9";
}

static void object_format(const struct options *options, struct arena *arena, struct object_format *format) {
  enum { OS_ABI_HSA = 64, S_NOP = 0xbf800000 };
  if (!strstr(options->triple, "-amdhsa"))
    fail(arena->failure, FAILURE_UNSUPPORTED, "the triple '%s' is not supported; amdgcn-amd-amdhsa is",
         options->triple);
  struct amdgpu_subtarget gpu = amdgpu_module_subtarget(options, arena->failure);
  struct buffer header = {.arena = arena};
  buffer_print(&header, "\t.amdgcn_target \"%s\"\n\t.amdhsa_code_object_version %u\n", amdgpu_target_id(&gpu, arena),
               gpu.code_object_version);
  uint32_t per_workgroup = 1 << AMDGPU_SPACE_REGION | 1 << AMDGPU_SPACE_LDS;
  *format = (struct object_format){
      .machine = EM_AMDGPU,
      .os_abi = OS_ABI_HSA,
      .abi_version = gpu.code_object_version - 2,
      .flags = gpu.chip.elf_machine | (uint32_t)gpu.xnack << 8 | (uint32_t)gpu.sramecc << 10 |
               (uint32_t)gpu.chip.generic_version << 24,
      .is_64_bit = true,
      .has_addends = true,
      .code_padding = S_NOP,
      .assembly_header = (const char *)header.data,
      .unallocated_spaces = per_workgroup,
      .all_ones_null_spaces = per_workgroup | 1 << AMDGPU_SPACE_PRIVATE,
      .data_relocations = {[REFERENCE_ABSOLUTE] = {{RELOCATE_ABS32, NULL}, {RELOCATE_ABS64, NULL}},
                           [REFERENCE_RELATIVE] = {{RELOCATE_REL32, NULL}, {RELOCATE_REL64, NULL}}}};
}

static const struct target *create(const struct options *options, struct span cpu, struct span features,
                                   unsigned floats, struct arena *arena) {
  struct amdgpu_target *target = arena_new(arena, struct amdgpu_target, 1);
  target->subtarget = amdgpu_subtarget_for(options, cpu, features, arena->failure);
  target->base.machine.opcodes = amdgpu_rows;
  target->base.machine.opcode_stride = sizeof *amdgpu_rows;
  target->hazards = amdgpu_index_hazards(&target->subtarget, arena);
  target->timings = amdgpu_start_timings(arena);
  amdgpu_init_registers(target);
  amdgpu_init_lowering(target);
  if (floats & FLOATS_ARE_STRICT) amdgpu_heed_rounding(&target->legality);
  return &target->base;
}

static const struct pass graph_passes[] = {
    {"split-stack", PHASE_PREPARE, .on_graph = amdgpu_split_stack},
    {"mem2reg", PHASE_PREPARE, .is_optional = true, .on_graph = amdgpu_promote_slots},
    {"merge-accesses", PHASE_PREPARE, .is_optional = true, .on_graph = amdgpu_merge_accesses},
    {"load-halves", PHASE_PREPARE, .is_optional = true, .on_graph = amdgpu_load_high_halves},
    {"pair-floats", PHASE_PREPARE, .is_optional = true, .on_graph = amdgpu_pair_floats},
    {"split-wide", PHASE_PREPARE, .on_graph = amdgpu_split_wide},
    {"uniformity", PHASE_PREPARE, .on_graph = amdgpu_find_divergence},
};

static const struct pass code_passes[] = {
    {"join-sums", PHASE_REFINE, .is_optional = true, .on_code = amdgpu_join_parameters},
    {"share-copies", PHASE_REFINE, .on_code = amdgpu_tidy_copies},
    {"bind-inputs", PHASE_REFINE, .on_code = amdgpu_prepare_allocation},
    {"tie-sums", PHASE_REFINE, .is_optional = true, .on_code = amdgpu_tie_sums},
    {"schedule", PHASE_REFINE, .is_optional = true, .on_code = amdgpu_schedule},
    {"choose-banks", PHASE_REFINE, .on_code = amdgpu_choose_banks},
    {"whole-wave", PHASE_REFINE, .on_code = amdgpu_enter_whole_wave},
    {"allocate-vectors", PHASE_ALLOCATE, .on_code = amdgpu_allocate_vectors},
    {"linearize", PHASE_ALLOCATE, .on_code = amdgpu_linearize},
    {"allocate", PHASE_ALLOCATE, .on_code = allocate_registers},
    {"lift-reloads", PHASE_ALLOCATE, .is_optional = true, .on_code = amdgpu_lift_reloads},
    {"layout", PHASE_LAYOUT, .on_code = lay_out_blocks},
    {"expand", PHASE_EMIT, .on_code = amdgpu_make_stream},
    {"dual-issue", PHASE_EMIT, .is_optional = true, .on_code = amdgpu_pair_instructions},
    {"waits", PHASE_EMIT, .on_code = amdgpu_insert_waits},
    {"soft-clauses", PHASE_EMIT, .on_code = amdgpu_break_clauses},
    {"sgpr-hazards", PHASE_EMIT, .on_code = amdgpu_resolve_sgpr_hazards},
    {"hazards", PHASE_EMIT, .on_code = amdgpu_resolve_hazards},
    {"hard-clauses", PHASE_EMIT, .is_optional = true, .on_code = amdgpu_mark_clauses},
    {"delays", PHASE_EMIT, .is_optional = true, .on_code = amdgpu_insert_delays},
    {"emit", PHASE_EMIT, .on_code = amdgpu_emit},
};

const struct target_family amdgpu_family = {.name = "amdgpu",
                                            .accepts = accepts,
                                            .options = &amdgpu_option_table,
                                            .graph_passes = PASS_LIST(graph_passes),
                                            .code_passes = PASS_LIST(code_passes),
                                            .data_layout = data_layout,
                                            .object_format = object_format,
                                            .create = create,
                                            .supplement = amdgpu_constructor_kernels,
                                            .survey = amdgpu_survey,
                                            .assemble = amdgpu_assemble_module,
                                            .finish = amdgpu_finish_object};
