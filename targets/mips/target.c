#include "targets/mips/lower.h"
#include "targets/mips/machine/assembler.h"
#include "targets/mips/machine/emit.h"
#include "targets/mips/machine/object.h"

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
                                   bool is_soft_float, struct arena *arena) {
  struct options with_float_abi = *options;
  if (is_soft_float) with_float_abi.float_abi = FLOAT_ABI_SOFT;

  struct mips_target *target = arena_new(arena, struct mips_target, 1);
  target->subtarget = mips_subtarget_for(&with_float_abi, cpu, features, arena->failure);
  target->base.machine.opcodes = mips_rows;
  target->base.machine.opcode_stride = sizeof *mips_rows;
  target->base.emit = mips_emit;
  mips_init_registers(target);
  mips_init_lowering(target);
  return &target->base;
}

const struct target_family mips_family = {.name = "mips",
                                          .accepts = mips_accepts_triple,
                                          .data_layout = data_layout,
                                          .object_format = mips_object_format,
                                          .create = create,
                                          .assemble = mips_assemble_module,
                                          .finish = mips_finish_object};
