/* Branches, calls, waits and the wave's state. */
#include "wave.h"

#include <inttypes.h>

enum { REGISTER_MODE = 1, REGISTER_MEMORY_BASES = 15, MESSAGE_FREE_VGPRS = 3, MESSAGE_REALTIME = 131 };

static uint64_t source(struct wave *wave, const struct instruction *instruction, unsigned index) {
  return read_operand(wave, &instruction->sources[index], 0);
}

static void branch_if(struct wave *wave, const struct instruction *instruction, bool taken) {
  if (taken) wave->pc += 4 * sign_extend(instruction->word, 16);
}

static void branch(struct wave *wave, const struct instruction *instruction) { branch_if(wave, instruction, true); }
static void branch_scc0(struct wave *wave, const struct instruction *instruction) {
  branch_if(wave, instruction, !wave->scc);
}
static void branch_scc1(struct wave *wave, const struct instruction *instruction) {
  branch_if(wave, instruction, wave->scc);
}

static void branch_zero(struct wave *wave, const struct instruction *instruction) {
  branch_if(wave, instruction, source(wave, instruction, 0) == 0);
}

static void branch_nonzero(struct wave *wave, const struct instruction *instruction) {
  branch_if(wave, instruction, source(wave, instruction, 0) != 0);
}

static void get_pc(struct wave *wave, const struct instruction *instruction) {
  write_operand(wave, &instruction->results[0], 0, wave->pc);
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
  uint64_t target = source(wave, instruction, 0);
  save_return(wave, instruction);
  wave->pc = target;
}

static void jump(struct wave *wave, const struct instruction *instruction) {
  wave->pc = source(wave, instruction, 0);
  if (!wave->call_depth || wave->calls[wave->call_depth - 1].return_address != wave->pc) return;
  uint64_t expected = wave->calls[--wave->call_depth].exec;
  if (active_lanes(wave) != expected)
    refuse(wave, "it returns with EXEC 0x%" PRIx64 ", but was called with 0x%" PRIx64, active_lanes(wave), expected);
}

static void end(struct wave *wave, UNUSED const struct instruction *instruction) { wave->state = ENDED; }
static void barrier(struct wave *wave, UNUSED const struct instruction *instruction) { wave->state = AT_BARRIER; }
static void trap(struct wave *wave, UNUSED const struct instruction *instruction) { refuse(wave, "the kernel traps"); }

static void send_message(struct wave *wave, const struct instruction *instruction) {
  if (wave->chip->generation != GFX11 || field(instruction->word, 0, 16) != MESSAGE_FREE_VGPRS)
    refuse(wave, "no host answers this message");
}

static void read_clock(struct wave *wave, const struct instruction *instruction) {
  write_operand(wave, &instruction->results[0], 0, wave->dispatch->executed);
}

static void ask(struct wave *wave, const struct instruction *instruction) {
  if (field(instruction->word, 0, 8) != MESSAGE_REALTIME) refuse(wave, "no host answers this message");
  read_clock(wave, instruction);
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
  if (field(word, 0, 6) != REGISTER_MODE) refuse(wave, "of the hardware registers, only MODE can be written");
  wave->mode = with_field(wave->mode, field(word, 6, 5), field(word, 11, 5) + 1, source(wave, instruction, 1));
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

/* Turns gfx11's waits for one counter into the form that s_waitcnt has. */
static const char *prepare_wait(struct instruction *instruction, UNUSED const struct chip *chip) {
  enum modifier counter = strstr(instruction->name, "vmcnt") ? MOD_VMCNT : MOD_LGKMCNT;
  instruction->present |= UINT64_C(1) << counter;
  instruction->modifiers[counter] = (int32_t)instruction->sources[1].constant;
  return instruction->sources[0].absent ? NULL : "a count in a register is not emulated";
}

const struct opcode control_opcodes[] = {
    {"s_branch", "= label", SALU, ENDS_PATH, .execute = branch},
    {"s_cbranch_scc0", "= label", SALU, .execute = branch_scc0},
    {"s_cbranch_scc1", "= label", SALU, .execute = branch_scc1},
    {"s_cbranch_vccz", "= vcc label", SALU, .execute = branch_zero},
    {"s_cbranch_vccnz", "= vcc label", SALU, .execute = branch_nonzero},
    {"s_cbranch_execz", "= exec label", SALU, .execute = branch_zero},
    {"s_cbranch_execnz", "= exec label", SALU, .execute = branch_nonzero},
    {"s_getpc_b64", "T =", SALU, .execute = get_pc},
    {"s_setpc_b64", "= T", SALU, ENDS_PATH, .execute = jump},
    {"s_swappc_b64", "T = T", SALU, ENDS_PATH, .execute = call},
    {"s_call_b64", "T = label", SALU, ENDS_PATH, .execute = call_relative},
    {"s_endpgm", "=", SALU, ENDS_PATH, .execute = end},
    {"s_barrier", "=", SALU, .execute = barrier},
    {"s_trap s_sethalt s_code_end", "=", SALU, ENDS_PATH, .execute = trap},
    {"s_sendmsg", "=", SALU, .execute = send_message},
    {"s_sendmsg_rtn_b??", "T =", SMEM, .execute = ask},
    {"s_memtime s_memrealtime", "b64 =", SMEM, .execute = read_clock},
    {"s_getreg_b32", "T =", SALU, HARDWARE_REGISTER, .execute = get_register},
    {"s_setreg_b32 s_setreg_imm32_b32", "=", SALU, HARDWARE_REGISTER, .execute = set_register},
    {"s_round_mode", "=", SALU, .execute = set_round_mode},
    {"s_denorm_mode", "=", SALU, .execute = set_denormal_mode},
    {"s_set_gpr_idx_on", "m0 =", SALU, .execute = start_indexing},
    {"s_set_gpr_idx_idx", "m0 =", SALU, .execute = set_index},
    {"s_set_gpr_idx_off", "=", SALU, .execute = stop_indexing},
    {"s_waitcnt s_waitcnt_vscnt s_waitcnt_expcnt", "=", .unit = SALU},
    {"s_waitcnt_vmcnt s_waitcnt_lgkmcnt", "=", SALU, .prepare = prepare_wait},
    {"s_nop s_waitcnt_depctr", "=", SALU, .flags = SYMBOLIC | PACING},
    {"v_nop", "=", VALU, .flags = NO_WORK},
    /* Hints, and the control of caches, which the emulator lacks. */
    {"s_delay_alu s_clause s_sleep s_wakeup s_setprio s_set_inst_prefetch_distance s_??cperflevel", "=", SALU,
     .flags = SYMBOLIC},
    {"s_?cache_inv* s_dcache_wb* s_gl1_inv buffer_inv* buffer_wb* buffer_gl?_inv", "=", SALU, .flags = SYMBOLIC},
    {0},
};
