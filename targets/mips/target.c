#include "machine/layout.h"
#include "machine/regalloc.h"
#include "targets/mips/legality.h"
#include "targets/mips/lower.h"
#include "targets/mips/machine/assembler.h"
#include "targets/mips/machine/emit.h"
#include "targets/mips/machine/object.h"
#include "targets/mips/options.h"
#include "targets/mips/survey.h"
#include "targets/mips/timing.h"
#include "targets/mips/vector/vector.h"

static const char *data_layout(const struct options *options, struct arena *arena) {
  static const char *const layouts[] = {[MIPS_O32] = "m:m-p:32:32-i8:8:32-i16:16:32-i64:64-n32-S64",
                                        [MIPS_N32] = "m:e-p:32:32-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128",
                                        [MIPS_N64] = "m:e-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128"};
  struct mips_subtarget cpu = mips_module_subtarget(options, arena->failure);
  struct buffer text = {.arena = arena};
  buffer_print(&text, "%c-%s", cpu.is_big_endian ? 'E' : 'e', layouts[cpu.abi]);
  return (const char *)text.data;
}

static const struct target *create(const struct options *options, struct span cpu, struct span features,
                                   unsigned floats, struct arena *arena) {
  struct options with_float_abi = *options;
  if (floats & FLOATS_ARE_SOFT) with_float_abi.float_abi = FLOAT_ABI_SOFT;

  struct mips_target *target = arena_new(arena, struct mips_target, 1);
  target->subtarget = mips_subtarget_for(&with_float_abi, cpu, features, arena->failure);
  const struct mips_options *own = mips_options_of(options);
  target->subtarget.has_compact_branches = target->subtarget.release == 6 && own->compact_branches != COMPACT_NEVER;
  target->subtarget.has_call_hints =
      own->call_hints < ANSWER_NO && target->subtarget.has_abicalls && !target->subtarget.has_hazard_jumps;
  target->subtarget.spaces_products = own->fixes_vr4300;
  target->subtarget.processor = mips_find_processor(*own->tune   ? span_of(own->tune)
                                                    : cpu.length ? cpu
                                                                 : span_of(options->cpu));
  target->base.machine.opcodes = mips_rows;
  target->base.machine.opcode_stride = sizeof *mips_rows;
  mips_init_registers(target);
  mips_init_lowering(target);
  target->legality.splits_double_accesses = own->no_double_memory_access;
  if (floats & FLOATS_ARE_STRICT && !target->subtarget.is_soft_float) {
    mips_keep_floats_scalar(&target->legality);
    target->legality.rounding_mode = mips_rounding_mode;
  }
  return &target->base;
}

static void pack_lanes(struct dag *dag) {
  if (mips_subtarget_of(dag->function)->has_dsp) lower_packed_lanes(dag);
}

static const struct pass graph_passes[] = {
    {"pack-lanes", PHASE_PREPARE, .on_graph = pack_lanes},
    {"keep-sums", PHASE_PREPARE, .is_optional = true, .on_graph = mips_keep_sums}};

static const struct pass code_passes[] = {
    {"schedule", PHASE_REFINE, .is_optional = true, .on_code = mips_schedule},
    {"allocate", PHASE_ALLOCATE, .on_code = allocate_registers},
    {"layout", PHASE_LAYOUT, .on_code = lay_out_blocks},
    {"emit", PHASE_EMIT, .on_code = mips_emit},
};

const struct target_family mips_family = {.name = "mips",
                                          .accepts = mips_accepts_triple,
                                          .options = &mips_option_table,
                                          .graph_passes = PASS_LIST(graph_passes),
                                          .code_passes = PASS_LIST(code_passes),
                                          .data_layout = data_layout,
                                          .object_format = mips_object_format,
                                          .create = create,
                                          .survey = mips_survey_module,
                                          .assemble = mips_assemble_module,
                                          .finish = mips_finish_object};
