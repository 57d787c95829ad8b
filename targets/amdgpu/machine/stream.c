/* Insertion into the item stream. */
#include "targets/amdgpu/machine/stream.h"

#include "object/globals.h"
#include "targets/amdgpu/machine/assembler.h"

struct item *amdgpu_insert(struct amdgpu_stream *stream, uint32_t position, unsigned opcode) {
  array_reserve(stream->code->arena->scratch, &stream->insertions, 1);
  struct insertion *insertion = &stream->insertions.items[stream->insertions.count++];
  uint32_t source = stream->items.items[min_u32(position, stream->items.count - 1)].source;
  *insertion = (struct insertion){position, {.opcode = (uint16_t)opcode, .source = source}};
  return &insertion->item;
}

static uint32_t insertions_up_to(const struct amdgpu_stream *stream, uint32_t position) {
  uint32_t low = 0, high = stream->insertions.count;
  while (low < high) {
    uint32_t middle = low + (high - low) / 2;
    if (stream->insertions.items[middle].position <= position)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

void amdgpu_commit_insertions(struct amdgpu_stream *stream) {
  uint32_t count = stream->insertions.count, end = stream->items.count;
  if (!count) return;
  array_for_each (label, &stream->labels) *label += insertions_up_to(stream, *label);
  array_reserve(stream->code->arena, &stream->items, count);
  struct item *items = stream->items.items;
  for (uint32_t left = count; left; left--) {
    const struct insertion *insertion = &stream->insertions.items[left - 1];
    uint32_t first = insertion->position;
    memmove(items + first + left, items + first, (end - first) * sizeof *items);
    items[first + left - 1] = insertion->item;
    end = first;
  }
  stream->items.count += count;
  stream->insertions.count = 0;
}

/* Inline assembly */

struct listing {
  struct amdgpu_stream *stream;
  uint32_t position; /* of the AMDGPU_ASM */
};

/* The registers that an asm names count as used. */
static void list_instruction(void *context, const struct item *parsed) {
  const struct listing *listing = context;
  struct amdgpu_stream *stream = listing->stream;
  struct item *item = amdgpu_insert(stream, listing->position + 1, parsed->opcode);
  *item = *parsed;
  item->flags |= ITEM_IN_ASM;
  item->source = stream->items.items[listing->position].source;
  for (unsigned place = 0; place < ITEM_PLACES; place++)
    for (unsigned i = 0; i < item->units[place]; i++) bitset_add(stream->code->written.words, item->regs[place] + i);
}

void amdgpu_list_assembly(struct amdgpu_stream *stream) {
  const struct machine_code *code = stream->code;
  struct fragment scratch;
  fragment_init(&scratch, code->arena, code->function->fragment->context, code->function->fragment->number);
  struct piece *piece = fragment_piece(&scratch, standard_section(SECTION_TEXT), 4);
  struct listing listing = {stream, 0};
  struct amdgpu_assembler assembler;
  amdgpu_start_assembler(&assembler, stream->chip, &scratch, piece, false);
  assembler.observe = list_instruction;
  assembler.context = &listing;
  for (; listing.position < stream->items.count; listing.position++) {
    struct item *item = &stream->items.items[listing.position];
    if (item->opcode != AMDGPU_ASM || !item->value) continue;
    uint64_t before = piece->bytes.length + assembler.base.most_padding;
    amdgpu_assemble_inline(&assembler, code, &code->instructions.items[item->source]);
    item->extra = (uint32_t)min_u64(piece->bytes.length + assembler.base.most_padding - before, INT32_MAX);
  }
  amdgpu_commit_insertions(stream);
}
