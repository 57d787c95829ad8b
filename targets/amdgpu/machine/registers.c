#include "base/bitset.h"
#include "targets/amdgpu/subtarget.h"

static bool is_allocated(const struct amdgpu_chip *chip, unsigned reg) {
  if (amdgpu_is_vgpr(reg)) return !amdgpu_is_agpr(reg) || chip->has_accumulators;
  if (reg < AMDGPU_SGPR(4)) return chip->has_flat_scratch;
  if (reg >= AMDGPU_RETURN_ADDRESS && reg <= AMDGPU_FP) return false;
  return reg < AMDGPU_SGPR(chip->sgprs + 0U) && (reg < AMDGPU_TEMPORARIES || reg >= AMDGPU_TEMPORARIES + 4);
}

/* Runs of eight alternate, so that a function has both kinds however few registers it may use. */
static bool is_callee_saved(unsigned reg) {
  if (amdgpu_is_agpr(reg)) return reg >= AMDGPU_AGPR(32);
  if (amdgpu_is_vgpr(reg)) return reg >= AMDGPU_VGPR(40) && (reg - AMDGPU_VGPR(0)) / 8 % 2;
  return reg >= AMDGPU_SGPR(32) && (reg >= AMDGPU_SGPR(96) || (reg - AMDGPU_SGPR(0)) / 8 % 2 == 0);
}

/* Adds each register from `first` to before `end`, or with a step of 2 every other one. A word at a time, as this is
 * much of a small kernel's time. */
static void add_range(struct register_set *set, unsigned first, unsigned end, unsigned step) {
  uint64_t pattern = step == 1 ? ~0ULL : 0x5555555555555555ULL << first % 2;
  for (unsigned word = first / 64; 64 * word < end; word++)
    set->words[word] |= pattern & low_mask(end - 64 * word) & ~low_mask(first - min_u32(first, 64 * word));
}

static void init_class(const struct amdgpu_chip *chip, struct register_class *class, unsigned id) {
  static const char *const names[AMDGPU_CLASS_COUNT] = {NULL, "s1", "s2", "s3", "s4",  "s8",  "s16", "s32",
                                                        "v1", "v2", "v3", "v4", "v8",  "v16", "v32", "a1",
                                                        "a2", "a3", "a4", "a8", "a16", "a32"};
  static const register_id firsts[] = {AMDGPU_SGPR(0), AMDGPU_VGPR(0), AMDGPU_AGPR(0)};
  bool is_vector = amdgpu_is_vector_class(id);
  unsigned units = amdgpu_class_units(id), bank = (id - 1) / AMDGPU_CLASS_SIZES, first = firsts[bank];
  unsigned step = units == 1 ? 1 : is_vector ? 1U + chip->has_even_tuples : units == 2 ? 2 : 4;
  *class = (struct register_class){
      .name = names[id], .bank = (uint8_t)bank, .size = (uint8_t)units, .spill_bytes = (uint8_t)(4 * units)};
  if (is_vector && is_allocated(chip, first)) add_range(&class->starts, first, first + 257 - units, step);
  for (unsigned reg = first, run = 0; !is_vector && reg < first + chip->sgprs; reg++) {
    run = is_allocated(chip, reg) ? run + 1 : 0;
    if (run >= units && (reg + 1 - units - first) % step == 0) bitset_add(class->starts.words, reg + 1 - units);
  }
}

static const uint8_t special_bits[REGISTER_LIMIT] = {
    [AMDGPU_SCC] = AMDGPU_SPECIAL_SCC, [AMDGPU_VCC] = AMDGPU_SPECIAL_VCC,   [AMDGPU_VCC_HI] = AMDGPU_SPECIAL_VCC,
    [AMDGPU_M0] = AMDGPU_SPECIAL_M0,   [AMDGPU_EXEC] = AMDGPU_SPECIAL_EXEC, [AMDGPU_EXEC_HI] = AMDGPU_SPECIAL_EXEC};

void amdgpu_init_registers(struct amdgpu_target *target) {
  const struct amdgpu_chip *chip = &target->subtarget.chip;
  struct machine_target *machine = &target->base.machine;
  for (unsigned id = 1; id < AMDGPU_CLASS_COUNT; id++) init_class(chip, &target->classes[id], id);
  for (unsigned reg = AMDGPU_SGPR(0); reg < AMDGPU_REGISTER_COUNT; reg++)
    if (is_allocated(chip, reg))
      bitset_add(is_callee_saved(reg) ? machine->callee_saved.words : target->call_clobbers.words, reg);
  machine->classes = target->classes;
  machine->class_count = amdgpu_class(AMDGPU_ACCUMULATOR, 1);
  machine->register_count = AMDGPU_AGPR(0);
  machine->specials = special_bits;
  enum { RELOAD_REACH = 40 }; /* scratch is slow, but an earlier reload holds its register for longer */
  machine->reload_reaches[AMDGPU_VECTOR] = machine->reload_reaches[AMDGPU_ACCUMULATOR] = RELOAD_REACH;
  machine->frame_pointer = AMDGPU_FP;
  machine->stack_align_log2 = 4;
  machine->print_register = amdgpu_print_register;
  target->machine_with_agprs = *machine;
  target->machine_with_agprs.class_count = AMDGPU_CLASS_COUNT;
  target->machine_with_agprs.register_count = AMDGPU_REGISTER_COUNT;
}

static const struct special {
  const char *name;
  register_id reg;
  uint8_t units; /* 0 for any */
} specials[] = {{"vcc", AMDGPU_VCC, 2},
                {"vcc_lo", AMDGPU_VCC, 1},
                {"vcc_hi", AMDGPU_VCC_HI, 1},
                {"exec", AMDGPU_EXEC, 2},
                {"exec_lo", AMDGPU_EXEC, 1},
                {"exec_hi", AMDGPU_EXEC_HI, 1},
                {"flat_scratch", AMDGPU_FLAT_SCRATCH, 2},
                {"flat_scratch_lo", AMDGPU_FLAT_SCRATCH, 1},
                {"flat_scratch_hi", AMDGPU_FLAT_SCRATCH + 1, 1},
                {"m0", AMDGPU_M0, 1},
                {"null", AMDGPU_NULL, 0},
                {"src_shared_base", AMDGPU_SHARED_BASE, 0},
                {"src_shared_limit", AMDGPU_SHARED_LIMIT, 0},
                {"src_private_base", AMDGPU_PRIVATE_BASE, 0},
                {"src_private_limit", AMDGPU_PRIVATE_LIMIT, 0},
                {"src_scc", AMDGPU_SCC, 0},
                {"scc", AMDGPU_SCC, 0}};

/* From the highest. */
static const struct amdgpu_register_file files[] = {
    {"a", AMDGPU_AGPR(0), 256}, {"v", AMDGPU_VGPR(0), 256}, {"ttmp", AMDGPU_TTMP(0), 16}, {"s", AMDGPU_SGPR(0), 106}};

const struct amdgpu_register_file *amdgpu_find_register_file(struct span prefix) {
  for (size_t i = 0; i < COUNT_OF(files); i++)
    if (span_is(prefix, files[i].prefix)) return &files[i];
  return NULL;
}

void amdgpu_print_tuple(struct buffer *out, register_id reg, unsigned units, unsigned sgprs) {
  for (size_t i = 0; reg >= AMDGPU_SGPR(sgprs) && i < COUNT_OF(specials); i++) {
    if (specials[i].reg != reg || (specials[i].units && specials[i].units != units)) continue;
    buffer_text(out, specials[i].name);
    return;
  }
  const struct amdgpu_register_file *file = files;
  while (reg < file->first && file + 1 < files + COUNT_OF(files)) file++;
  unsigned number = reg - file->first;
  if (units > 1)
    buffer_print(out, "%s[%u:%u]", file->prefix, number, number + units - 1);
  else
    buffer_print(out, "%s%u", file->prefix, number);
}

void amdgpu_print_register(struct buffer *out, register_id reg) { amdgpu_print_tuple(out, reg, 1, AMDGPU_VCC - 1); }

/* More than any register's number if there is none. */
static unsigned take_number(struct span *text) {
  unsigned number = 0;
  size_t digits = 0;
  for (; digits < text->length && digits < 4 && text->data[digits] >= '0' && text->data[digits] <= '9'; digits++)
    number = 10 * number + (text->data[digits] & 15U);
  *text = (struct span){text->data + digits, text->length - digits};
  return digits ? number : REGISTER_LIMIT;
}

register_id amdgpu_find_register(struct span name, unsigned *units) {
  for (size_t i = 0; i < COUNT_OF(specials); i++) {
    if (!span_is(name, specials[i].name)) continue;
    *units = specials[i].units;
    return specials[i].reg;
  }
  const struct amdgpu_register_file *file = files;
  while (!span_take(&name, file->prefix))
    if (++file == files + COUNT_OF(files)) return NO_REGISTER;
  bool is_range = span_take(&name, "[");
  unsigned first = take_number(&name), last = is_range && span_take(&name, ":") ? take_number(&name) : first;
  if ((is_range && !span_take(&name, "]")) || name.length) return NO_REGISTER;
  if (last < first || last - first >= 32 || last >= file->count) return NO_REGISTER;
  *units = last - first + 1;
  return (register_id)(file->first + first);
}
