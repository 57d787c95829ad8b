/* lld takes a module for ThinLTO if it has a ThinLTO summary, and asks nothing more of it if a distributor compiles it.
 * A summary for full LTO differs only in the number of its block. A module without one gets an empty one. */
#include <elf.h>

#include "integrations/linker/linker.h"
#include "ir/bitcode/stream.h"

#define MAGIC SPAN("BC\xc0\xde")

enum {
  BLOCK_THIN_SUMMARY = 20,
  BLOCK_FULL_SUMMARY = 24,
  ENTER_SUBBLOCK = 1,
  UNABBREVIATED = 3,
  BLOCK_HEADER_BYTES = 8, /* outside all blocks */
};

static struct span part_of(struct span file, uint64_t offset, uint64_t size) {
  return offset <= file.length && size <= file.length - offset ? (struct span){file.data + offset, size} : SPAN("");
}

static uint64_t elf_field(struct span file, uint64_t offset, unsigned size) {
  struct span field = part_of(file, offset, size);
  return field.length ? load_integer((const uint8_t *)field.data, size, file.data[EI_DATA] == ELFDATA2MSB) : 0;
}

#define FIELD_OF(type, base, name) elf_field(file, (base) + offsetof(type, name), sizeof(((type *)0)->name))
#define ELF_FIELD(type, base, name) \
  (file.data[EI_CLASS] == ELFCLASS64 ? FIELD_OF(Elf64_##type, base, name) : FIELD_OF(Elf32_##type, base, name))

/* The section of a fat object that holds its bitcode; empty if there is none. */
static struct span embedded_bitcode(struct span file) {
  enum { SHT_LLVM_LTO = 0x6fff4c0c };
  if (file.length < sizeof(Elf64_Ehdr) || !span_starts_with(file, SPAN(ELFMAG))) return SPAN("");
  uint64_t table = ELF_FIELD(Ehdr, 0, e_shoff), step = ELF_FIELD(Ehdr, 0, e_shentsize);
  uint64_t count = ELF_FIELD(Ehdr, 0, e_shnum);
  if (!count) count = ELF_FIELD(Shdr, table, sh_size);
  for (uint64_t at = table; step && at < file.length && count--; at += step)
    if (ELF_FIELD(Shdr, at, sh_type) == SHT_LLVM_LTO)
      return part_of(file, ELF_FIELD(Shdr, at, sh_offset), ELF_FIELD(Shdr, at, sh_size));
  return SPAN("");
}

struct module_place {
  size_t start; /* of its identification, in bytes */
  struct bit_place block;
  uint32_t summary;  /* its block's number, or 0 */
  uint64_t position; /* of the summary's entry, or else of the module's end marker */
};

static void find_summary(struct arena *arena, const struct bit_stream *stream, struct module_place *module) {
  struct bit_block block;
  bit_open(&block, stream, module->block, arena);
  for (module->position = block.position; bit_skim(&block, 0); module->position = block.position) {
    uint32_t id = block.code == CODE_SUBBLOCK ? block.subblock.id : 0;
    if (id != BLOCK_THIN_SUMMARY && id != BLOCK_FULL_SUMMARY) continue;
    module->summary = id;
    return;
  }
}

/* Overwrites `width` bits, which must be in the buffer, and steps past them. */
static void put_bits(struct buffer *out, uint64_t *position, uint64_t value, unsigned width) {
  for (unsigned i = 0; i < width; i++, ++*position) {
    uint8_t *byte = &out->data[*position / 8], bit = 1 << *position % 8;
    *byte = value >> i & 1 ? *byte | bit : *byte & ~bit;
  }
}

static void end_word(struct buffer *out, uint64_t *position) { put_bits(out, position, 0, -*position % 32); }

/* Writes a summary that holds only its version, and ends the module after it. */
static void add_empty_summary(struct buffer *out, uint64_t position, unsigned width) {
  enum { ROOM = 32, OWN_WIDTH = 4, VERSION_RECORD = 10, VERSION = 9 };
  buffer_zeros(out, ROOM);
  put_bits(out, &position, ENTER_SUBBLOCK, width);
  put_bits(out, &position, BLOCK_THIN_SUMMARY, 8);
  put_bits(out, &position, OWN_WIDTH, 4);
  end_word(out, &position);
  put_bits(out, &position, 1, 32); /* its length in words */
  put_bits(out, &position, UNABBREVIATED, OWN_WIDTH);
  put_bits(out, &position, VERSION_RECORD, 6);
  put_bits(out, &position, 1, 6); /* operands */
  put_bits(out, &position, VERSION, 6);
  put_bits(out, &position, 0, OWN_WIDTH);
  end_word(out, &position);
  put_bits(out, &position, 0, width);
  end_word(out, &position);
  out->length = position / 8;
}

/* `tables` follow the module. Offsets within a module count from its identification, so it may move. */
static struct span thin_copy(struct arena *arena, struct span file, const struct module_place *module,
                             struct span tables) {
  struct buffer out = {.arena = arena};
  buffer_append(&out, MAGIC.data, MAGIC.length);
  uint64_t moved = 8 * (module->start - out.length), position = module->position - moved;
  buffer_append(&out, file.data + module->start, module->block.end / 8 - module->start);
  if (module->summary) {
    put_bits(&out, &position, ENTER_SUBBLOCK, module->block.width);
    put_bits(&out, &position, BLOCK_THIN_SUMMARY, 8);
  } else {
    add_empty_summary(&out, position, module->block.width);
    size_t contents = (module->block.start - moved) / 8;
    store_integer(out.data + contents - 4, (out.length - contents) / 4, 4, false);
  }
  buffer_append(&out, tables.data, tables.length);
  return buffer_span(&out);
}

file_array mark_as_thin(struct arena *arena, struct span file) {
  enum { SMALLEST_BLOCK = 96 };
  file_array copies = {0};
  if (!span_starts_with(file, MAGIC)) file = embedded_bitcode(file);
  if (!span_starts_with(file, MAGIC) || 8 * file.length < SMALLEST_BLOCK) return copies;
  struct bit_stream stream = {.data = (const uint8_t *)file.data, .size = file.length, .last_word = file.length - 8};
  ARRAY(struct module_place) modules = {0};
  struct span tables = {0};
  bool has_full = false;
  size_t start = MAGIC.length;
  struct bit_block outer;
  bit_open(&outer, &stream, (struct bit_place){8 * start, 8 * file.length, BLOCK_ID_COUNT, 2}, arena);
  while (outer.position + SMALLEST_BLOCK <= outer.end && bit_next(&outer) && outer.code == CODE_SUBBLOCK) {
    size_t header = outer.subblock.start / 8 - BLOCK_HEADER_BYTES, end = outer.subblock.end / 8;
    if (outer.subblock.id == BLOCK_STRINGS) tables = part_of(file, header, end - header);
    if (outer.subblock.id == BLOCK_MODULE) {
      array_push(arena, &modules, (struct module_place){.start = start, .block = outer.subblock});
      find_summary(arena, &stream, &array_last(&modules));
      has_full |= array_last(&modules).summary != BLOCK_THIN_SUMMARY;
    }
    if (outer.subblock.id != BLOCK_IDENTIFICATION) start = end;
  }
  if (!has_full) return copies;
  /* The table of symbols describes all the modules. lld makes one anew for a file that lacks it. */
  size_t first_end = modules.items[0].block.end / 8;
  if (modules.count == 1) tables = part_of(file, first_end, file.length - first_end);
  array_for_each (module, &modules) array_push(arena, &copies, thin_copy(arena, file, module, tables));
  return copies;
}
