/* Atomic operations. Lanes take their turns in order. */
#include "access.h"
#include "floats.h"

#include <inttypes.h>
#include <stdio.h>

enum operation {
  SWAP,
  COMPARE_SWAP,
  COMPARE_FIRST_SWAP,
  ADD,
  SUBTRACT,
  SUBTRACT_FROM,
  SUBTRACT_TO_ZERO,
  SUBTRACT_IF_ENOUGH,
  ADD_IN_ORDER,
  WRAP,
  INCREMENT,
  DECREMENT,
  AND,
  OR,
  XOR,
  MASKED_OR,
  SIGNED_MIN,
  SIGNED_MAX,
  UNSIGNED_MIN,
  UNSIGNED_MAX,
  FLOAT_ADD, /* the rest are on floats */
  FLOAT_COMPARE_SWAP,
  FLOAT_MIN,
  FLOAT_MAX,
  HALVES_ADD,
  BFLOATS_ADD,
};

struct atomic {
  const char *names; /* without the address space, `atomic_` and `_rtn`; the first that matches is taken */
  enum operation operation;
};

static const struct atomic atomics[] = {
    {"add_f??", FLOAT_ADD},
    {"fcmpswap* cmpswap_f?? cmpstore_f??", FLOAT_COMPARE_SWAP},
    {"min_f?? min_num_f?? fmin*", FLOAT_MIN},
    {"max_f?? max_num_f?? fmax*", FLOAT_MAX},
    {"pk_add_f16", HALVES_ADD},
    {"pk_add_bf16", BFLOATS_ADD},
    {"swap* wrxchg_b?? storexchg_b??", SWAP},
    {"cmpswap cmpswap_x2 cmpswap_b?? cmpstore_b??", COMPARE_SWAP},
    {"cmpst_b??", COMPARE_FIRST_SWAP},
    {"add add_x2 add_u?? add_uint", ADD},
    {"sub sub_x2 sub_u?? sub_uint", SUBTRACT},
    {"rsub_u??", SUBTRACT_FROM},
    {"csub csub_u32 sub_clamp_u32", SUBTRACT_TO_ZERO},
    {"cond_sub_u32", SUBTRACT_IF_ENOUGH},
    {"ordered_add_b64", ADD_IN_ORDER},
    {"wrap_b32", WRAP},
    {"inc*", INCREMENT},
    {"dec*", DECREMENT},
    {"and*", AND},
    {"or or_*", OR},
    {"xor*", XOR},
    {"mskor_b??", MASKED_OR},
    {"smin* min_i??", SIGNED_MIN},
    {"smax* max_i??", SIGNED_MAX},
    {"umin* min_u?? min_uint", UNSIGNED_MIN},
    {"umax* max_u?? max_uint", UNSIGNED_MAX},
};

const char *find_atomic(struct instruction *instruction) {
  struct access *access = &instruction->access;
  const char *start = strchr(instruction->name, '_') + (access->addressing == BY_LDS ? 1 : strlen("_atomic_"));
  const char *returns = strstr(start, "_rtn");
  char name[sizeof instruction->name];
  snprintf(name, sizeof name, "%.*s%s", returns ? (int)(returns - start) : (int)strlen(start), start,
           returns ? returns + strlen("_rtn") : "");
  access->size = matches("*_x2 *64", name) ? 8 : 4;
  if (access->addressing == BY_IMAGE)
    access->size = 4 * __builtin_popcount(instruction->modifiers[MOD_DMASK]) / (strstr(name, "cmpswap") ? 2 : 1);
  if (uses_resource(instruction) && instruction->result_count) instruction->results[0].count = access->size / 4;
  for (size_t i = 0; !access->atomic && i < LENGTH(atomics); i++)
    if (matches(atomics[i].names, name)) access->atomic = &atomics[i];
  return access->atomic ? NULL : "unknown instruction";
}

bool is_float_operation(const struct atomic *atomic) { return atomic->operation >= FLOAT_ADD; }

static uint64_t add_halves(enum operation operation, uint64_t a, uint64_t b) {
  if (operation == BFLOATS_ADD) return bfloat_encode(bfloat_decode(a) + bfloat_decode(b));
  return float_encode(float_decode(a, 16) + float_decode(b, 16), 16);
}

static uint64_t combine(enum operation operation, uint64_t old, uint64_t data, uint64_t more, unsigned bits) {
  double x = float_decode(old, bits), y = float_decode(data, bits);
  switch (operation) {
  case SWAP: return data;
  case COMPARE_SWAP: return old == more ? data : old;
  case COMPARE_FIRST_SWAP: return old == data ? more : old;
  case ADD: return old + data;
  case SUBTRACT: return old - data;
  case SUBTRACT_FROM: return data - old;
  case SUBTRACT_TO_ZERO: return old > data ? old - data : 0;
  case SUBTRACT_IF_ENOUGH: return old >= data ? old - data : old;
  case ADD_IN_ORDER:
    return (uint32_t)old == (uint32_t)data ? with_field(old + (data >> 32 << 32), 0, 32, old + 1) : old;
  case WRAP: return old >= data ? old - data : old + more;
  case INCREMENT: return old >= data ? 0 : old + 1;
  case DECREMENT: return old == 0 || old > data ? data : old - 1;
  case AND: return old & data;
  case OR: return old | data;
  case XOR: return old ^ data;
  case MASKED_OR: return (old & ~data) | more;
  case SIGNED_MIN: return least(sign_extend(old, bits), sign_extend(data, bits));
  case SIGNED_MAX: return most(sign_extend(old, bits), sign_extend(data, bits));
  case UNSIGNED_MIN: return old < data ? old : data;
  case UNSIGNED_MAX: return old > data ? old : data;
  case FLOAT_ADD: return float_encode(x + y, bits);
  case FLOAT_COMPARE_SWAP: return x == float_decode(more, bits) ? data : old;
  case FLOAT_MIN: return float_encode(float_min(x, y, false), bits);
  case FLOAT_MAX: return float_encode(float_max(x, y, false), bits);
  default: return add_halves(operation, old, data) | add_halves(operation, old >> 16, data >> 16) << 16;
  }
}

void update_atomically(struct wave *wave, const struct instruction *instruction, unsigned lane, struct place place) {
  const struct access *access = &instruction->access;
  /* A second value is another operand for LDS, and elsewhere the upper half of the first. */
  struct operand data = instruction->sources[access->data], more = instruction->sources[2];
  if (access->addressing != BY_LDS)
    more = (struct operand){data.first + access->size / 4, .count = data.count - access->size / 4};
  data.count = access->size / 4;
  if (place.space == SPACE_SCRATCH) refuse(wave, "atomics do not work on scratch");
  if (place.address % access->size) refuse(wave, "lane %u's address 0x%" PRIx64 " is misaligned", lane, place.address);
  uint64_t old = 0;
  memory_read(wave, lane, place, &old, access->size);
  uint64_t value = combine(access->atomic->operation, old, read_operand(wave, &data, lane),
                           read_operand(wave, &more, lane), 8 * access->size);
  memory_write(wave, lane, place, &value, access->size);
  write_operand(wave, &instruction->results[0], lane, old);
}

void execute_atomic(struct wave *wave, const struct instruction *instruction) {
  for_each_lane (lane, active_lanes(wave))
    update_atomically(wave, instruction, lane, place_of(wave, instruction, lane, 0));
}
