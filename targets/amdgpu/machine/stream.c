/* Makes the item stream, and inserts into it. */
#include "targets/amdgpu/machine/stream.h"

#include "object/globals.h"
#include "targets/amdgpu/machine/assembler.h"

struct item *amdgpu_insert(struct amdgpu_stream *stream, uint32_t position, unsigned opcode) {
  return insert_item(stream, position, opcode);
}

void amdgpu_commit_insertions(struct amdgpu_stream *stream) { commit_insertions(stream); }

/* Inline assembly */

struct listing {
  struct amdgpu_stream *stream;
  uint32_t position;    /* of the AMDGPU_ASM */
  struct piece encoded; /* its listed instructions alone */
  bool branches;
};

static bool is_jump(unsigned opcode) {
  bool is_branch = opcode >= AMDGPU_S_CBRANCH_SCC0 && opcode <= AMDGPU_S_BRANCH;
  return is_branch || opcode == AMDGPU_S_SETPC_B64 || opcode == AMDGPU_S_SWAPPC_B64;
}

/* The registers that an asm names count as used. */
static void list_instruction(void *context, const struct item *parsed) {
  struct listing *listing = context;
  struct amdgpu_stream *stream = listing->stream;
  struct item *item = amdgpu_insert(stream, listing->position + 1, parsed->opcode);
  *item = *parsed;
  item->flags |= ITEM_IN_ASM;
  item->source = stream->items.items[listing->position].source;
  listing->branches |= is_jump(item->opcode);
  for (unsigned place = 0; place < ITEM_PLACES; place++)
    for (unsigned i = 0; i < item->units[place]; i++) bitset_add(stream->code->written.words, item->regs[place] + i);
}

/* Whether its bytes are more than its instructions from insertion `first` on, or those may not run in order. */
static bool is_opaque(struct listing *listing, uint32_t first, uint64_t bytes) {
  const struct amdgpu_stream *stream = listing->stream;
  listing->encoded.bytes.length = 0;
  for (uint32_t i = first; i < stream->insertions.count; i++) {
    const struct insertion *insertion = &stream->insertions.items[i];
    if (insertion->item.flags & ITEM_IS_DUAL)
      amdgpu_encode_dual(stream->chip, &insertion->item, &stream->insertions.items[++i].item, &listing->encoded);
    else
      amdgpu_encode(stream->chip, &insertion->item, &listing->encoded);
  }
  return listing->branches || listing->encoded.bytes.length != bytes;
}

static void list_asm(struct listing *listing, struct amdgpu_assembler *assembler, struct item *item) {
  struct amdgpu_stream *stream = listing->stream;
  const struct assembler *base = &assembler->base;
  uint32_t first = stream->insertions.count;
  uint64_t start = base->piece->bytes.length, padding = base->most_padding;
  listing->branches = false;
  amdgpu_assemble_inline(assembler, stream->code, &stream->code->instructions.items[item->source]);
  uint64_t bytes = base->piece->bytes.length - start;
  item->extra = (uint32_t)min_u64(bytes + base->most_padding - padding, INT32_MAX);
  if (!is_opaque(listing, first, bytes)) return;
  item->flags |= ITEM_IS_OPAQUE;
  for (uint32_t i = first; i < stream->insertions.count; i++) stream->insertions.items[i].item.flags |= ITEM_IS_OPAQUE;
}

static void list_assembly(struct amdgpu_stream *stream) {
  const struct machine_code *code = stream->code;
  const struct fragment *real = code->function->fragment;
  struct piece *piece;
  struct fragment *scratch = asm_scratch(code->arena, real->context, real->number, &piece);
  struct listing listing = {.stream = stream, .encoded = *piece};
  struct amdgpu_assembler assembler;
  amdgpu_start_assembler(&assembler, stream->chip, scratch, piece, false);
  assembler.observe = list_instruction;
  assembler.context = &listing;
  for (; listing.position < stream->items.count; listing.position++) {
    struct item *item = &stream->items.items[listing.position];
    if (item->opcode == AMDGPU_ASM && item->value) list_asm(&listing, &assembler, item);
  }
  amdgpu_commit_insertions(stream);
}

void amdgpu_make_stream(struct machine_code *code) {
  const struct amdgpu_subtarget *gpu = amdgpu_subtarget_of(code->function);
  struct amdgpu_function *function = amdgpu_function_of(code->function);
  struct amdgpu_stream *stream = function->stream = arena_raw(code->arena, struct amdgpu_stream, 1);
  *stream =
      (struct amdgpu_stream){.code = code, .arena = code->arena, .gpu = gpu, .chip = &gpu->chip, .function = function};
  amdgpu_lay_out_frame(stream);
  amdgpu_expand(stream);
  if (stream->has_asm) list_assembly(stream);
}
