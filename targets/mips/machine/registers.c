#include "targets/mips/subtarget.h"

/* Masks of 32 registers. */
#define ALL UINT32_MAX
#define EVEN 0x55555555U
#define RANGE(first, last) ((ALL << (first)) & (ALL >> (31 - (last))))
#define ONE(reg) (1U << ((reg)-MIPS_ZERO))

static struct register_set make_set(uint32_t gprs, uint32_t fprs, uint32_t accumulators) {
  uint64_t low = gprs | (uint64_t)fprs << 32;
  return (struct register_set){{low << 1, low >> 63 | (uint64_t)accumulators << 1}};
}

static uint32_t preserved_fprs(const struct mips_subtarget *cpu) {
  if (cpu->is_soft_float) return 0;
  return cpu->abi == MIPS_N64 ? RANGE(24, 31) : RANGE(20, 31) & EVEN;
}

static void init_classes(struct register_class *classes, const struct mips_subtarget *cpu, uint32_t gprs) {
  uint32_t fprs = cpu->is_soft_float ? 0 : cpu->fp_mode == MIPS_FP64 && cpu->has_odd_singles ? ALL : EVEN;
  uint32_t accumulators = cpu->has_dsp ? 15 : cpu->release < 6;
  uint8_t spill_bytes = (uint8_t)(4 * mips_register_bytes(cpu)); /* both halves, and room to borrow a register */
  struct register_set integers = make_set(gprs, 0, 0), floats = make_set(0, fprs, 0);
  classes[MIPS_CLASS_GPR32] = (struct register_class){"gpr32", MIPS_BANK_GPR, 1, 4, false, integers};
  classes[MIPS_CLASS_GPR64] = (struct register_class){"gpr64", MIPS_BANK_GPR, 1, 8, false, integers};
  classes[MIPS_CLASS_FPR32] = (struct register_class){"fpr32", MIPS_BANK_FPR, 1, 4, false, floats};
  classes[MIPS_CLASS_FPR64] = (struct register_class){"fpr64", MIPS_BANK_FPR, 1, 8, false, floats};
  classes[MIPS_CLASS_MSA] = (struct register_class){"msa", MIPS_BANK_FPR, 1, 16, true, floats};
  classes[MIPS_CLASS_ACC] =
      (struct register_class){"acc", MIPS_BANK_ACC, 1, spill_bytes, false, make_set(0, 0, accumulators)};
  classes[MIPS_CLASS_AC0] =
      (struct register_class){"ac0", MIPS_BANK_ACC, 1, spill_bytes, false, make_set(0, 0, accumulators & 1)};
}

void mips_init_registers(struct mips_target *target) {
  const struct mips_subtarget *cpu = &target->subtarget;
  /* Without abicalls, $gp points at the small data throughout the program. */
  uint32_t gprs = RANGE(2, 25) | ONE(MIPS_FP) | ONE(MIPS_RA) | (cpu->has_abicalls ? ONE(MIPS_GP) : 0);
  uint32_t preserved = RANGE(16, 23) | ONE(MIPS_FP) | (cpu->abi == MIPS_O32 ? 0 : ONE(MIPS_GP));
  init_classes(target->classes, cpu, gprs);
  target->call_clobbers = make_set(gprs & ~preserved, ~preserved_fprs(cpu), 15);

  struct machine_target *machine = &target->base.machine;
  machine->classes = target->classes;
  machine->class_count = MIPS_CLASS_COUNT;
  machine->register_count = MIPS_REGISTER_COUNT;
  machine->callee_saved = make_set(preserved | ONE(MIPS_RA), preserved_fprs(cpu), 0);
  machine->frame_pointer = MIPS_FP;
  machine->base_pointer = MIPS_GPR(23);
  machine->stack_align_log2 = cpu->abi == MIPS_O32 ? 3 : 4;
  machine->shrink_wraps = machine->spills_cheaply = true;
  machine->print_register = mips_print_register;
}

void mips_print_register(struct buffer *out, register_id reg) {
  static const char *const names[32] = {[0] = "$zero", [28] = "$gp", "$sp", "$fp", "$ra"};
  unsigned number = mips_register_number(reg);
  if (mips_is_gpr(reg) && names[number])
    buffer_text(out, names[number]);
  else
    buffer_print(out, "$%s%u",
                 mips_is_gpr(reg)   ? ""
                 : mips_is_fpr(reg) ? "f"
                 : mips_is_acc(reg) ? "ac"
                                    : "fcc",
                 number);
}

/* `count` registers from `first`, named by a prefix and the numbers from `number` on. */
struct register_run {
  const char *prefix;
  uint8_t number, count;
  register_id first;
  enum { BOTH_ABIS, OLD_ABI, NEW_ABIS } abis;
};

/* The number, or UINT32_MAX unless it is one or two digits. */
static uint32_t small_number(struct span digits) {
  uint32_t number = 0;
  for (size_t i = 0; i < digits.length; i++) {
    if (digits.data[i] < '0' || digits.data[i] > '9') return UINT32_MAX;
    number = number * 10 + (uint32_t)(digits.data[i] - '0');
  }
  return digits.length == 1 || digits.length == 2 ? number : UINT32_MAX;
}

register_id mips_find_register(struct span name, bool is_o32) {
  static const struct {
    const char *name;
    register_id reg;
  } singles[] = {{"zero", MIPS_ZERO}, {"at", MIPS_AT}, {"gp", MIPS_GP},     {"sp", MIPS_SP},    {"fp", MIPS_FP},
                 {"s8", MIPS_FP},     {"ra", MIPS_RA}, {"hi", MIPS_ACC(0)}, {"lo", MIPS_ACC(0)}};
  static const struct register_run runs[] = {
      {"", 0, 32, MIPS_GPR(0), BOTH_ABIS},  {"f", 0, 32, MIPS_FPR(0), BOTH_ABIS},  {"w", 0, 32, MIPS_FPR(0), BOTH_ABIS},
      {"ac", 0, 4, MIPS_ACC(0), BOTH_ABIS}, {"fcc", 0, 8, MIPS_FCC(0), BOTH_ABIS}, {"v", 0, 2, MIPS_V0, BOTH_ABIS},
      {"a", 0, 4, MIPS_A0, BOTH_ABIS},      {"s", 0, 8, MIPS_GPR(16), BOTH_ABIS},  {"t", 8, 2, MIPS_GPR(24), BOTH_ABIS},
      {"k", 0, 2, MIPS_GPR(26), BOTH_ABIS}, {"t", 4, 4, MIPS_GPR(12), BOTH_ABIS},  {"t", 0, 4, MIPS_GPR(8), OLD_ABI},
      {"ta", 0, 4, MIPS_GPR(12), OLD_ABI},  {"a", 4, 4, MIPS_GPR(8), NEW_ABIS},    {"t", 0, 4, MIPS_GPR(12), NEW_ABIS},
      {"ta", 0, 4, MIPS_GPR(8), NEW_ABIS}};
  for (size_t i = 0; i < COUNT_OF(singles); i++)
    if (span_is(name, singles[i].name)) return singles[i].reg;
  for (const struct register_run *run = runs; run < runs + COUNT_OF(runs); run++) {
    struct span digits = name;
    if (run->abis == (is_o32 ? NEW_ABIS : OLD_ABI) || !span_take(&digits, run->prefix)) continue;
    uint32_t index = small_number(digits) - run->number;
    if (index < run->count) return (register_id)(run->first + index);
  }
  return NO_REGISTER;
}
