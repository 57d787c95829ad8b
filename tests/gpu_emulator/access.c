/* Loads and stores, in every address space. */
#include "access.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_WORDS = 16 };

/* A buffer resource checks its range for each word. */
static unsigned bytes_in_range(struct wave *wave, const struct instruction *instruction, unsigned lane) {
  unsigned size = instruction->access.size;
  if (instruction->access.addressing != BY_BUFFER && instruction->access.addressing != BY_SCALAR_BUFFER) return size;
  while (size > 4 && place_of(wave, instruction, lane, size - 4).space == SPACE_NOWHERE) size -= 4;
  return size;
}

/* `second` picks the other address of an LDS instruction that has two. */
static struct place part_place(struct wave *wave, const struct instruction *instruction, unsigned lane, bool second) {
  return place_of(wave, instruction, lane,
                  instruction->modifiers[second ? MOD_OFFSET1 : MOD_OFFSET0] * instruction->access.pair_stride);
}

/* `words` must start as zeros. */
static void fetch(struct wave *wave, const struct instruction *instruction, unsigned lane, uint32_t *words) {
  const struct access *access = &instruction->access;
  memory_read(wave, lane, part_place(wave, instruction, lane, false), words, bytes_in_range(wave, instruction, lane));
  if (access->pair_stride)
    memory_read(wave, lane, part_place(wave, instruction, lane, true), words + access->size / 4, access->size);
  if (access->is_signed) words[0] = sign_extend(words[0], 8 * access->size);
}

static void load_lane(struct wave *wave, const struct instruction *instruction, unsigned lane) {
  const struct operand *result = &instruction->results[0];
  uint32_t words[MAX_WORDS] = {0};
  if (reports_missing_page(wave, instruction, lane)) return;
  fetch(wave, instruction, lane, words);
  if (instruction->access.half) {
    uint32_t old = wave->dispatch->object->sram_ecc ? 0 : *word_of(wave, result, 0, lane);
    words[0] = with_field(old, instruction->access.half == HIGH_HALF ? 16 : 0, 16, words[0]);
  }
  for (unsigned i = 0; i + has(instruction, MOD_TFE) < result->count; i++) *word_of(wave, result, i, lane) = words[i];
}

static void load_scalar(struct wave *wave, const struct instruction *instruction) {
  note_scalar_load(wave, &instruction->results[0], place_of(wave, instruction, 0, 0).address);
  load_lane(wave, instruction, 0);
}

/* Each lane has a word from M0 on, or four for a wider load (CDNA4 ISA guide, Memory Buffer Load to LDS). */
static void fill_lds(struct wave *wave, const struct instruction *instruction) {
  unsigned size = most(instruction->access.size, 4);
  uint32_t base = field(wave->scalars[M0], 2, 16) * 4 + instruction->modifiers[MOD_OFFSET];
  for_each_lane (lane, active_lanes(wave)) {
    uint32_t words[MAX_WORDS] = {0}, address = base + lane * (size > 4 ? 16 : 4);
    fetch(wave, instruction, lane, words);
    memory_write(wave, lane, (struct place){SPACE_LDS, address}, words, size);
    note_lds_fill(wave, address, size);
  }
}

static void load(struct wave *wave, const struct instruction *instruction) {
  if (is(instruction, FILLS_LDS))
    fill_lds(wave, instruction);
  else
    for_each_lane (lane, active_lanes(wave)) load_lane(wave, instruction, lane);
}

/* What a group of lanes reads is a matrix in row order, with a column for each lane, and each lane gets its column.
 * The groups are 16 lanes for LDS and 8 for global memory, which 32 lanes address whatever the wave's size. */
static void load_transposed(struct wave *wave, const struct instruction *instruction) {
  const struct access *access = &instruction->access;
  unsigned group = access->addressing == BY_LDS ? 16 : 8, readers = access->addressing == BY_LDS ? MAX_LANES : 32;
  unsigned bits = access->transposed_bits, items = 8 * access->size / bits, kept = items * readers / wave->chip->lanes;
  uint32_t words[MAX_LANES][MAX_WORDS] = {0};
  if (active_lanes(wave) != low_mask(wave->chip->lanes)) refuse(wave, "a transposing load needs every lane active");
  for (unsigned lane = 0; lane < readers; lane++) {
    if (access->addressing == BY_LDS && place_of(wave, instruction, lane, 0).address % (access->size == 8 ? 8 : 4))
      refuse(wave, "lane %u's address is misaligned", lane);
    fetch(wave, instruction, lane, words[lane]);
  }
  for (unsigned lane = 0; lane < readers; lane++) {
    for (unsigned row = 0; row < items; row++) {
      unsigned element = row * group + lane % group, start = element % items * bits;
      const uint32_t *from = &words[lane - lane % group + element / items][start / 32];
      write_bits(wave, &instruction->results[0], lane + readers * (row / kept), row % kept * bits, bits,
                 (from[0] | (uint64_t)from[1] << 32) >> start % 32);
    }
  }
}

static void store_lane(struct wave *wave, const struct instruction *instruction, unsigned lane, bool second) {
  const struct operand *data = &instruction->sources[instruction->access.data + second];
  uint32_t words[MAX_WORDS] = {0};
  for (unsigned i = 0; i < data->count; i++) words[i] = *word_of(wave, data, i, lane);
  if (instruction->access.half == HIGH_HALF) words[0] >>= 16;
  memory_write(wave, lane, part_place(wave, instruction, lane, second), words, bytes_in_range(wave, instruction, lane));
}

static void store(struct wave *wave, const struct instruction *instruction) {
  for_each_lane (lane, active_lanes(wave)) {
    store_lane(wave, instruction, lane, false);
    if (instruction->access.pair_stride) store_lane(wave, instruction, lane, true);
  }
}

/* ds_append and ds_consume move a counter by the number of active lanes, and all get its old value. */
static void count_lanes(struct wave *wave, const struct instruction *instruction) {
  struct place place = {SPACE_LDS, field(wave->scalars[M0], 0, 16) + instruction->modifiers[MOD_OFFSET]};
  uint32_t old, count = __builtin_popcountll(active_lanes(wave));
  if (has(instruction, MOD_GDS)) place = gds_place(wave, instruction->modifiers[MOD_OFFSET], sizeof old);
  if (!count) return;
  memory_read(wave, 0, place, &old, sizeof old);
  uint32_t value = matches("ds_append", instruction->name) ? old + count : old - count;
  memory_write(wave, 0, place, &value, sizeof value);
  for_each_lane (lane, active_lanes(wave)) write_operand(wave, &instruction->results[0], lane, old);
}

/* Each of the first few active lanes has a counter, from the one that the offset and the high half of M0 name. Waves
 * are not made to take turns. */
static void count_in_order(struct wave *wave, const struct instruction *instruction) {
  uint32_t fields = instruction->modifiers[MOD_OFFSET], left = field(fields, 14, 2) + 1;
  struct place place = {SPACE_GDS, field(wave->scalars[M0], 16, 16) + field(fields, 0, 8)};
  for_each_lane (lane, active_lanes(wave)) {
    if (!left--) return;
    uint32_t old, value = read_operand(wave, &instruction->sources[0], lane);
    memory_read(wave, lane, place, &old, sizeof old);
    if (!bit(fields, 12)) value += old;
    memory_write(wave, lane, place, &value, sizeof value);
    write_operand(wave, &instruction->results[0], lane, old);
    place.address += sizeof value;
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
  access->by_lane = strstr(instruction->name, "_addtid_");
  access->data = access->addressing != BY_BUFFER && !access->by_lane;
  return instruction->opcode->execute == execute_atomic ? find_atomic(instruction) : find_size(instruction);
}

/* ds_read_b64_tr_b16 names the size that a lane reads and that of an element, and global_load_tr_b128 the first. */
static const char *prepare_transposed(struct instruction *instruction, UNUSED const struct chip *chip) {
  struct access *access = &instruction->access;
  access->addressing = instruction->unit == LDS ? BY_LDS : BY_GLOBAL;
  access->size = strtoul(strstr(instruction->name, "_b") + 2, NULL, 10) / 8;
  access->transposed_bits =
      instruction->unit == LDS ? strtoul(strrchr(instruction->name, 'b') + 1, NULL, 10) : access->size;
  return NULL;
}

#define ACCESS(names, signature, unit, flags, execute) \
  { names, signature, unit, flags, execute, NULL, prepare_access }

const struct opcode memory_opcodes[] = {
    {"ds_read_b??_tr_b*", "any =", LDS, .execute = load_transposed, .prepare = prepare_transposed},
    {"global_load_tr_b*", "any =", VMEM, .execute = load_transposed, .prepare = prepare_transposed},
    {"ds_append ds_consume", "any = m0", LDS, STORES, .execute = count_lanes},
    {"ds_ordered_count", "any = any m0", LDS, STORES, .execute = count_in_order},
    ACCESS("s_load_* s_buffer_load_*", "any =", SMEM, 0, load_scalar),
    ACCESS("*_load_lds_*", "=", VMEM, FILLS_LDS, load),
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
