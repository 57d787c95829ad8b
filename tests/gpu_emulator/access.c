/* Loads and stores, in every address space. */
#include "access.h"

#include <string.h>

enum { MAX_WORDS = 16 };

/* A buffer resource checks its range for each word, so those go one by one. */
static struct place word_place(struct wave *wave, const struct instruction *instruction, unsigned lane, unsigned word) {
  struct instruction later = *instruction;
  later.modifiers[MOD_OFFSET] += 4 * (int32_t)word;
  return place_of(wave, &later, lane, false);
}

static unsigned bytes_in_range(struct wave *wave, const struct instruction *instruction, unsigned lane) {
  unsigned size = instruction->access.size;
  if (instruction->access.addressing != BY_BUFFER && instruction->access.addressing != BY_SCALAR_BUFFER) return size;
  while (size > 4 && word_place(wave, instruction, lane, size / 4 - 1).space == SPACE_NOWHERE) size -= 4;
  return size;
}

static void load_lane(struct wave *wave, const struct instruction *instruction, unsigned lane) {
  const struct access *access = &instruction->access;
  const struct operand *result = &instruction->results[0];
  uint32_t words[MAX_WORDS] = {0};
  memory_read(wave, lane, place_of(wave, instruction, lane, false), words, bytes_in_range(wave, instruction, lane));
  if (access->pair_stride)
    memory_read(wave, lane, place_of(wave, instruction, lane, true), words + access->size / 4, access->size);
  if (access->is_signed) words[0] = sign_extend(words[0], 8 * access->size);
  if (access->half) {
    uint32_t old = wave->dispatch->object->sram_ecc ? 0 : *word_of(wave, result, 0, lane);
    words[0] = with_field(old, access->half == HIGH_HALF ? 16 : 0, 16, words[0]);
  }
  for (unsigned i = 0; i < result->count; i++) *word_of(wave, result, i, lane) = words[i];
}

static void load(struct wave *wave, const struct instruction *instruction) {
  for_each_lane (lane, instruction->opcode->unit == SMEM ? 1 : active_lanes(wave)) load_lane(wave, instruction, lane);
}

static void store_lane(struct wave *wave, const struct instruction *instruction, unsigned lane, bool second) {
  const struct operand *data = &instruction->sources[instruction->access.data + second];
  uint32_t words[MAX_WORDS] = {0};
  for (unsigned i = 0; i < data->count; i++) words[i] = *word_of(wave, data, i, lane);
  if (instruction->access.half == HIGH_HALF) words[0] >>= 16;
  memory_write(wave, lane, place_of(wave, instruction, lane, second), words, bytes_in_range(wave, instruction, lane));
}

static void store(struct wave *wave, const struct instruction *instruction) {
  for_each_lane (lane, active_lanes(wave)) {
    store_lane(wave, instruction, lane, false);
    if (instruction->access.pair_stride) store_lane(wave, instruction, lane, true);
  }
}

static const char *find_size(struct instruction *instruction) {
  static const struct {
    const char *names;
    unsigned size;
    bool is_signed;
  } sizes[] = {
      {"*_sbyte* *_i8*", 1, true},      {"*byte* *_[ub]8*", 1, false},   {"*_sshort *_i16", 2, true},
      {"*short* *_[ub]16*", 2, false},  {"*_dword *_b32", 4, false},     {"*_dwordx2 *_b64", 8, false},
      {"*_dwordx3 *_b96", 12, false},   {"*_dwordx4 *_b128", 16, false}, {"*_dwordx8 *_b256", 32, false},
      {"*_dwordx16 *_b512", 64, false},
  };
  struct access *access = &instruction->access;
  const char *name = instruction->name;
  if (matches("*_lds_* *_addtid_* *_format_*", name)) return "unknown instruction";
  for (size_t i = 0; i < LENGTH(sizes); i++) {
    if (!matches(sizes[i].names, name)) continue;
    access->size = sizes[i].size;
    access->is_signed = sizes[i].is_signed;
    access->half = strstr(name, "_d16_hi") ? HIGH_HALF : strstr(name, "_d16") ? LOW_HALF : WHOLE;
    if (matches("ds_read2* ds_write2* ds_*_2addr_*", name))
      access->pair_stride = access->size * (matches("*st64_* *_stride64_*", name) ? 64 : 1);
    return NULL;
  }
  return "unknown instruction";
}

static const char *prepare_access(struct instruction *instruction, UNUSED const struct chip *chip) {
  static const char *const prefixes[] = {
      [BY_SCALAR] = "s_load",   [BY_SCALAR_BUFFER] = "s_buffer", [BY_GLOBAL] = "global", [BY_FLAT] = "flat",
      [BY_SCRATCH] = "scratch", [BY_BUFFER] = "buffer",          [BY_LDS] = "ds",
  };
  struct access *access = &instruction->access;
  for (size_t i = 0; i < LENGTH(prefixes); i++)
    if (strncmp(instruction->name, prefixes[i], strlen(prefixes[i])) == 0) access->addressing = i;
  access->data = access->addressing != BY_BUFFER;
  return instruction->opcode->execute == execute_atomic ? find_atomic(instruction) : find_size(instruction);
}

#define ACCESS(names, signature, unit, flags, execute) \
  { names, signature, unit, flags, execute, NULL, prepare_access }

const struct opcode memory_opcodes[] = {
    ACCESS("s_load_* s_buffer_load_*", "any =", SMEM, 0, load),
    ACCESS("global_load_* scratch_load_* buffer_load_*", "any =", VMEM, 0, load),
    ACCESS("global_store_* scratch_store_* buffer_store_*", "=", VMEM, STORES, store),
    ACCESS("global_atomic_* buffer_atomic_*", "=", VMEM, STORES | MAY_RETURN, execute_atomic),
    ACCESS("flat_load_*", "any =", FLAT, 0, load),
    ACCESS("flat_store_*", "=", FLAT, STORES, store),
    ACCESS("flat_atomic_*", "=", FLAT, STORES | MAY_RETURN, execute_atomic),
    ACCESS("ds_read* ds_load_*", "any =", LDS, 0, load),
    ACCESS("ds_write* ds_store_*", "=", LDS, STORES, store),
    ACCESS("ds_*_rtn_*", "any =", LDS, STORES, execute_atomic),
    ACCESS("ds_*", "=", LDS, STORES, execute_atomic),
    {0},
};
