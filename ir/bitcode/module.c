/* The file's outer blocks, and the start of the module block. */
#include "ir/bitcode/index.h"

#define MAGIC SPAN("BC\xc0\xde")
#define WRAPPER_MAGIC SPAN("\xde\xc0\x17\x0b")

bool is_bitcode(struct span bytes) { return span_starts_with(bytes, MAGIC) || span_starts_with(bytes, WRAPPER_MAGIC); }

static struct span unwrap(struct span bytes, struct arena *arena) {
  enum { HEADER_SIZE = 20, OFFSET_FIELD = 8, SIZE_FIELD = 12 };
  if (span_starts_with(bytes, WRAPPER_MAGIC) && bytes.length >= HEADER_SIZE) {
    uint64_t offset = load_integer((const uint8_t *)bytes.data + OFFSET_FIELD, 4, false);
    uint64_t size = load_integer((const uint8_t *)bytes.data + SIZE_FIELD, 4, false);
    if (offset + size > bytes.length) invalid(arena, "the bitcode is truncated: its wrapper promises more bytes");
    bytes = (struct span){bytes.data + offset, size};
    if (!span_starts_with(bytes, MAGIC)) bit_corrupt(arena, "its wrapper holds something else");
  }
  if (bytes.length < HEADER_SIZE) invalid(arena, "the bitcode is truncated: it ends in its header");
  return bytes;
}

static void read_identification(struct ir_module *module, struct bit_place place, struct arena *arena) {
  enum { PRODUCER = 1, EPOCH };
  struct bit_block block;
  for (bit_open(&block, &module->bitcode->stream, place, arena); bit_next(&block);) {
    if (block.code == PRODUCER) module->producer = bit_rest(&block, 0);
    if (block.code == EPOCH && bit_optional(&block, 0)) unsupported(arena, "the bitcode is of an unknown generation");
  }
}

static struct span read_string_table(const struct bit_stream *stream, struct bit_place place, struct arena *arena) {
  struct bit_block block;
  for (bit_open(&block, stream, place, arena); bit_next(&block);)
    if (block.blob.data) return block.blob;
  return SPAN("");
}

static void find_outer_blocks(struct ir_module *module, struct arena *arena) {
  enum { SMALLEST_BLOCK = 96 };
  struct bitcode_module *bitcode = module->bitcode;
  struct bit_block file;
  bit_open(&file, &bitcode->stream, (struct bit_place){32, 8 * bitcode->stream.size, BLOCK_ID_COUNT, 2}, arena);
  while (file.position + SMALLEST_BLOCK <= file.end) {
    struct span rest = {(const char *)bitcode->stream.data + file.position / 8, 4};
    bool is_another = span_equal(rest, MAGIC);
    if (!is_another && !bit_next(&file)) break;
    if (!is_another && file.code != CODE_SUBBLOCK) bit_corrupt(arena, "a record is outside every block");
    if (is_another || (file.subblock.id == BLOCK_MODULE && bitcode->place.end))
      unsupported(arena,
                  "the file holds more than one module (made by %.*s); split it with llvm-modextract, or join "
                  "them with llvm-link",
                  SPAN_ARGUMENTS(module->producer));
    if (file.subblock.id == BLOCK_IDENTIFICATION) read_identification(module, file.subblock, arena);
    if (file.subblock.id == BLOCK_MODULE) bitcode->place = file.subblock;
    if (file.subblock.id == BLOCK_STRINGS) bitcode->strings = read_string_table(&bitcode->stream, file.subblock, arena);
  }
  if (!bitcode->place.end) invalid(arena, "the bitcode is truncated, or holds no module");
  if (!bitcode->strings.data) invalid(arena, "the bitcode is truncated, or older than LLVM 5: it has no string table");
}

void bitcode_open(struct ir_module *module, struct arena *arena) {
  struct span bytes = unwrap(module->input, arena);
  struct bitcode_module *bitcode = module->bitcode = arena_new(arena, struct bitcode_module, 1);
  bitcode->stream.data = (const uint8_t *)bytes.data;
  bitcode->stream.size = bytes.length;
  bitcode->stream.last_word = bytes.length - 8;
  find_outer_blocks(module, arena);
  struct bit_block block;
  for (bit_open(&block, &bitcode->stream, bitcode->place, arena); bit_next(&block);) {
    if (block.code == VERSION && bit_optional(&block, 0) != 2) bit_corrupt(arena, "the module's version is unknown");
    if (block.code == TRIPLE) module->triple = bit_rest(&block, 0);
    if (block.code == DATA_LAYOUT) module->data_layout = bit_rest(&block, 0);
    if (block.code == VARIABLE || block.code == FUNCTION || (module->triple.data && module->data_layout.data)) break;
  }
}
