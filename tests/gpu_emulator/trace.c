/* The lines of --trace. They hold a number for each lane, so they are written without printf. */
#include "wave.h"

#include <inttypes.h>
#include <stdio.h>

static char *put_hex(char *end, uint32_t value) {
  for (int shift = (31 - __builtin_clz(value | 1)) & ~3; shift >= 0; shift -= 4)
    *end++ = "0123456789abcdef"[value >> shift & 15];
  return end;
}

static void trace_register(struct wave *wave, const struct operand *operand, unsigned index) {
  char text[32 + 9 * MAX_LANES], separator = '=';
  char *end = stpcpy(stpcpy(text, "  "), register_name(operand->first + index));
  for_each_lane (lane, is_vector(operand) ? active_lanes(wave) : 1) {
    *end++ = separator;
    end = put_hex(end, *word_of(wave, operand, index, lane));
    separator = ',';
  }
  fwrite_unlocked(text, 1, end - text, stderr);
}

void trace(struct wave *wave, const struct instruction *instruction) {
  fprintf(stderr, "%u.%u 0x%" PRIx64 ": %-56s exec=%" PRIx64 " scc=%u", wave->group->id[0], wave->index,
          instruction->address, instruction->text, active_lanes(wave), wave->scalars[SCC]);
  for (const struct instruction *part = instruction; part; part = part->partner)
    for (unsigned i = 0; i < part->result_count; i++)
      for (unsigned j = 0; j < part->results[i].count; j++) trace_register(wave, &part->results[i], j);
  fputc_unlocked('\n', stderr);
}
