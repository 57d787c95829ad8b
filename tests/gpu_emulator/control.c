/* Branches, calls, waits and the wave's state. */
#include "wave.h"

#include <inttypes.h>

enum { REGISTER_MODE = 1, REGISTER_EXCEPTIONS = 3, REGISTER_MEMORY_BASES = 15, REGISTER_FLAT_SCRATCH = 20 };
enum { MESSAGE_INTERRUPT = 1, MESSAGE_DOORBELL = 128, MESSAGE_REALTIME = 131 };
enum { TRAP_DEBUG = 3, PC_BITS = 48 };

static uint64_t source(struct wave *wave, const struct instruction *instruction, unsigned index) {
  return read_operand(wave, &instruction->sources[index], 0);
}

/* LLVM can miss a hazard's shortest path through branches, as in some of Triton's kernels. So that those
 * run, the fetch after a taken branch counts for some wait states. --check gives no such credit. */
enum { REFETCH_WAIT_STATES = 3 };

static void branch_if(struct wave *wave, const struct instruction *instruction, bool taken) {
  if (!taken) return;
  wave->pc += 4 * sign_extend(instruction->word, 16);
  wave->hazards.now.wait_states += REFETCH_WAIT_STATES;
}

static void branch(struct wave *wave, const struct instruction *instruction) { branch_if(wave, instruction, true); }

static void branch_zero(struct wave *wave, const struct instruction *instruction) {
  branch_if(wave, instruction, source(wave, instruction, 0) == 0);
}

static void branch_nonzero(struct wave *wave, const struct instruction *instruction) {
  branch_if(wave, instruction, source(wave, instruction, 0) != 0);
}

static void get_pc(struct wave *wave, const struct instruction *instruction) {
  write_operand(wave, &instruction->results[0], 0,
                field(wave->pc, 0, chip_has(wave->chip, SHORT_PC_ERRATUM) ? PC_BITS : 64));
}

static void save_return(struct wave *wave, const struct instruction *instruction) {
  if (wave->call_depth < TRACKED_CALLS) {
    wave->calls[wave->call_depth].return_address = wave->pc;
    wave->calls[wave->call_depth].exec = active_lanes(wave);
    wave->call_depth++;
  } else {
    wave->call_depth = 0; /* forget the outer calls */
  }
  get_pc(wave, instruction);
}

static void call_relative(struct wave *wave, const struct instruction *instruction) {
  save_return(wave, instruction);
  branch(wave, instruction);
}

static void call(struct wave *wave, const struct instruction *instruction) {
  uint64_t target = sign_extend(source(wave, instruction, 0), PC_BITS);
  save_return(wave, instruction);
  wave->pc = target;
}

static void jump(struct wave *wave, const struct instruction *instruction) {
  wave->pc = sign_extend(source(wave, instruction, 0), PC_BITS);
  if (!wave->call_depth || wave->calls[wave->call_depth - 1].return_address != wave->pc) return;
  uint64_t expected = wave->calls[--wave->call_depth].exec;
  if (active_lanes(wave) != expected)
    refuse(wave, "it returns with EXEC 0x%" PRIx64 ", but was called with 0x%" PRIx64, active_lanes(wave), expected);
}

static void end(struct wave *wave, UNUSED const struct instruction *instruction) { wave->state = ENDED; }

static void halt(struct wave *wave, UNUSED const struct instruction *instruction) { refuse(wave, "the kernel traps"); }

/* Without a debugger, the handler returns from a debug trap. hazards.def sees to what follows an ignored one. */
static void trap(struct wave *wave, const struct instruction *instruction) {
  unsigned number = field(instruction->word, 0, 8);
  bool is_ignored = number == TRAP_ABORT && chip_has(wave->chip, IGNORED_TRAP_ERRATUM);
  if (number != TRAP_DEBUG && !is_ignored) halt(wave, instruction);
}

static const char *prepare_trap(struct instruction *instruction, const struct chip *chip) {
  if (field(instruction->word, 0, 8) != TRAP_DEBUG && !chip_has(chip, IGNORED_TRAP_ERRATUM))
    instruction->flags |= ENDS_PATH;
  return NULL;
}

/* An interrupt with this bit of M0 asks the runtime to abort the queue, and the wave then halts. */
static void send_message(struct wave *wave, const struct instruction *instruction) {
  bool aborts = field(instruction->word, 0, 16) == MESSAGE_INTERRUPT && bit(wave->scalars[M0], 10);
  if (!aborts && !(frees_vgprs(instruction) && chip_has(wave->chip, FREES_VGPRS)))
    refuse(wave, "no host answers this message");
}

static void invalidate_scalar_cache(struct wave *wave, UNUSED const struct instruction *instruction) {
  wave->scalar_loads.invalidated_at = wave->dispatch->executed;
}

static void read_clock(struct wave *wave, const struct instruction *instruction) {
  write_operand(wave, &instruction->results[0], 0, wave->dispatch->executed);
}

static void ask(struct wave *wave, const struct instruction *instruction) {
  unsigned message = field(instruction->word, 0, 8);
  if (message != MESSAGE_REALTIME && message != MESSAGE_DOORBELL) refuse(wave, "no host answers this message");
  write_operand(wave, &instruction->results[0], 0, message == MESSAGE_REALTIME ? wave->dispatch->executed : 0);
}

/* The registers that say where a wave runs, and the like, read as zero. */
static void get_register(struct wave *wave, const struct instruction *instruction) {
  uint32_t word = instruction->word;
  uint64_t value = field(word, 0, 6) == REGISTER_MODE ? wave->mode : 0;
  if (field(word, 0, 6) == REGISTER_MEMORY_BASES) value = PRIVATE_APERTURE >> 48 | SHARED_APERTURE >> 48 << 16;
  write_operand(wave, &instruction->results[0], 0, field(value, field(word, 6, 5), field(word, 11, 5) + 1));
}

static void set_register(struct wave *wave, const struct instruction *instruction) {
  uint32_t word = instruction->word;
  unsigned number = field(word, 0, 6);
  if (number == REGISTER_EXCEPTIONS) return; /* the emulator records none */
  bool is_flat_scratch = number / 2 == REGISTER_FLAT_SCRATCH / 2 && !chip_has(wave->chip, ARCHITECTED_SCRATCH);
  if (number != REGISTER_MODE && !is_flat_scratch) refuse(wave, "this hardware register cannot be written");
  uint32_t *target = is_flat_scratch ? &wave->scalars[FLAT_SCRATCH + number % 2] : &wave->mode;
  *target = with_field(*target, field(word, 6, 5), field(word, 11, 5) + 1, source(wave, instruction, 1));
}

static void set_round_mode(struct wave *wave, const struct instruction *instruction) {
  wave->mode = with_field(wave->mode, MODE_ROUND, 4, source(wave, instruction, 0));
}

static void set_denormal_mode(struct wave *wave, const struct instruction *instruction) {
  wave->mode = with_field(wave->mode, MODE_DENORMALS, 4, source(wave, instruction, 0));
}

static void set_index(struct wave *wave, const struct instruction *instruction) {
  wave->scalars[M0] = with_field(wave->scalars[M0], 0, 8, source(wave, instruction, 0));
}

static void start_indexing(struct wave *wave, const struct instruction *instruction) {
  set_index(wave, instruction);
  wave->scalars[M0] = with_field(wave->scalars[M0], 12, 4, instruction->word >> 8);
  wave->mode = with_field(wave->mode, MODE_INDEXING, 1, 1);
}

static void stop_indexing(struct wave *wave, UNUSED const struct instruction *instruction) {
  wave->mode = with_field(wave->mode, MODE_INDEXING, 1, 0);
}

static void await(struct instruction *instruction, enum counter counter, unsigned left) {
  instruction->awaited |= 1 << counter;
  instruction->left[counter] = left;
}

static const char *prepare_joint_wait(struct instruction *instruction, UNUSED const struct chip *chip) {
  if (has(instruction, MOD_VMCNT)) await(instruction, LOAD_COUNT, instruction->modifiers[MOD_VMCNT]);
  if (has(instruction, MOD_LGKMCNT)) await(instruction, LDS_COUNT, instruction->modifiers[MOD_LGKMCNT]);
  if (has(instruction, MOD_EXPCNT)) await(instruction, EXPORT_COUNT, instruction->modifiers[MOD_EXPCNT]);
  return NULL;
}

/* The mnemonic names the counters. Of two, the first has its count in the upper byte. */
static const char *prepare_wait(struct instruction *instruction, UNUSED const struct chip *chip) {
  static const char *const names[COUNTER_COUNT] = {
      [LOAD_COUNT] = "*_vmcnt *_loadcnt*", [STORE_COUNT] = "*_vscnt *_storecnt*",
      [SAMPLE_COUNT] = "*_samplecnt",      [LDS_COUNT] = "*_lgkmcnt *_dscnt",
      [SCALAR_COUNT] = "*_kmcnt",          [EXPORT_COUNT] = "*_expcnt",
  };
  bool for_two = matches("*cnt_dscnt", instruction->name), for_all = matches("s_wait_idle", instruction->name);
  for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
    if (for_all || matches(names[counter], instruction->name))
      await(instruction, counter, field(instruction->word, for_two && counter != LDS_COUNT ? 8 : 0, 6));
  return instruction->sources[0].count ? "a count in a register is not emulated" : NULL;
}

const struct opcode control_opcodes[] = {
    {"s_branch", "= label", SALU, BRANCHES | ENDS_PATH, .execute = branch},
    {"s_cbranch_scc0", "= scc label", SALU, BRANCHES, .execute = branch_zero},
    {"s_cbranch_scc1", "= scc label", SALU, BRANCHES, .execute = branch_nonzero},
    {"s_cbranch_vccz", "= vcc label", SALU, BRANCHES, .execute = branch_zero},
    {"s_cbranch_vccnz", "= vcc label", SALU, BRANCHES, .execute = branch_nonzero},
    {"s_cbranch_execz", "= exec label", SALU, BRANCHES, .execute = branch_zero},
    {"s_cbranch_execnz", "= exec label", SALU, BRANCHES, .execute = branch_nonzero},
    {"s_getpc_b64", "T =", SALU, .execute = get_pc},
    {"s_setpc_b64", "= T", SALU, ENDS_PATH | LEAVES_FUNCTION, .execute = jump},
    {"s_swappc_b64", "T = T", SALU, ENDS_PATH | LEAVES_FUNCTION, .execute = call},
    {"s_call_b64", "T = label", SALU, ENDS_PATH | LEAVES_FUNCTION, .execute = call_relative},
    {"s_endpgm", "=", SALU, ENDS_PATH, .execute = end},
    {"s_trap", "=", SALU, .execute = trap, .prepare = prepare_trap},
    {"s_sethalt s_code_end", "=", SALU, ENDS_PATH, .execute = halt},
    {"s_sendmsg", "=", SALU, SENDS_MESSAGE, .execute = send_message},
    {"s_sendmsg_rtn_b??", "T =", SMEM, .execute = ask},
    {"s_memtime s_memrealtime", "b64 =", SMEM, .execute = read_clock},
    {"s_getreg_b32", "T =", SALU, .execute = get_register},
    {"s_setreg_b32 s_setreg_imm32_b32", "=", SALU, .execute = set_register},
    {"s_round_mode", "=", SALU, .execute = set_round_mode},
    {"s_denorm_mode", "=", SALU, .execute = set_denormal_mode},
    {"s_set_gpr_idx_on", "m0 =", SALU, .execute = start_indexing},
    {"s_set_gpr_idx_idx", "m0 =", SALU, .execute = set_index},
    {"s_set_gpr_idx_off", "=", SALU, .execute = stop_indexing},
    {"s_waitcnt", "=", SALU, .prepare = prepare_joint_wait},
    {"s_waitcnt_*cnt s_wait_*cnt s_wait_idle", "=", SALU, .prepare = prepare_wait},
    {"s_waitcnt_depctr s_wait_alu", "=", SALU, .flags = SYMBOLIC | AWAITS_ALU},
    {"s_nop", "=", SALU, .flags = SYMBOLIC | IDLES},
    {"v_nop v_pipeflush", "=", .unit = VALU},
    {"ds_nop", "=", .unit = LDS},
    /* Hints, and the control of caches, which the emulator lacks. */
    {"s_delay_alu s_clause s_sleep s_wakeup s_setprio s_set_inst_prefetch_distance s_inst_prefetch s_??cperflevel "
     "s_ttracedata*",
     "=", SALU, .flags = SYMBOLIC},
    {"s_sleep_var", "=", .unit = SALU},
    {"s_prefetch_* s_buffer_prefetch_data", "=", .unit = SMEM},
    {"s_dcache_inv*", "=", SALU, SYMBOLIC, .execute = invalidate_scalar_cache},
    {"buffer_wbinvl1* buffer_gl?_inv", "=", SALU, .flags = SYMBOLIC | INVALIDATES},
    {"s_icache_inv s_dcache_wb* s_gl1_inv buffer_inv* buffer_wb*", "=", SALU, .flags = SYMBOLIC},
    {"global_inv", "=", VMEM, .flags = SYMBOLIC},
    {"global_wb global_wbinv", "=", VMEM, .flags = SYMBOLIC | WRITES_BACK},
    {0},
};
