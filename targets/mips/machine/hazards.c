/* Nops for the processors that do not wait for a result by themselves. An instruction with an exposed delay is never
 * in a delay slot, so what runs after it is what follows it. */
#include "targets/mips/machine/hazards.h"

static bool uses_multiplier(unsigned opcode) { return opcode >= MIPS_MUL && opcode <= MIPS_MTLO; }
static bool reads_hi_or_lo(unsigned opcode) { return opcode == MIPS_MFHI || opcode == MIPS_MFLO; }
static bool multiplies_floats(unsigned opcode) { return opcode == MIPS_MUL_S || opcode == MIPS_MUL_D; }

unsigned stream_delay_after(const struct mips_stream *stream, unsigned opcode) {
  return stream->cpu->spaces_products && multiplies_floats(opcode) ? 1 : mips_exposed_delay(stream->cpu, opcode);
}

/* What lies behind a jump or a label, or in an asm, is not looked at. */
static bool comes_too_soon(const struct item *later, const struct item *item) {
  if (later->flags & (ITEM_ASM | ITEM_IS_LABEL | ITEM_IS_DROPPED) || mips_properties(later->opcode) & MIPS_JUMPS)
    return true;
  if (reads_hi_or_lo(item->opcode)) return uses_multiplier(later->opcode) && !reads_hi_or_lo(later->opcode);
  if (multiplies_floats(item->opcode)) return uses_multiplier(later->opcode) || multiplies_floats(later->opcode);
  return item->writes & (later->reads | later->writes);
}

static unsigned nops_after(const struct item *item, unsigned delay) {
  for (const struct item *later = item + 1; delay && !comes_too_soon(later, item); later++) delay--;
  return delay;
}

void stream_separate_hazards(struct mips_stream *stream) {
  for (uint32_t position = 0; position < stream->items.count; position++) {
    struct item *item = &stream->items.items[position];
    unsigned delay = stream_delay_after(stream, item->opcode);
    if (!delay) continue;
    for (unsigned nops = nops_after(item, delay); nops; nops--) {
      struct item *nop = insert_item(stream, position + 1, MIPS_NOP);
      nop->source = item->source;
      pin_item(nop);
    }
    /* Nothing moves up past it into a delay slot, so the instructions that separate stay too. */
    pin_item(item);
  }
  commit_insertions(stream);
}
