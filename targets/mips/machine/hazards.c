/* Nops for the processors that do not wait for a result by themselves. An instruction with an exposed delay is never
 * in a delay slot, so what runs after it is what follows it. */
#include "targets/mips/machine/hazards.h"

static bool uses_multiplier(unsigned opcode) { return opcode >= MIPS_MUL && opcode <= MIPS_MTLO; }
static bool reads_hi_or_lo(unsigned opcode) { return opcode == MIPS_MFHI || opcode == MIPS_MFLO; }
static bool multiplies_floats(unsigned opcode) { return opcode == MIPS_MUL_S || opcode == MIPS_MUL_D; }

unsigned stream_delay_after(const struct mips_stream *stream, unsigned opcode) {
  return stream->cpu->spaces_products && multiplies_floats(opcode) ? 1 : mips_exposed_delay(stream->cpu, opcode);
}

/* What lies behind a jump, or in an asm, is not looked at. */
static bool comes_too_soon(const struct item *later, const struct item *item) {
  if (later->flags & ITEM_ASM || mips_properties(later->opcode) & MIPS_JUMPS) return true;
  if (reads_hi_or_lo(item->opcode)) return uses_multiplier(later->opcode) && !reads_hi_or_lo(later->opcode);
  if (multiplies_floats(item->opcode)) return uses_multiplier(later->opcode) || multiplies_floats(later->opcode);
  return item->writes & (later->reads | later->writes);
}

static unsigned nops_after(const struct item *item, const struct item *end, unsigned delay) {
  for (const struct item *later = item + 1; delay && later < end && !comes_too_soon(later, item); later++) delay--;
  return delay;
}

void stream_separate_hazards(struct mips_stream *stream) {
  struct arena *arena = stream->code->arena->scratch;
  const struct item *old = stream->items.items;
  stream->items.items = NULL;
  stream->items.count = stream->items.capacity = 0;
  array_for_each (run, &stream->runs) {
    const struct item *first = old + run->first, *end = old + run->end, *branch = old + run->branch;
    run->first = stream->items.count;
    for (const struct item *item = first; item < end; item++) {
      uint32_t index = stream->items.count;
      if (item == branch) run->branch = index;
      array_push(arena, &stream->items, *item);
      unsigned delay = stream_delay_after(stream, item->opcode);
      if (!delay) continue;
      for (unsigned nops = nops_after(item, end, delay); nops; nops--)
        array_push(arena, &stream->items, (struct item){.opcode = MIPS_NOP, .source = item->source});
      /* Nothing moves up past it into a delay slot, so the instructions that separate stay too. */
      stream_pin(stream, index);
    }
    run->end = stream->items.count;
  }
}
